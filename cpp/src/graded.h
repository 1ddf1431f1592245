// Least squares with very unequal weights.
//
// One pass leaves in each column an error of eps times its norm. When a few heavy rows make up that
// norm, the error swamps the light rows, although they alone decide whatever the heavy ones leave
// open. So the rows are factored in bands of similar weight, heaviest first, and the noise that a
// band leaves outside its rank is dropped before lighter rows join it.
#pragma once
#include <optional>

#include "src/rank.h"

namespace lsqcore {

constexpr double kBandRatio = 0x1p20;  // Of the largest weight in a band to the smallest.
constexpr double kWellConditioned = 1e6;

inline bool is_graded(const Weights& weights) {
  return weights.largest / kBandRatio > weights.smallest;
}

// Whether a well-conditioned result from one pass, once refined, stands whatever the weights:
// neither the residual nor any part(k), a coefficient times its column's norm, is tiny beside b.
template <class Part>
bool stands_clear_of_noise(double b_norm, double residual_square, Index parts, Part part) {
  double smallest = std::sqrt(residual_square);
  for (Index k = 0; k < parts; ++k) smallest = std::min(smallest, std::abs(part(k)));
  return smallest >= 1e-9 * b_norm;
}

// [R | C] of the weighted rows. Pivot column k is column order[k] of A, over 2^exponents[order[k]].
struct WeightedTriangle {
  Matrix r;
  Indices order;
  std::vector<int> exponents;
};

struct GradedSolution {
  RankedFactor balanced;  // Of the rows with every band at the same size. It decides the rank.
  Matrix x;               // A least-squares solution, in the stored units of `balanced`.
  SquareSums rss;
  std::optional<WeightedTriangle> weighted;  // Absent if it underflows before reaching the rank.
  double deciding_ratio;  // The largest weight over the smallest that was needed to reach the rank.
};

// `least_rank` is what one pass over all the rows found.
GradedSolution solve_graded(const WeightedRows& rows, Index pivots, const RankRule& rule,
                            Index least_rank);

}  // namespace lsqcore
