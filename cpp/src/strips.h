// Passes over vectors that hold one number for each row.
#pragma once
#include "runtime/pool.h"
#include "src/dense.h"

namespace lsqcore {

// Folds visit(row, count) over strips of `rows` padded rows with join(a, b), in a fixed order.
template <class Visit, class Join>
auto over_strips(Index rows, Visit visit, Join join) {
  constexpr Index kStrip = 1 << 15;
  if (rows <= kStrip) return visit(0, rows);
  const Index strips = ceil_div(rows, kStrip);
  std::vector<decltype(visit(0, rows))> results(strips);
  parallel_for(strips, [&](Index strip) {
    results[strip] = visit(strip * kStrip, std::min(kStrip, rows - strip * kStrip));
  });
  for (Index strip = 1; strip < strips; ++strip) results[0] = join(results[0], results[strip]);
  return results[0];
}

template <class Visit>
auto sum_over_strips(Index rows, Visit visit) {
  return over_strips(rows, visit, [](const auto& a, const auto& b) { return a + b; });
}

template <class Visit>
void for_each_strip(Index rows, Visit visit) {
  sum_over_strips(rows, [&](Index row, Index count) { return visit(row, count), 0; });
}

}  // namespace lsqcore
