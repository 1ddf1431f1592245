#include "src/weighted_factor.h"

#include "src/solve.h"

namespace lsqcore {
namespace {

constexpr Index kMostSmallColumns = 47;

// The stored columns of a factor are in the order given.
void to_true_units(Matrix& r, const Indices& order, const std::vector<int>& exponents) {
  for (std::size_t k = 0; k < order.size(); ++k)
    scale_by_power_of_two(r.col(k).data(), r.rows(), exponents[order[k]]);
}

// Whether no column is near the span of those before it.
bool is_clearly_independent(const Matrix& r) {
  for (Index k = 0; k < r.rows(); ++k) {
    double square = 0;
    for (Index i = 0; i < k; ++i) square += r(i, k) * r(i, k);
    if (!(r(k, k) * r(k, k) > 1e-10 * square + 0x1p-400)) return false;
  }
  return true;
}

}  // namespace

// The scratch starts with the lanes for a substitution. Then come the row factors, the block and
// the panels.
WeightedFactor::WeightedFactor(const Design& design)
    : design_(design),
      cols_(design.cols()),
      stride_(std::min(design.rows(), Design::kPartRows) + 8),
      is_small_(design.is_resident() && cols_ <= kMostSmallColumns),
      scratch_(8 * cols_ + is_small_ * (stride_ * (cols_ + 2) +
                                        (cols_ / kPanelColumns + 1) * kEntriesPerPanel)) {
  std::fill_n(scratch_.data(), 8 * cols_, 0.0);
}

bool WeightedFactor::fold(const double* weights, const double* y, Matrix& r) {
  if (!is_small_) return false;
  const Kernels& kernel = kernels();
  const Index cols = cols_ + (y != nullptr);
  double *factors = scratch_.data() + 8 * cols_, *block = factors + stride_;
  r.setZero(cols_, cols);
  design_.visit([&](const Design::Part& part) {
    const Index rows = part.a.rows;
    kernel.root_weights(weights + part.row, rows, 1, factors, nullptr);
    kernel.scale_rows(part.a, factors, block, stride_);
    if (y != nullptr) {
      kernel.scale_rows({const_cast<double*>(y) + part.row, rows, 1, 0}, factors,
                        block + cols_ * stride_, 0);
    }
    kernel.fold({{block, rows, cols_, stride_},
                 {block, rows, cols, stride_},
                 0,
                 cols_,
                 r.data(),
                 block + (cols_ + 1) * stride_,
                 &part.lookahead});
  });
  double total = 0;
  for (Index e = 0; e < r.size(); ++e) total += std::abs(r.data()[e]);
  return total < 0x1p200 && is_clearly_independent(r);
}

void WeightedFactor::solve(const double* weights, const double* y, Vector& x) {
  if (fold(weights, y, last_.r)) {
    last_.rank = cols_;
    last_.order.resize(cols_);
    for (Index k = 0; k < cols_; ++k) last_.order[k] = k;
    x = last_.r.col(cols_);
    return solve(x);
  }
  RankedFactor ranked = reveal_rank(design_.factor(weights, y), design_.rule(), design_.rows());
  x = in_true_units(basic_solution(ranked.factor.r, ranked.order, ranked.rank), ranked.factor);
  to_true_units(ranked.factor.r, ranked.order, ranked.factor.exponents);
  last_ = {std::move(ranked.factor.r), std::move(ranked.order), ranked.rank};
}

double WeightedFactor::condition() const { return estimate_condition(last_.triangle()); }

void WeightedFactor::solve_transposed(Vector& values) {
  const Index lanes = kernels().lanes;
  double* x = scratch_.data();
  for (Index k = 0; k < last_.rank; ++k) std::fill_n(x + k * lanes, lanes, values[last_.order[k]]);
  kernels().solve_transposed(last_.triangle(), x);
  for (Index k = 0; k < cols_; ++k) values[k] = k < last_.rank ? x[k * lanes] : 0;
}

void WeightedFactor::solve(Vector& values) {
  const Index lanes = kernels().lanes;
  double* x = scratch_.data();
  for (Index k = 0; k < last_.rank; ++k) std::fill_n(x + k * lanes, lanes, values[k]);
  kernels().solve(last_.triangle(), x);
  for (Index k = 0; k < cols_; ++k) values[last_.order[k]] = k < last_.rank ? x[k * lanes] : 0;
}

Matrix WeightedFactor::root_of_gram(const double* weights) {
  if (Matrix r; fold(weights, nullptr, r)) return r;
  Factor factor = design_.factor(weights, nullptr);
  to_true_units(factor.r, first_indices(cols_), factor.exponents);
  return std::move(factor.r);
}

}  // namespace lsqcore
