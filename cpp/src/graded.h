// Least squares with very unequal weights.
//
// One pass leaves in each column an error of eps times its norm. When a few heavy rows make up that
// norm, the error swamps the light rows, although they alone decide whatever the heavy ones leave
// open. So the rows are factored in bands of similar weight, heaviest first, and the noise that a
// band leaves outside its rank is dropped before lighter rows join it.
#pragma once
#include "src/rank.h"

namespace lsqcore {

constexpr double kBandRatio = 0x1p20;  // Of the largest weight in a band to the smallest.

// Whether a result from one pass, once refined, stands whatever the weights: the problem is well
// conditioned, and no coefficient (times its column's norm) nor the residual is tiny beside b.
constexpr double kWellConditioned = 1e6;
inline bool stands_clear_of_noise(double smallest_part, double b_norm) {
  return smallest_part >= 1e-9 * b_norm;
}

struct GradedSolution {
  RankedFactor balanced;  // Of the rows with every band at the same size. It decides the rank.
  Matrix x;               // A least-squares solution, in the stored units of `balanced`.
  SquareSums rss;
  double deciding_ratio;  // The largest weight over the smallest that was needed to reach the rank.
};

GradedSolution solve_graded(const WeightedRows& rows, Index pivots, double rcond);

}  // namespace lsqcore
