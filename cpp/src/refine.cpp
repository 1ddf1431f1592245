#include "src/refine.h"

#include "kernels/error_model.h"

namespace lsqcore {

constexpr int kMostSteps = 12;

void refine(const WeightedRows& rows, const RankedFactor& ranked, Coefficients& x,
            Vector& residual_squares) {
  const Index rank = ranked.rank;
  if (rank == 0 || ranked.condition() * kEpsilon > 0.25) return;  // It would not converge.
  const Factor& factor = ranked.factor;
  const host::ErrorModel<double> model(ranked.triangle(), ranked.norms.data(),
                                       ranked.sensitivity.data(), ranked.spectrum,
                                       rows.weights.effective_count);
  Vector gathered(rank);
  const auto independent = [&](Index j) {
    for (Index k = 0; k < rank; ++k) gathered[k] = x.high(ranked.order[k], j);
    return gathered.data();
  };
  Indices active;
  for (Index j = 0; j < x.high.cols(); ++j) {
    const double* solution = independent(j);
    const double error =
        model.after_factoring(solution, std::sqrt(factor.square_norms[factor.pivots + j]),
                              std::sqrt(residual_squares[j]));
    if (model.excess(solution, error) > 0) active.push_back(j);
  }
  if (active.empty()) return;

  Vector last_sizes = Vector::Constant(x.high.cols(), HUGE_VAL);
  for (int step = 0; step < kMostSteps && !active.empty(); ++step) {
    const Gradient slope = gradient({rows, factor.exponents, x, active});
    Matrix change(rank, active.size());
    for (Index i = 0; i < change.cols(); ++i) {
      for (Index k = 0; k < rank; ++k) change(k, i) = slope.values.high(ranked.order[k], i);
    }
    solve_transposed_triangle(ranked.triangle(), change);
    const Vector sizes = change.colwise().norm();  // How far each step moves the fitted values.
    solve_triangle(ranked.triangle(), change);

    Indices unfinished;
    for (Index i = 0; i < change.cols(); ++i) {
      const Index j = active[i];
      if (!(sizes[i] < last_sizes[j])) continue;  // Only noise is left.
      for (Index k = 0; k < rank; ++k) x.add(ranked.order[k], j, change(k, i));
      residual_squares[j] = std::max(0.0, slope.square_sums[i] - sizes[i] * sizes[i]);
      const bool stalled = sizes[i] > 0.5 * last_sizes[j];
      if (!stalled && model.excess(independent(j), model.after_step(sizes[i])) > 0)
        unfinished.push_back(j);
      last_sizes[j] = sizes[i];
    }
    active = std::move(unfinished);
  }
}

}  // namespace lsqcore
