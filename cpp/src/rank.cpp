#include "src/rank.h"

#include <Eigen/Jacobi>

#include "runtime/pool.h"
#include "src/pivoted_qr.h"

namespace lsqcore {
namespace {

// Estimates the spectrum of the leading triangle, and says whether it is within rcond.
bool is_well_conditioned(RankedFactor& ranked, double rcond) {
  ranked.sensitivity.resize(ranked.rank);
  ranked.spectrum = {1, 1};
  if (ranked.rank == 0) return true;
  const Buffer scratch(ranked.rank * (kProbes + 1));
  ranked.spectrum = kernels().estimate(ranked.triangle(), ranked.norms.data(),
                                       ranked.sensitivity.data(), scratch.data());
  return ranked.condition() * rcond < 1;  // False for NaN.
}

// The column to take out of the triangle, or -1 if all are independent. One over its sensitivity is
// a column's distance from the span of the others.
Index weakest_column(RankedFactor& ranked, double rcond) {
  const bool passes = is_well_conditioned(ranked, rcond);
  if (passes && ranked.rounding.size() == 0) return -1;
  Index weakest = passes ? -1 : ranked.rank - 1;
  double worst = passes ? 1 : 0;
  for (Index k = ranked.has_constant; k < ranked.rank; ++k) {
    const double weakness = ranked.sensitivity[k] * (passes ? ranked.rounding_at(k) : 1);
    if (std::isfinite(weakness) && weakness >= worst) weakest = k, worst = weakness;
  }
  return weakest;
}

// Pivoting leaves the weak columns last, where dropping them is free. Bisects among those within a
// small factor of the threshold.
void drop_weak_tail(RankedFactor& ranked, double rcond) {
  if (is_well_conditioned(ranked, rcond)) return;
  const double weak = 32 * rcond * ranked.spectrum.norm;
  Index failing = ranked.rank, passing = ranked.rank;
  while (passing > 1 &&
         std::abs(ranked.factor.r(passing - 1, passing - 1)) <= weak * ranked.norms[passing - 1])
    --passing;
  while (failing - passing > 1) {
    ranked.rank = (passing + failing) / 2;
    (is_well_conditioned(ranked, rcond) ? passing : failing) = ranked.rank;
    checkpoint();
  }
  ranked.rank = passing;
}

// Moves a column to the end of the triangle, and out of it (Chan, 1987). Pivoting alone can leave a
// dependent column in: Kahan's matrix is the classic case.
void demote(RankedFactor& ranked, Index weakest) {
  Matrix& r = ranked.factor.r;
  --ranked.rank;
  std::vector<Eigen::JacobiRotation<double>> rotations;
  for (Index k = weakest; k < ranked.rank; ++k) {
    r.col(k).swap(r.col(k + 1));
    std::swap(ranked.order[k], ranked.order[k + 1]);
    std::swap(ranked.norms[k], ranked.norms[k + 1]);
  }
  // Each column in turn takes the rotations so far, and those inside the triangle make the next.
  for (Index k = weakest; k < r.cols(); ++k) {
    double* entry = &r(weakest, k);
    for (const auto& rotation : rotations) {
      const double upper = entry[0], lower = entry[1];
      entry[0] = rotation.c() * upper - rotation.s() * lower;
      entry[1] = rotation.s() * upper + rotation.c() * lower;
      ++entry;
    }
    if (k < ranked.rank) {
      rotations.emplace_back().makeGivens(double{entry[0]}, entry[1], &entry[0]);
      entry[1] = 0;
    }
  }
}

}  // namespace

double rounding_level(Index rows, Index cols) {
  const auto longer = static_cast<double>(std::max(rows, cols));
  const auto shorter = static_cast<double>(std::min(rows, cols));
  return kEpsilon * std::max({16.0, shorter, std::min(longer, 32 * std::sqrt(longer))});
}

RankedFactor reveal_rank(Factor factor, const RankRule& rule, Index most_rank) {
  const Index p = factor.pivots;
  const double rcond = std::max(rule.rcond, 0x1p-200);  // Keeps the solution's squares in range.
  Vector norms = factor.square_norms.head(p).cwiseSqrt(), rounding(rule.rounding.size());
  for (Index k = 0; k < rounding.size(); ++k) {
    const double size =
        times_power_of_two(rule.rounding[k], factor.exponents[0] - factor.exponents[k]);
    rounding[k] = norms[k] > 0 ? size * norms[0] / norms[k] : 0;
  }
  RankedFactor ranked{std::move(factor), first_indices(p),   p, std::move(norms), {}, {},
                      rule.has_constant, std::move(rounding)};
  Matrix& r = ranked.factor.r;
  if (!ranked.factor.is_short() && most_rank >= p && weakest_column(ranked, rcond) < 0)
    return ranked;

  PivotedQr qr(r, rule.pivot_units(ranked.norms), most_rank, rcond);
  qr.discard_q();
  ranked.order = qr.order();
  ranked.rank = qr.steps();
  for (Index k = 0; k < p; ++k)
    ranked.norms[k] = std::sqrt(ranked.factor.square_norms[ranked.order[k]]);
  drop_weak_tail(ranked, rcond);
  for (Index weakest; (weakest = weakest_column(ranked, rcond)) >= 0;) {
    demote(ranked, weakest);
    checkpoint();
  }
  for (Index j = 0; j < ranked.factor.responses(); ++j) {
    ranked.factor.residual_squares[j] += r.col(p + j).tail(r.rows() - ranked.rank).squaredNorm();
  }
  return ranked;
}

Matrix basic_solution(const Matrix& system, const Indices& order, Index rank) {
  const auto p = static_cast<Index>(order.size());
  Matrix solved = system.topRightCorner(rank, system.cols() - p);
  solve_triangle(leading_triangle(system, rank), solved);
  Matrix x = Matrix::Zero(p, solved.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index k = 0; k < rank; ++k) x(order[k], j) = solved(k, j);
  }
  return x;
}

}  // namespace lsqcore
