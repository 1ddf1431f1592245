// With u = r / cutoff and psi = u w. The algebra is done on A inv(R), for the final triangle R.
// Those columns are nearly orthonormal, so forming their Gram matrices loses nothing.
#include "src/robust_covariance.h"

#include <Eigen/Cholesky>

#include "src/strips.h"

namespace lsqcore {
namespace {

using Cholesky = Eigen::LLT<Matrix>;

// Calls visit(row, pull, weight, slope) for every row, and sums the triples that it returns.
template <class Visit>
Eigen::Array3d sum_over_rows(const RobustResiduals& at, Visit visit) {
  constexpr Index kRows = 256;
  const auto strip = [&](Index first, Index count) {
    alignas(64) double weights[kRows], slopes[kRows];
    Eigen::Array3d sums = Eigen::Array3d::Zero();
    for (Index row = first; row < first + count; row += kRows) {
      const Index rows = std::min(kRows, first + count - row);
      const double *r = at.residuals.values + row, inverse = 1 / at.cutoff;
      kernels().weigh(at.loss, r, rows, at.cutoff, weights, slopes);
      for (Index i = 0; i < rows; ++i) {
        const double pull = weights[i] * r[i] * inverse;
        sums += visit(row + i, std::isnan(pull) ? 0 : pull, weights[i], slopes[i]);
      }
    }
    return sums;
  };
  return over_strips(at.residuals.rows, strip,
                     [](const auto& a, const auto& b) -> Eigen::Array3d { return a + b; });
}

// From a row for each column of A, to inv(R') times the independent ones.
Matrix whiten(const IndependentTriangle& final, const Matrix& by_column) {
  Matrix whitened(final.rank, by_column.cols());
  for (Index k = 0; k < final.rank; ++k) whitened.row(k) = by_column.row(final.order[k]);
  solve_transposed_triangle(final.triangle(), whitened);
  return whitened;
}

Matrix whitened_gram(const IndependentTriangle& final, const Matrix& root) {
  const Matrix whitened = whiten(final, root.transpose());
  return whitened * whitened.transpose();
}

Matrix unwhiten(const RobustSolution& at, Matrix root) {
  solve_triangle(at.final.triangle(), root);
  Matrix full = Matrix::Zero(at.design.cols(), at.design.cols());
  for (Index k = 0; k < at.final.rank; ++k)
    full.row(at.final.order[k]).head(root.cols()) = root.row(k);
  return full;
}

// For the cases where a matrix that should be positive definite is not.
Matrix weighted_covariance(const RobustSolution& at) {
  return unwhiten(at,
                  huber_sigma(at, at.final.rank) * Matrix::Identity(at.final.rank, at.final.rank));
}

}  // namespace

double huber_sigma(const RobustResiduals& at, Index rank) {
  const Eigen::Array3d sums = sum_over_rows(at, [](Index, double pull, double, double slope) {
    return Eigen::Array3d(pull * pull, slope, slope * slope);
  });
  const auto n = static_cast<double>(at.residuals.count), p = static_cast<double>(rank);
  const double mean = sums[1] / n, variance = (sums[2] - n * mean * mean) / (n - 1);
  const double correction = 1 + p * variance / (n * mean * mean);
  return at.cutoff * std::sqrt(sums[0] / (n - p)) * correction / std::abs(mean);
}

Matrix huber_covariance(const RobustSolution& at, const Matrix& plain) {
  const Cholesky gram(whitened_gram(at.final, plain));
  if (gram.info() != Eigen::Success) return weighted_covariance(at);
  const Matrix upper = gram.matrixU();
  Matrix root = huber_sigma(at, at.final.rank) * Matrix::Identity(at.final.rank, at.final.rank);
  solve_triangle(leading_triangle(upper, at.final.rank), root);
  return unwhiten(at, std::move(root));
}

// With chi the loss of the S residuals v, the covariance is cutoff^2 inv(B) M inv(B), where
//
//   B = sum psi' a a',   M = sum psi^2 a a' + (m h h' - g h' - h g') / n,
//   g = sum psi chi a,   h = sum psi' u a / mean(v chi'),   m = mean(chi^2) - 1/4.
Matrix sandwich_covariance(const RobustSolution& at, const double* s_residuals, double scale,
                           double* scratch) {
  const Index rank = at.final.rank;
  const auto n = static_cast<double>(at.residuals.count);
  const auto fill = [&](auto value) {
    return sum_over_rows(at, [&](Index i, double pull, double weight, double slope) {
      scratch[i] = value(i, pull, weight, slope);
      return Eigen::Array3d(scratch[i], 0, 0);
    })[0];
  };
  const auto gram = [&] { return whitened_gram(at.final, at.factor.root_of_gram(scratch)); };
  const auto correlation = [&] {
    Matrix sums(at.design.cols(), 1);
    at.design.correlate(scratch, at.residuals.values, at.cutoff, sums.data());
    return whiten(at.final, sums);
  };

  const double s_cutoff = kBreakdownTuning * scale;
  const auto chi = [&, inverse = 1 / s_cutoff](Index i) {
    const double v = s_residuals[i] * inverse, root = std::max(0.0, 1 - v * v);
    return 1 - root * root * root;
  };
  const BiweightSums s_sums = biweight_sums({s_residuals, at.residuals.rows, 0}, s_cutoff);
  const double gaps = static_cast<double>(at.residuals.rows) - n;  // Each has chi = 1.
  const double m = (fill([&](Index i, auto...) { return chi(i) * chi(i); }) - gaps) / n - 0.25;
  fill([&](Index i, double, double weight, double) { return weight * chi(i); });
  const Matrix g = correlation();
  fill([](Index, double, double, double slope) { return slope; });
  const Matrix h = correlation() * (n / (6 * (s_sums.squares - s_sums.cubes)));

  fill([](Index, double, double, double slope) { return std::max(slope, 0.0); });
  Matrix bread = gram();
  if (fill([](Index, double, double, double slope) { return std::max(-slope, 0.0); }) > 0)
    bread -= gram();
  const double typical = fill([](Index, double pull, auto...) { return pull * pull; }) / n;
  Matrix meat = gram();

  // A row that alone decides a coefficient has no residual, which the sandwich would take for no
  // noise. This lifts such eigenvalues to the typical one, and leaves the others.
  const Matrix identity = Matrix::Identity(rank, rank);
  meat += 1e-9 * typical * Cholesky(meat / typical + 1e-9 * identity).solve(identity);

  // The scale's equation divides by n - p, which can leave m too small for M to be definite. The
  // mean square of chi - 1/2 cannot be.
  const Matrix cross = g * h.transpose(), outer = h * h.transpose() / n;
  meat += m * outer - (cross + cross.transpose()) / n;
  Cholesky root(meat);
  if (root.info() != Eigen::Success)
    root.compute(meat += static_cast<double>(rank) / (2 * n) * outer);
  const Cholesky inverse(bread);
  if (root.info() != Eigen::Success || inverse.info() != Eigen::Success || !meat.allFinite())
    return weighted_covariance(at);
  return unwhiten(at, at.cutoff * inverse.solve(Matrix(root.matrixL())));
}

}  // namespace lsqcore
