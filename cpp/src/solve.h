// Weighted least squares on any row source [A | B], from its ranked factor: solve, refine, shorten.
#pragma once
#include <functional>

#include "kernels/error_model.h"
#include "src/graded.h"
#include "src/residuals.h"

namespace lsqcore {

using Perturbation = host::Perturbation<double>;

struct Solution {
  RankedFactor ranked;
  Coefficients x;  // In the stored units of ranked.factor.
  SquareSums rss;

  // With very unequal weights, the accurate triangle. Then ranked.factor may be of other weights.
  std::optional<WeightedTriangle> weighted = {};
  bool from_bands = false;  // The rss is, and if not refinable x too.
  bool refinable = true;
};

// Substitutes, and factors again in bands if the weights call for it.
Solution solve(const WeightedRows& rows, RankedFactor ranked, const RankRule& rule);

// Iterative refinement: r and A' W r in double-double arithmetic from the original rows, then
// R' R d = A' W r. Each step multiplies the error by about eps times the condition, whatever the
// residual.
//
// Each response is judged on its own, by falls_short(response, error). By default the coefficients
// of A are what matters.
void refine(const WeightedRows& rows, Solution& solution,
            const std::function<bool(Index, Perturbation)>& falls_short = {});

// Makes a rank-deficient solution the shortest. Returns the dependencies among the columns.
Matrix shorten(const WeightedRows& rows, Solution& solution);

// Converts coefficients from a factor's stored units.
Matrix in_true_units(Matrix x, const Factor& factor);

}  // namespace lsqcore
