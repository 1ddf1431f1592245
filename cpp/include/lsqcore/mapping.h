// Polynomial mappings from a corrected frame (the target) to a picture (the source), fitted to
// control points. Points are (x, y), and in the picture that is (column, row). Errors are as in
// linear_model.h.
#pragma once
#include "lsqcore/linear_model.h"
#include "lsqcore/loss.h"

namespace lsqcore {

struct MappingOptions {
  int degree = 2;
  bool similarity = false;  // A shift, a rotation and a scale, in place of `degree`.
  // For a similarity, whether the target is mirrored. By default, whichever fits better.
  std::optional<bool> y_up;
  std::optional<MatrixView> weights;  // n x 1. Points of weight zero may hold anything.
  std::optional<Loss> loss;           // Least squares by default.
  std::uint64_t seed = 0;
  double first_centre = 0;  // The coordinate of the centre of pixel 0. GDAL's is 0.5.
};

// Plain data.
struct Mapping {
  LinearModel polynomial;  // Its responses are x and y in the source.
  double first_centre = 0;
  // Pairs (x, y) in the target, from which inversion starts. The first is amid the control points,
  // and the mapping's orientation there counts as the right one.
  std::vector<double> anchors;
};

struct MappingFit {
  Mapping mapping;
  std::vector<double> residuals;  // n x 2, row-major: the source less the mapped target.
  // The distance by which a fit to the other points misses each one. Infinite if they cannot fit.
  std::vector<double> loo_errors;
  std::vector<double> robust_weights;  // Zero for points of weight zero.
  std::vector<int> outliers;           // 0 or 1.
  bool converged = true;
  bool folds = false;  // Within the bounding box of the control points.
};

// Both are n x 2.
MappingFit fit_mapping(const MatrixView& source, const MatrixView& target,
                       const MappingOptions& options = {});

// These take n x 2 and write n x 2, column-major.
void to_source(const Mapping& mapping, const MatrixView& points, double* out);
// Throws, or gives NaN, for a point that nothing on this side of a fold maps to.
void to_target(const Mapping& mapping, const MatrixView& points, double* out,
               Missing unreachable = Missing::kThrow);

}  // namespace lsqcore
