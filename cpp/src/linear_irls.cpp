#include "src/linear_irls.h"

#include <cfloat>

#include "src/strips.h"

namespace lsqcore {
namespace {

constexpr Index kApart = 8;  // Doubles in a cache line.

}  // namespace

LinearIrls::LinearIrls(const Design& design)
    : design_(design), factor_(design), r_(design.rows()), moves_(design.pieces() * kApart) {
  for_each_strip(design.rows(),
                 [&](Index row, Index count) { std::fill_n(r_.data() + row, count, 0.0); });
}

// Sets the residuals to from - A x.
double LinearIrls::subtract(const double* from, const Vector& x, double scale) {
  const Kernels& kernel = kernels();
  for (Index piece = 0; piece < design_.pieces(); ++piece) moves_[piece * kApart] = 0;
  design_.visit([&](const Design::Part& part) {
    kernel.combine(part.a, nullptr, x.data(), nullptr, {part.spare, nullptr}, part.lookahead);
    double& moved = moves_[part.piece * kApart];
    moved = std::max(moved, kernel.renew_residuals(from + part.row, part.spare, part.a.rows, scale,
                                                   r_.data() + part.row));
  });
  return *std::max_element(moves_.begin(), moves_.end());
}

void LinearIrls::start(const Response& response, const Vector& coefficients) {
  response_ = response;
  x_ = coefficients;
  subtract(response.y.values, x_, 1);
}

void LinearIrls::start_plainly(const Response& response, double* weights) {
  response_ = response;
  weigh(Loss::kHuber, response.y, HUGE_VAL, weights);
  factor_.solve(weights, response.y.values, x_);
  subtract(response.y.values, x_, 1);
}

// Medians, because a row of huge values that happens to fit must not excuse the others.
double LinearIrls::rounding() const {
  const Vector& sizes = design_.sizes();
  const std::vector<double>& of_data = design_.rule().rounding;
  double computed = response_.size, given = kEpsilon * std::abs(response_.shift);
  for (Index k = 0; k < x_.size(); ++k) {
    computed += std::abs(x_[k]) * sizes[k];
    if (!of_data.empty()) given += std::abs(x_[k]) * of_data[k];
  }
  return std::max(4 * kEpsilon * computed + given, DBL_MIN);
}

double LinearIrls::refit(const double* weights, double scale) {
  if (scale > 1e6 * rounding()) {
    factor_.solve(weights, response_.y.values, x_);
    return subtract(response_.y.values, x_, scale);
  }
  // So near an exact fit, fresh rounding errors in each step would keep it from settling.
  factor_.solve(weights, r_.data(), change_);
  x_ += change_;
  return subtract(r_.data(), change_, scale);
}

void LinearIrls::gradient(const double* weights, double unit, Vector& out) {
  out.resize(design_.cols());
  design_.correlate(weights, r_.data(), unit, out.data());
  factor_.solve_transposed(out);
}

double LinearIrls::move(const Vector& step, double unit, double scale) {
  change_ = step * unit;
  factor_.solve(change_);
  x_ += change_;
  return subtract(r_.data(), change_, scale);
}

// Rows far from the middle carry more rounding, and the error of the coefficients as well. The
// refit sharpens those, which lets in the rows that the first test missed.
void LinearIrls::weigh_exact_rows(double* weights) {
  const auto mark = [&] {
    const double allowed = 8 * rounding();
    for_each_strip(design_.rows(), [&](Index row, Index count) {
      for (Index i = row; i < row + count; ++i) {
        weights[i] = std::abs(r_.data()[i]) <= allowed * std::max(design_.root(i), 1.0) +
                                                   1e-11 * std::abs(response_.y.values[i]);
      }
    });
  };
  mark();
  refit(weights, rounding());
  mark();
}

}  // namespace lsqcore
