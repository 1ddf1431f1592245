#include "src/solve.h"

namespace lsqcore {
namespace {

constexpr int kMostSteps = 12;

// Whether the columns are about as independent in the first rows as in all of them.
bool looks_shuffled(const RankedFactor& ranked) {
  const Factor& factor = ranked.factor;
  if (factor.first_sines.size() != ranked.rank) return false;
  for (Index k = 0; k < ranked.rank; ++k) {
    if (!(factor.first_sines[k] > 0.6 * factor.r(k, k) / ranked.norms[k])) return false;
  }
  return true;
}

// `square` is a refined residual sum of squares, in stored units.
void record_rss(const WeightedRows& rows, Solution& solution, Index j, double square) {
  const Factor& factor = solution.ranked.factor;
  // Below this it is the noise of heavy rows, which the bands left out.
  const double noise = 1e-34 * solution.ranked.condition() * factor.square_norms[factor.pivots + j];
  if (rows.weights.count == solution.ranked.rank || (solution.from_bands && square < noise)) return;
  solution.rss[j] = {std::max(square, 0.0), factor.exponents[factor.pivots + j]};
}

}  // namespace

void refine(const WeightedRows& rows, Solution& solution,
            const std::function<bool(Index, Perturbation)>& falls_short) {
  const RankedFactor& ranked = solution.ranked;
  const Factor& factor = ranked.factor;
  const Index rank = ranked.rank;
  Coefficients& x = solution.x;
  // Past this condition it would not converge.
  if (!solution.refinable || rank == 0 || ranked.condition() * kEpsilon > 0.25) return;

  const host::ErrorModel<double> model(ranked.triangle(), ranked.norms.data(),
                                       ranked.sensitivity.data(), ranked.spectrum,
                                       rows.weights.effective_count, looks_shuffled(ranked));
  Vector gathered(rank);
  const auto independent = [&](Index j) {
    for (Index k = 0; k < rank; ++k) gathered[k] = x.high(ranked.order[k], j);
    return gathered.data();
  };
  const auto is_too_much = [&](Index j, Perturbation error) {
    return falls_short ? falls_short(j, error) : model.excess(independent(j), error) > 0;
  };
  Indices active;
  for (Index j = 0; j < x.high.cols(); ++j) {
    const Perturbation error =
        model.after_factoring(independent(j), std::sqrt(factor.square_norms[factor.pivots + j]),
                              std::sqrt(factor.residual_squares[j]));
    if (solution.from_bands || is_too_much(j, error)) active.push_back(j);
  }
  if (active.empty()) return;

  Vector last_sizes = Vector::Constant(x.high.cols(), HUGE_VAL);
  for (int step = 0; step < kMostSteps && !active.empty(); ++step) {
    Gradient slope = gradient({rows, factor.exponents, x, active});
    Matrix& change = slope.values.low;
    for (Index i = 0; i < change.cols(); ++i) {
      for (Index k = 0; k < rank; ++k) change(k, i) = slope.values.high(ranked.order[k], i);
    }
    solve_transposed_triangle(ranked.triangle(), change);
    const Vector sizes = change.topRows(rank).colwise().norm();  // How far the fitted values move.
    solve_triangle(ranked.triangle(), change);

    std::size_t unfinished = 0;
    for (Index i = 0; i < change.cols(); ++i) {
      const Index j = active[i];
      if (!(sizes[i] < last_sizes[j])) continue;  // Only noise is left.
      for (Index k = 0; k < rank; ++k) x.add(ranked.order[k], j, change(k, i));
      record_rss(rows, solution, j, slope.square_sums[i] - sizes[i] * sizes[i]);
      const bool stalled = sizes[i] > 0.5 * last_sizes[j];
      if (!stalled && is_too_much(j, model.after_step(sizes[i]))) active[unfinished++] = j;
      last_sizes[j] = sizes[i];
    }
    active.resize(unfinished);
  }
}

}  // namespace lsqcore
