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

void start(Index cols, Matrix& free, Vector& x) {
  free.setZero(cols, cols + 1);
  free.diagonal().setOnes();
  x.setZero(cols);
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
    double *row = &rows_(0, filled++), largest = 0;
    for (Index k = 0; k < a.cols; ++k)
      largest = std::max(largest, std::abs(row[k] = a.data[k * a.stride + i] * units_[k]));
    row[a.cols] = response.y.values[i];
    // Fitting a row this far out would drown all the others in its rounding.
    const bool is_usable =
        largest > 0 && !(std::abs(row[a.cols]) > kWild * response.size * largest);
    const double shrink = is_usable ? 1 / largest : 0;
    for (Index k = 0; k <= a.cols; ++k) row[k] *= shrink;
  }
  Matrix free;
  Vector x;
  start(a.cols, free, x);
  for (Index i = 0; i < rows_.cols() && rank_ < a.cols; ++i) rank_ += take(i, rank_, free, x);
}

// x fits the rows taken so far, and the leading columns of `free` span the changes that keep it so.
// This is Gaussian elimination, with a pivot chosen among those columns.
bool ElementalFits::take(Index row, Index taken, Matrix& free, Vector& x) const {
  const Index cols = x.size(), last = cols - taken - 1;
  const double* a = &rows_(0, row);
  double* effects = &free(0, cols);
  Index pivot = 0;
  for (Index j = 0; j <= last; ++j) {
    effects[j] = std::inner_product(a, a + cols, &free(0, j), 0.0);
    pivot = std::abs(effects[j]) > std::abs(effects[pivot]) ? j : pivot;
  }
  if (!(std::abs(effects[pivot]) > kIndependent)) return false;
  double *direction = &free(0, last), inverse = 1 / effects[pivot];
  std::swap_ranges(direction, direction + cols, &free(0, pivot));
  effects[pivot] = effects[last];
  const auto add = [&](double* to, double multiple) {
    for (Index k = 0; k < cols; ++k) to[k] += multiple * direction[k];
  };
  add(x.data(), (a[cols] - std::inner_product(a, a + cols, x.data(), 0.0)) * inverse);
  for (Index j = 0; j < last; ++j) add(&free(0, j), -effects[j] * inverse);
  if (cols > 100) checkpoint();
  return true;
}

void ElementalFits::draw(Random& random, Matrix& free, Vector& x) const {
  const Index count = rows_.cols();
  start(units_.size(), free, x);
  Index taken = 0;
  const auto take_point = [&](Index row) {
    taken += take(row, taken, free, x);
    if (is_paired_ && taken < rank_) taken += take(row ^ 1, taken, free, x);
  };
  for (Index tries = 0; tries < 4 * rank_ && taken < rank_; ++tries)
    take_point(random.below(count));
  if (taken < rank_) {  // The rows still needed are rare, so visit them all, in a scrambled order.
    Index row = random.below(count), step = 1 + random.below(count);
    while (std::gcd(step, count) > 1) ++step;
    for (Index i = 0; i < count && taken < rank_; ++i, row = (row + step) % count) take_point(row);
  }
  x.array() *= units_.array();
}

}  // namespace lsqcore
