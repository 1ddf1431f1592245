#include "src/elemental.h"

#include <numeric>

#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr double kIndependent = 1e-11;
constexpr double kWild = 1e12;

// For a column that is mostly zero, the median of the other entries stands in.
double unit_of(const Design& design, Index k) {
  if (design.sizes()[k] > 0) return design.sizes()[k];
  const Block& a = design.resident();
  const Sample column{a.data + k * a.stride, a.rows, a.rows};
  const Index zeros = split(column, 0x1p-1074).below;
  return zeros == a.rows ? 1 : ranked_size(column, (zeros + a.rows - 1) / 2);
}

void start(Index cols, Panel& free) {
  if (free.cols() != cols + 2) free = Panel(cols + 1, cols + 2);
  free.matrix().setIdentity();
  free.matrix()(cols, cols) = -1;
}

}  // namespace

ElementalFits::ElementalFits(const Design& design, const Response& response)
    : rows_(design.cols() + 1, response.y.count),
      units_(design.cols()),
      is_paired_(response.is_paired) {
  const Block& a = design.resident();
  for (Index k = 0; k < a.cols; ++k) units_[k] = 1 / unit_of(design, k);
  for (Index i = 0, filled = 0; filled < response.y.count; ++i) {
    if (std::isnan(response.y.values[i])) continue;
    double *row = &rows_.matrix()(0, filled++), largest = 0;
    for (Index k = 0; k < a.cols; ++k)
      largest = std::max(largest, std::abs(row[k] = a.data[k * a.stride + i] * units_[k]));
    row[a.cols] = response.y.values[i];
    // Fitting a row this far out would drown all the others in its rounding.
    const bool is_usable =
        largest > 0 && !(std::abs(row[a.cols]) > kWild * response.size * largest);
    const double shrink = is_usable ? 1 / largest : 0;
    for (Index k = 0; k <= a.cols; ++k) row[k] *= shrink;
  }
  Panel free;
  start(a.cols, free);
  for (Index i = 0; i < rows_.cols() && rank_ < a.cols; ++i) rank_ += take(i, rank_, free);
}

// Column `cols` of `free` is [x; -1], where x fits the rows taken so far. The columns from `taken`
// up to it span the changes that keep it so, and the last is scratch. This is Gaussian elimination,
// with a pivot chosen among those changes.
bool ElementalFits::take(Index row, Index taken, Panel& free) const {
  const Index cols = units_.size(), count = cols - taken;
  const auto columns = [&](Index first, Index number) {
    return columns_of(free.block(), first, number);
  };
  auto all = free.matrix();
  auto effects = all.col(cols + 1).head(count + 1);
  kernels().dots(columns(taken, count + 1), &rows_.matrix()(0, row), effects.data());
  Index pivot = 0;
  if (!(effects.head(count).cwiseAbs().maxCoeff(&pivot) > kIndependent)) return false;
  all.col(taken).swap(all.col(taken + pivot));
  std::swap(effects[0], effects[pivot]);
  effects *= -1 / effects[0];
  kernels().product(columns(taken, 1), &effects[1], 1, true, columns(taken + 1, count));
  if (cols > 100) checkpoint();
  return true;
}

void ElementalFits::draw(Random& random, Panel& free, Vector& x) const {
  const Index count = rows_.cols();
  start(units_.size(), free);
  Index taken = 0;
  const auto take_point = [&](Index row) {
    taken += take(row, taken, free);
    if (is_paired_ && taken < rank_) taken += take(row ^ 1, taken, free);
  };
  for (Index tries = 0; tries < 4 * rank_ && taken < rank_; ++tries)
    take_point(random.below(count));
  if (taken < rank_) {  // The rows still needed are rare, so visit them all, in a scrambled order.
    Index row = random.below(count), step = 1 + random.below(count);
    while (std::gcd(step, count) > 1) ++step;
    for (Index i = 0; i < count && taken < rank_; ++i, row = (row + step) % count) take_point(row);
  }
  x = free.matrix().col(units_.size()).head(units_.size()).cwiseProduct(units_);
}

}  // namespace lsqcore
