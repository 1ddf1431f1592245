#include "src/solve.h"

#include "src/minimum_norm.h"

namespace lsqcore {
namespace {

bool stands_whatever_the_weights(const RankedFactor& ranked, const Matrix& x) {
  const Factor& factor = ranked.factor;
  if (ranked.rank < factor.pivots || ranked.condition() > kWellConditioned) return false;
  for (Index j = 0; j < x.cols(); ++j) {
    const auto part = [&](Index k) { return x(ranked.order[k], j) * ranked.norms[k]; };
    const double b_norm = std::sqrt(factor.square_norms[factor.pivots + j]);
    if (!stands_clear_of_noise(b_norm, factor.residual_squares[j], factor.pivots, part))
      return false;
  }
  return true;
}

SquareSums true_squares(const Vector& squares, const Factor& factor) {
  SquareSums sums(squares.size());
  for (Index j = 0; j < squares.size(); ++j)
    sums[j] = {squares[j], factor.exponents[factor.pivots + j]};
  return sums;
}

}  // namespace

Solution solve(const WeightedRows& rows, RankedFactor ranked, const RankRule& rule) {
  Matrix x = basic_solution(ranked.factor.r, ranked.order, ranked.rank);
  if (is_graded(rows.weights) && !stands_whatever_the_weights(ranked, x)) {
    GradedSolution graded = solve_graded(rows, ranked.factor.pivots, rule, ranked.rank);
    // Refinement is the more accurate of the two, as far as double-double arithmetic reaches.
    const bool refinable = graded.balanced.rank == ranked.rank && graded.deciding_ratio < 0x1p60 &&
                           ranked.condition() < 1e14;
    if (graded.balanced.rank >= ranked.rank) {
      return {std::move(refinable ? ranked : graded.balanced),
              Coefficients(std::move(refinable ? x : graded.x)),
              std::move(graded.rss),
              std::move(graded.weighted),
              true,
              refinable};
    }
  }
  if (rows.weights.count == ranked.rank) ranked.factor.residual_squares.setZero();
  SquareSums rss = true_squares(ranked.factor.residual_squares, ranked.factor);
  return {std::move(ranked), Coefficients(std::move(x)), std::move(rss)};
}

Matrix shorten(const WeightedRows& rows, Solution& solution) {
  const RankedFactor& ranked = solution.ranked;
  Matrix w = dependencies(ranked, rounding_level(rows.weights.count, ranked.factor.pivots));
  // Columns that are only nearly dependent move the fitted values. The rss of the bands stays,
  // because a pass over all the rows would show the rounding of x times the heaviest weight.
  if (minimise_norm(ranked, w, solution.x) && !solution.from_bands) {
    const Trial trial{rows, ranked.factor.exponents, solution.x,
                      first_indices(solution.x.high.cols())};
    solution.rss = true_squares(gradient(trial).square_sums, ranked.factor);
  }
  return w;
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

}  // namespace lsqcore
