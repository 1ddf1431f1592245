#include "src/problem.h"
#include "src/solve.h"

namespace lsqcore {

Answer solve_tall(const Problem& problem) {
  const Index p = problem.a.cols;
  const ArrayRows source(problem.a, problem.b);
  const WeightedRows rows{source, scan_weights(problem.weights, source.rows())};
  const RankRule rule{problem.rcond.value_or(rounding_level(rows.weights.count, p))};
  Solution solution = solve(rows, reveal_rank(factorize(rows, p), rule, rows.weights.count), rule);
  const RankedFactor& ranked = solution.ranked;
  refine(rows, solution);
  if (ranked.rank < p) shorten(rows, solution);
  return {in_true_units(std::move(solution.x.high), ranked.factor), std::move(solution.rss),
          ranked.rank, ranked.condition()};
}

}  // namespace lsqcore
