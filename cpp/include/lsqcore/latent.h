// Regression on a few scores of X: partial least squares, or principal components. Errors are as in
// linear_model.h.
#pragma once
#include "lsqcore/linear_model.h"

namespace lsqcore {

enum class LatentMethod { kNipals, kSimpls, kPrincipal };

struct LatentOptions {
  LatentMethod method = LatentMethod::kNipals;
  Index components = 2;  // A fit stops sooner at the rank,
  double share = 2;      // or once it explains this share of the variance of X.
  bool scale_x = false, scale_y = false;
};

// Plain data. It holds the models of every smaller number of components too. Matrices are
// column-major, with a column for each component, and refer to the centred and scaled data.
struct LatentModel {
  Index samples = 0;
  std::vector<double> x_mean, x_scale, y_mean, y_scale;  // A constant column has the scale 1.
  std::vector<double> x_norms, y_norms;                  // Of each column.
  std::vector<double> weights;                           // Of unit length.
  std::vector<double> rotations;                         // The scores are X times these.
  std::vector<double> x_loadings, y_loadings;            // The scores times these give the fit.
  std::vector<double> score_norms;
  std::vector<double> residual_norms;  // Of each response, after each component.

  Index variables() const { return static_cast<Index>(x_mean.size()); }
  Index responses() const { return static_cast<Index>(y_mean.size()); }
  Index components() const { return static_cast<Index>(score_norms.size()); }
};

// Unless null, `scores` takes those of the rows, column-major.
LatentModel latent_fit(const MatrixView& x, const MatrixView& y, const LatentOptions& options = {},
                       std::vector<double>* scores = nullptr);

// Drops all but the first `count`, which may be 0.
void keep_components(LatentModel& model, Index count);

// These use the first `count` components, and write column-major.

// variables x responses, in the caller's units.
std::vector<double> slopes(const LatentModel& model, Index count);
void predict(const LatentModel& model, const MatrixView& x, Index count, double* out,
             Missing missing = Missing::kThrow);
// Unless null, `distances` takes how far each scaled row is from its reconstruction.
void transform(const LatentModel& model, const MatrixView& x, Index count, double* scores,
               double* distances = nullptr, Missing missing = Missing::kThrow);

struct CrossValidation {
  // rows x (components + 1) x responses, row-major: by the model without the row's fold. A fold
  // that stops at its rank repeats its last model.
  std::vector<double> predictions;
  std::vector<double> x_errors;  // rows x (components + 1), if asked for: squared distances.
  LatentModel model;             // Of all the rows.
};

// `folds` numbers the fold of each row from 0. A row with -1 is never held out, and gets NaN.
CrossValidation cross_validate(const MatrixView& x, const MatrixView& y,
                               const std::vector<Index>& folds, const LatentOptions& options = {},
                               bool with_x_errors = false);

}  // namespace lsqcore
