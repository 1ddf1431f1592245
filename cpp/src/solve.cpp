#include "src/solve.h"

#include "src/graded.h"
#include "src/refine.h"

namespace lsqcore {
namespace {

bool stands_whatever_the_weights(const RankedFactor& ranked, const Matrix& x) {
  const Factor& factor = ranked.factor;
  if (ranked.rank < factor.pivots || ranked.condition() > kWellConditioned) return false;
  for (Index j = 0; j < x.cols(); ++j) {
    double smallest = std::sqrt(factor.residual_squares[j]);
    for (Index k = 0; k < factor.pivots; ++k) {
      smallest = std::min(smallest, std::abs(x(ranked.order[k], j)) * ranked.norms[k]);
    }
    if (!stands_clear_of_noise(smallest, std::sqrt(factor.square_norms[factor.pivots + j])))
      return false;
  }
  return true;
}

}  // namespace

Solution solve(const WeightedRows& rows, Index pivots, double rcond) {
  const Weights& weights = rows.weights;
  RankedFactor ranked = reveal_rank(factorize(rows, pivots), rcond, weights.count);
  Coefficients x(basic_solution(ranked.factor.r, ranked.order, ranked.rank));

  SquareSums rss;
  if (weights.largest / kBandRatio > weights.smallest &&
      !stands_whatever_the_weights(ranked, x.high)) {
    GradedSolution graded = solve_graded(rows, pivots, rcond);
    // Refinement is the more accurate of the two, as far as double-double arithmetic reaches.
    const bool refinable = graded.deciding_ratio < 0x1p60 && ranked.condition() < 1e12;
    if (graded.balanced.rank > ranked.rank || (graded.balanced.rank == ranked.rank && !refinable)) {
      return {std::move(graded.balanced), Coefficients(std::move(graded.x)), std::move(graded.rss)};
    }
    if (graded.balanced.rank == ranked.rank) rss = std::move(graded.rss);
  }

  Vector squares = ranked.factor.residual_squares;
  refine(rows, ranked, x, squares);
  if (weights.count == ranked.rank) squares.setZero();
  if (rss.empty()) rss = true_squares(squares, ranked.factor);
  return {std::move(ranked), std::move(x), std::move(rss)};
}

Matrix in_true_units(Matrix x, const Factor& factor) {
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index k = 0; k < x.rows(); ++k) {
      x(k, j) =
          times_power_of_two(x(k, j), factor.exponents[factor.pivots + j] - factor.exponents[k]);
    }
  }
  return x;
}

SquareSums true_squares(const Vector& squares, const Factor& factor) {
  SquareSums sums(squares.size());
  for (Index j = 0; j < squares.size(); ++j)
    sums[j] = {squares[j], factor.exponents[factor.pivots + j]};
  return sums;
}

}  // namespace lsqcore
