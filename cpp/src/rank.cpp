#include "src/rank.h"

#include <Eigen/Jacobi>

#include "runtime/pool.h"
#include "src/pivoted_qr.h"

namespace lsqcore {
namespace {

// Estimates the spectrum of the leading triangle, and says whether it passes.
bool is_independent(RankedFactor& ranked, double rcond) {
  ranked.sensitivity.resize(ranked.rank);
  ranked.spectrum = {1, 1};
  if (ranked.rank == 0) return true;
  const Buffer scratch(ranked.rank * (kProbes + 1));
  ranked.spectrum = kernels().estimate(ranked.triangle(), ranked.norms.data(),
                                       ranked.sensitivity.data(), scratch.data());
  return ranked.condition() * rcond < 1;  // False for NaN.
}

// Moves the column that the others come closest to spanning to the end of the triangle, and out of
// it (Chan, 1987). Pivoting alone can leave such a column in: Kahan's matrix is the classic case.
void demote_weakest(RankedFactor& ranked) {
  Matrix& r = ranked.factor.r;
  Index weakest = ranked.rank - 1;
  if (ranked.sensitivity.allFinite()) ranked.sensitivity.maxCoeff(&weakest);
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

RankedFactor reveal_rank(Factor factor, double rcond, Index most_rank) {
  const Index p = factor.pivots;
  rcond = std::max(rcond, 0x1p-200);  // Keeps the solution's squares in range.
  Vector norms = factor.square_norms.head(p).cwiseSqrt();
  RankedFactor ranked{std::move(factor), first_indices(p), p, std::move(norms), {}, {}};
  Matrix& r = ranked.factor.r;
  if (r.rows() == p && most_rank >= p && is_independent(ranked, rcond)) return ranked;

  PivotedQr qr(r, ranked.norms, most_rank, rcond);
  qr.discard_q();
  ranked.order = qr.order();
  ranked.rank = qr.steps();
  for (Index k = 0; k < p; ++k)
    ranked.norms[k] = std::sqrt(ranked.factor.square_norms[ranked.order[k]]);
  while (!is_independent(ranked, rcond)) {
    demote_weakest(ranked);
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
