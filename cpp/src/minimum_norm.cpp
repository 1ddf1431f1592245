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

// The y with [I W] y = targets that makes y / units shortest, by a QR factorisation of the
// transposed matrix, whose rows are as unequal as the units. `w` is W'.
Matrix shortest(const Matrix& w, const Matrix& targets, const Vector& units) {
  const Index equations = w.cols();
  Matrix system = Matrix::Identity(units.size(), equations);
  system.bottomRows(w.rows()) = w;
  system = units.asDiagonal() * system;
  Vector row_noise;
  if (units.minCoeff() < 0x1p-16 * units.maxCoeff())
    row_noise = 32 * kEpsilon * system.cwiseAbs().rowwise().maxCoeff();
  const PivotedQr qr(system, Vector::Ones(equations), equations, 0, std::move(row_noise));

  const Vector sizes = targets.cwiseAbs().colwise().maxCoeff().cwiseMax(0x1p-900).transpose();
  Matrix y = Matrix::Zero(units.size(), targets.cols());
  for (Index e = 0; e < qr.steps(); ++e)
    y.row(e) = targets.row(qr.order()[e]).cwiseQuotient(sizes.transpose());
  solve_transposed_triangle(leading_triangle(system, qr.steps()), y);
  qr.apply_q(y);
  y = units.asDiagonal() * y * sizes.asDiagonal();

  // With extreme units the norm is ill-determined, but the fit is not: make the equations hold.
  for (Index j = 0; j < y.cols(); ++j) {
    for (Index e = 0; e < equations; ++e) {
      const double wanted = targets(e, j) - w.col(e).dot(y.col(j).tail(w.rows()));
      if (std::abs(wanted - y(e, j)) > 1e-13 * sizes[j]) y(e, j) = wanted;
    }
  }
  return y;
}

// A short x can still have huge, cancelling parts in large columns, and those multiply whatever
// error the dependencies have. If y outgrows its limit, the largest units are capped, by stages,
// until it does not. With all of them equal, y is itself the shortest.
Matrix shortest_within(const Matrix& w, const Matrix& targets, const Vector& units,
                       const Vector& limits) {
  constexpr int kStages = 6;
  Matrix y = shortest(w, targets, units);
  for (int stage = 1; stage <= kStages; ++stage) {
    const auto is_within = [&](Index j) { return y.col(j).norm() <= limits[j]; };
    Index j = 0;
    while (j < y.cols() && is_within(j)) ++j;
    if (j == y.cols()) break;
    const double cap = std::pow(units.minCoeff(), static_cast<double>(stage) / kStages);
    const Matrix tamer = shortest(w, targets, units.cwiseMin(cap));
    for (; j < y.cols(); ++j) {
      if (!is_within(j)) y.col(j) = tamer.col(j);
    }
  }
  return y;
}

// The true norms of some columns over the largest. The floor keeps x finite; it moves the norm by
// far less than rounding unless one problem spans more than 2^800.
Vector relative_units(const RankedFactor& ranked, const Indices& columns) {
  const auto exponent = [&](Index k) { return ranked.factor.exponents[ranked.order[k]]; };
  int largest = INT32_MIN;
  for (const Index k : columns)
    largest = std::max(largest, exponent(k) + std::ilogb(ranked.norms[k]) + 1);
  Vector units(columns.size());
  for (Index i = 0; i < units.size(); ++i) {
    units[i] =
        std::max(std::ldexp(ranked.norms[columns[i]], exponent(columns[i]) - largest), 0x1p-800);
  }
  return units;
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
    double tolerance = noise * (1 + column.norm()) + ranked.rounding_at(rank + j);
    for (Index k = 0; k < rank && ranked.rounding.size() > 0; ++k)
      tolerance += ranked.rounding_at(k) * std::abs(column[k]);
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

// With y = (column norms) x, the fitted values depend on [I W] y alone. Columns that take part in
// no dependency keep their x.
bool minimise_norm(const RankedFactor& ranked, const Matrix& dependencies, Coefficients& x) {
  const Factor& factor = ranked.factor;
  const Index rank = ranked.rank, p = factor.pivots, q = x.high.cols(), first = ranked.has_constant;
  if (q == 0) return false;
  Matrix y(p, q);
  for (Index k = 0; k < p; ++k) y.row(k) = x.high.row(ranked.order[k]) * ranked.norms[k];
  const Matrix targets = y.topRows(rank) + dependencies.lazyProduct(y.bottomRows(p - rank));

  Indices rows, cols;  // Of W.
  const Vector row_sizes = dependencies.cwiseAbs().rowwise().sum();
  for (Index k = first; k < rank; ++k) {
    if (row_sizes[k] > 0) rows.push_back(k);
  }
  Indices involved = rows;
  double error = kEpsilon;  // How far a dependent column is from the span of the others.
  for (Index k = rank; k < p; ++k) {
    if (dependencies.col(k - rank).tail(rank - first).isZero(0)) continue;
    cols.push_back(k - rank);
    involved.push_back(k);
    error = std::max(error, factor.r.col(k).tail(factor.r.rows() - rank).norm() / ranked.norms[k]);
  }

  y.bottomRows(p - rank).setZero();
  const Vector b_norms = factor.square_norms.tail(q).cwiseSqrt();
  if (!rows.empty()) {
    // The share of b by which the fit may suffer. It is more where no row was dropped as noise.
    const double allowance = factor.r.rows() == rank ? 1e-9 : 1e-11;
    const Vector limits =
        (4 * targets.colwise().norm().transpose()).cwiseMax(allowance / error * b_norms);
    y(involved, first_indices(q)) =
        shortest_within(dependencies(rows, cols).transpose(), targets(rows, first_indices(q)),
                        relative_units(ranked, involved), limits);
  }
  // Columns that are dependent only to the rounding of data with a huge offset are too unlike the
  // others to take over their part.
  for (Index j = 0; j < q && ranked.rounding.size() > 0; ++j) {
    if (error * y.col(j).tail(p - rank).norm() <= 1e-4 * b_norms[j]) continue;
    y.col(j).head(rank) = targets.col(j);
    y.col(j).tail(p - rank).setZero();
  }
  if (ranked.has_constant && !dependencies.row(0).isZero(0)) {
    y.row(0) = targets.row(0) - dependencies.row(0).lazyProduct(y.bottomRows(p - rank));
    rows.push_back(0);
  }
  for (Index k = rank; k < p; ++k) rows.push_back(k);
  for (const Index k : rows) {
    x.high.row(ranked.order[k]) = y.row(k) / (ranked.norms[k] > 0 ? ranked.norms[k] : 1);
    x.low.row(ranked.order[k]).setZero();
  }
  return (error * y.bottomRows(p - rank).colwise().norm().transpose().array() >
          1e-13 * b_norms.array())
      .any();
}

}  // namespace lsqcore
