// Weighted least squares on any row source [A | B]: factor, decide the rank, substitute, refine.
#pragma once
#include "src/rank.h"
#include "src/residuals.h"

namespace lsqcore {

struct Solution {
  RankedFactor ranked;
  Coefficients x;  // In the stored units of ranked.factor. Not yet the shortest.
  SquareSums rss;
};

// Needs O(pivots * columns) memory, so it is for sources with at least as many rows as pivots.
Solution solve(const WeightedRows& rows, Index pivots, double rcond);

// Converts coefficients from a factor's stored units.
Matrix in_true_units(Matrix x, const Factor& factor);

// Converts sums of squares, one for each response, from a factor's stored units.
SquareSums true_squares(const Vector& squares, const Factor& factor);

}  // namespace lsqcore
