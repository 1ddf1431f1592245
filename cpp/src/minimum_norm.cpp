#include "src/minimum_norm.h"

#include "runtime/pool.h"
#include "src/pivoted_qr.h"

namespace lsqcore {
namespace {

// Expresses a dependent column in the columns `support` alone, if that is possible to `tolerance`.
void refit_on_support(const RankedFactor& ranked, Index dependent, const Indices& support,
                      double tolerance, Eigen::Ref<Vector> w) {
  const auto size = static_cast<Index>(support.size());
  Matrix system(ranked.rank, size + 1);
  for (Index k = 0; k <= size; ++k) {
    const Index col = k < size ? support[k] : dependent;
    system.col(k) = ranked.factor.r.col(col).head(ranked.rank) / ranked.norms[col];
  }
  const PivotedQr qr(system, Vector::Ones(size), size, 0);
  if (system.col(size).tail(ranked.rank - qr.steps()).norm() > tolerance) return;
  const Matrix multiples = basic_solution(system, qr.order(), qr.steps());
  w.setZero();
  for (Index k = 0; k < size; ++k) w[support[k]] = multiples(k, 0);
}

}  // namespace

// Noise matters here because of units. If two copies of a timestamp seem to differ by 1e-16 of the
// intercept's column, the shortest solution trades the intercept for huge opposite slopes.
Matrix dependencies(const RankedFactor& ranked, double noise) {
  const Index rank = ranked.rank, count = ranked.factor.pivots - rank;
  Matrix w = ranked.factor.r.block(0, rank, rank, count);
  solve_triangle(ranked.triangle(), w);
  // Refitting may cost about as much as the pivoted factorisation did.
  const double refit_budget = 1e6 + 4.0 * static_cast<double>(rank * rank);
  Indices support;
  for (Index j = 0; j < count; ++j) {
    if (ranked.norms[rank + j] == 0) continue;
    auto column = w.col(j);
    column = column.cwiseProduct(ranked.norms.head(rank)) / ranked.norms[rank + j];
    const double tolerance = noise * (1 + column.norm());
    const auto doubtful = [&](Index k) {
      return std::abs(column[k]) <= tolerance * ranked.sensitivity[k];
    };
    support.clear();
    double doubtful_square = 0;
    for (Index k = 0; k < rank; ++k) {
      doubtful(k) ? void(doubtful_square += column[k] * column[k]) : support.push_back(k);
    }
    const auto size = static_cast<double>(support.size());
    if (doubtful_square <= tolerance * tolerance) {
      for (Index k = 0; k < rank; ++k) column[k] = doubtful(k) ? 0 : column[k];
    } else if (size * size * static_cast<double>(count) <= refit_budget) {
      // Large noise entries cancel against noise in the others, so they cannot simply be cleared.
      refit_on_support(ranked, rank + j, support, tolerance, column);
    }
    if (j % 64 == 63) checkpoint();
  }
  return w;
}

// With y = (column norms) x, the fitted values depend on [I W] y alone. So x is the shortest
// solution of [I W] diag(norms) x = const, which a QR factorisation of the transposed matrix gives.
// The rows of that matrix are as unequal as the caller's units. Columns that take part in no
// dependency keep their x.
void shorten(const RankedFactor& ranked, const Matrix& dependencies, Matrix& x) {
  const Index rank = ranked.rank, p = ranked.factor.pivots;
  Indices involved;  // Positions in ranked.order, the independent ones first.
  const Vector row_sizes = dependencies.cwiseAbs().rowwise().sum();
  for (Index k = 0; k < rank; ++k) {
    if (row_sizes[k] > 0) involved.push_back(k);
  }
  const auto equations = static_cast<Index>(involved.size());
  for (Index k = rank; k < p; ++k) {
    if (!dependencies.col(k - rank).isZero(0)) involved.push_back(k);
  }
  const auto unknowns = static_cast<Index>(involved.size());
  if (equations == 0) return;

  // True norms over the largest. The floor keeps x finite; it moves the norm by far less than
  // rounding unless one problem spans more than 2^800.
  Vector units(unknowns);
  const auto exponent = [&](Index k) { return ranked.factor.exponents[ranked.order[k]]; };
  int largest = INT32_MIN;
  for (const Index k : involved)
    largest = std::max(largest, exponent(k) + std::ilogb(ranked.norms[k]));
  for (Index i = 0; i < unknowns; ++i) {
    const Index k = involved[i];
    units[i] = std::max(std::ldexp(ranked.norms[k], exponent(k) - largest), 0x1p-800);
  }

  Matrix system = Matrix::Identity(unknowns, equations), y(unknowns, x.cols());
  for (Index i = 0; i < unknowns; ++i) {
    const Index k = involved[i];
    y.row(i) = x.row(ranked.order[k]) * ranked.norms[k];
    for (Index e = 0; e < equations && k >= rank; ++e)
      system(i, e) = dependencies(involved[e], k - rank);
  }
  const Matrix w = system.bottomRows(unknowns - equations);
  const Matrix targets = y.topRows(equations) + w.transpose().lazyProduct(y.bottomRows(w.rows()));
  const Vector sizes = targets.cwiseAbs().colwise().maxCoeff().cwiseMax(0x1p-900).transpose();
  system = units.asDiagonal() * system;

  Vector row_noise;
  if (units.minCoeff() < 0x1p-16)
    row_noise = 32 * kEpsilon * system.cwiseAbs().rowwise().maxCoeff();
  const PivotedQr qr(system, Vector::Ones(equations), equations, 0, std::move(row_noise));
  y.setZero();
  for (Index e = 0; e < qr.steps(); ++e) {
    y.row(e) = targets.row(qr.order()[e]).cwiseQuotient(sizes.transpose());
  }
  solve_transposed_triangle(leading_triangle(system, qr.steps()), y);
  qr.apply_q(y);
  y = units.asDiagonal() * y * sizes.asDiagonal();

  // With extreme units the norm is ill-determined, but the fit is not: make the equations hold.
  for (Index j = 0; j < y.cols(); ++j) {
    const auto dependent = y.col(j).tail(w.rows());
    for (Index e = 0; e < equations; ++e) {
      const double wanted = targets(e, j) - w.col(e).dot(dependent);
      if (std::abs(wanted - y(e, j)) > 1e-13 * sizes[j]) y(e, j) = wanted;
    }
  }
  for (Index i = 0; i < unknowns; ++i) {
    x.row(ranked.order[involved[i]]) = y.row(i) / ranked.norms[involved[i]];
  }
}

}  // namespace lsqcore
