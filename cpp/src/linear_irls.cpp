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
  if (response_.is_paired) {
    const Eigen::Map<const Eigen::Array2Xd> pairs(r_.data(), 2, design_.rows() / 2);
    distances_.resize(design_.rows());
    for (Index i = 0; i < pairs.cols(); ++i) {
      const double square = pairs.col(i).square().sum();
      distances_[2 * i] = distances_[2 * i + 1] =
          std::isnormal(square) ? std::sqrt(square) : std::hypot(pairs(0, i), pairs(1, i));
    }
  }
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
double LinearIrls::rounding_of_terms() const {
  const Vector& sizes = design_.sizes();
  const std::vector<double>& of_data = design_.rule().rounding;
  double computed = response_.size, given = 0;
  for (Index k = 0; k < x_.size(); ++k) {
    computed += std::abs(x_[k]) * sizes[k];
    if (!of_data.empty()) given += std::abs(x_[k]) * of_data[k];
  }
  return 4 * kEpsilon * computed + given;
}

// Wild coefficients could pass off any residual as their rounding. So terms count only as far as
// they could cancel in a sound fit.
double LinearIrls::rounding() const {
  const std::vector<double>& of_data = design_.rule().rounding;
  double share = 1e3 * kEpsilon;
  for (std::size_t k = 0; k < of_data.size(); ++k) {
    if (design_.sizes()[k] > 0) share += 10 * of_data[k] / design_.sizes()[k];
  }
  const double of_terms = std::fmin(rounding_of_terms(), share * response_.size);
  return std::max(of_terms + kEpsilon * std::abs(response_.shift), DBL_MIN);
}

double LinearIrls::refit(const double* weights, double scale) {
  if (scale > 1e6 * (rounding() + rounding_of_terms())) {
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
  const auto mark = [&](double allowed) {
    for_each_strip(design_.rows(), [&](Index row, Index count) {
      for (Index i = row; i < row + count; ++i) {
        weights[i] = std::abs(r_.data()[i]) <= allowed * std::max(design_.root(i), 1.0) +
                                                   1e-11 * std::abs(response_.y.values[i]);
      }
    });
  };
  mark(8 * rounding());
  refit(weights, rounding());
  double largest = 0;  // The rounding of the largest rows that fit reaches every coefficient.
  for (Index i = 0; i < design_.rows(); ++i) {
    if (weights[i] > 0) largest = std::max(largest, std::abs(response_.y.values[i]));
  }
  mark(8 * rounding() + std::min(4 * kEpsilon * largest, 1e-6 * response_.size));
}

}  // namespace lsqcore
