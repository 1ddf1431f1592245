// Principal subspaces of a table whose rows are samples. Errors are as in linear_model.h.
#pragma once
#include "lsqcore/linear_model.h"

namespace lsqcore {

// Plain data. Deviations are standard deviations, with the divisor samples - 1, of the variables
// less `mean` and over `scale`.
struct Subspace {
  Index samples = 0;
  std::vector<double> mean, scale;
  std::vector<double> deviations;  // Of each variable.
  // axes x variables, row-major and orthonormal. The largest entry of each row is positive.
  std::vector<double> components;
  std::vector<double> axis_deviations;  // Falling.
  double residual_deviation = 0;        // The root of the variance that is off the axes.
  // From als: the ridge on each score of a sample with gaps. Empty if gaps are not allowed.
  std::vector<double> ridges;

  Index variables() const { return static_cast<Index>(mean.size()); }
  Index axes() const { return static_cast<Index>(axis_deviations.size()); }
};

// The values that stand for a missing entry.
struct Gaps {
  std::optional<double> nodata;
  bool nan = false;
};

struct PcaOptions {
  std::optional<Index> axes;  // By default the lesser of the variables and samples - 1.
  bool standardise = false;   // A constant variable keeps the scale 1.
  Gaps gaps;                  // A sample with any is left out.
};

Subspace pca(const GridView& x, const PcaOptions& options = {});

// Drops all but the first `axes`.
void keep_axes(Subspace& subspace, Index axes);

struct AlsOptions {
  bool centre = true;
  int max_iterations = 1000;
  double tolerance = 1e-8;  // On the estimated distance from the limit of the subspace.
  std::uint64_t seed = 0;
  std::optional<double> nodata;  // NaN is always a gap.
};

struct AlsFit {
  Subspace subspace;
  // After each half step: the sum of squared residuals, and with gaps the ridge penalty as well.
  std::vector<double> losses;
  bool converged = false;
};

AlsFit als(const GridView& x, Index axes, const AlsOptions& options = {});

// Writes the scores on the first `axes` axes, column-major, and unless null each sample's distance
// from its reconstruction, in scaled units. A sample with gaps gets NaN, unless the subspace has
// ridges: it is then fitted on its other entries.
void transform(const Subspace& subspace, const GridView& x, Index axes, const Gaps& gaps,
               double* scores, double* distances = nullptr);

// From the scores on the first few axes to samples x variables, column-major. NaN carries through.
void inverse_transform(const Subspace& subspace, const GridView& scores, double* out);

}  // namespace lsqcore
