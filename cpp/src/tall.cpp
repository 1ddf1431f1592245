#include "src/minimum_norm.h"
#include "src/problem.h"
#include "src/solve.h"

namespace lsqcore {

Answer solve_tall(const Problem& problem) {
  const Index p = problem.a.cols;
  const ArrayRows source(problem.a, problem.b);
  const WeightedRows rows{source, scan_weights(problem.weights, source.rows())};
  const double noise = rounding_level(rows.weights.count, p), rcond = problem.rcond.value_or(noise);
  Solution solution = solve(rows, p, rcond);
  const RankedFactor& ranked = solution.ranked;
  if (ranked.rank < p) {
    shorten(ranked, dependencies(ranked, noise), solution.x.high);
    // A large rcond drops more than noise, and then shortening moves the fitted values.
    if (rcond > noise && problem.b.cols > 0 && ranked.rank > 0) {
      solution.x.low.setZero();
      const Trial trial{rows, ranked.factor.exponents, solution.x, first_indices(problem.b.cols)};
      solution.rss = true_squares(gradient(trial).square_sums, ranked.factor);
    }
  }
  return {in_true_units(std::move(solution.x.high), ranked.factor), std::move(solution.rss),
          ranked.rank, ranked.condition()};
}

}  // namespace lsqcore
