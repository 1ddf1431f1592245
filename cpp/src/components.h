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

  // Fits all but the `held` rows from `first_held` on. Principal axes come faster from `x`, the
  // caller's own values in those rows, where there is such a table.
  void fit(const Panel& rows, Index first_held = 0, Index held = 0, const MatrixView* x = nullptr);

  // For one row, by 0, 1, ..., options.components components: the responses, less their shift and
  // in the units of the row, and unless null the squared distance of its X from its reconstruction.
  void predict(const double* row, double* responses, double* x_errors);

  LatentModel model(const LatentFrame& data, Index samples) const;
  const Panel& scores() const { return scores_; }

 private:
  using Column = Eigen::Map<Vector>;

  void measure();
  Panel plain_table() const;
  void find_principal_axes(const MatrixView* x);
  void project_on_axes();
  bool choose_direction(Index k);
  bool add_component(Index k);
  void renew_covariances();
  // Calls add(rows, number of the first, sum) on the rows that are not held out, on all threads.
  template <class Add>
  void sum_over_groups(double* sum, Add add);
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
