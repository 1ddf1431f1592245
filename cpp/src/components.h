// The one component loop, for NIPALS, SIMPLS and principal components.
#pragma once
#include "src/latent_rows.h"

namespace lsqcore {

// One thread's memory for fitting one set of rows after another. Vectors over the variables span
// [1 | X | Y], and are zero outside X. Scores have unit length.
class Components {
 public:
  // `rounding` is as in LatentFrame, and also gives the width of a row.
  Components(Index p, const Vector& rounding, const LatentOptions& options);

  // Fits all but the `held` rows from `first_held` on.
  void fit(const Panel& rows, Index first_held = 0, Index held = 0);

  // For one row, by 0, 1, ..., options.components components: the responses, less their shift and
  // in the units of the row, and unless null the squared distance of its X from its reconstruction.
  void predict(const double* row, double* responses, double* x_errors);

  LatentModel model(const LatentFrame& data, Index samples) const;
  const Panel& scores() const { return scores_; }

 private:
  using Column = Eigen::Map<Vector>;

  void measure();
  void find_principal_axes();
  bool choose_direction(Index k);
  bool add_component(Index k);
  void renew_covariances();
  // Writes the sum of t[i] times row i. Unless `along` is null, t first becomes the rows times it.
  void sweep(const double* along, double* t, double* sum);
  void to_variables(double* sum) const;

  const Index width_, p_, q_;
  const Vector& rounding_;
  const LatentOptions& options_;

  Block rows_{};
  Index first_held_ = 0, held_ = 0, count_ = 0;
  Vector mean_, factors_, norms_, noise_;  // Norms and noise are of the scaled columns.
  Panel weights_, rotations_, loadings_, basis_, scores_;
  Panel residuals_, covariances_;  // Of Y, and X' times those.
  Panel work_, partial_sums_;
  Matrix y_loadings_, residual_norms_;
  Vector score_norms_, overlap_;
  double renewed_size_ = 0;
  bool is_backward_ = false;
};

}  // namespace lsqcore
