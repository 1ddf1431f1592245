// Linear models and polynomials that resist outliers. Errors are as in linear_model.h.
//
// A row of weight w has 1 / w times the variance, so it is judged by its residual times sqrt(w).
// Scales and cutoffs are in those units.
#pragma once
#include <cstdint>

#include "lsqcore/linear_model.h"
#include "lsqcore/loss.h"

namespace lsqcore {

enum class RobustMethod {
  kMm,  // From an S-estimate, whose scale is then held. Resists outliers in x as well as y.
  kM,   // From least squares, with the scale median(|r|) / 0.6745 renewed at each step.
};

struct RobustOptions {
  Loss loss = Loss::kBiweight;
  RobustMethod method = RobustMethod::kMm;
  std::optional<double> tuning;  // The cutoff over the scale. By default, 95% efficient.
  std::optional<double> cutoff;  // A fixed one. Implies kM, and excludes `tuning`.
  int max_iterations = 500;
  double tolerance = 1e-8;  // On the change of each residual r, over scale + |r|.
  std::uint64_t seed = 0;
  bool omit_gaps = false;  // Whether NaN in y leaves the row out, for that response.
};

struct RobustOutputs : RowOutputs {
  double* weights = nullptr;  // From the loss alone. Zero for rows that were left out.
};

// Plain data. Each response is an independent fit. One that could not be fitted has no
// observations and gives NaN; if none could, the fit throws TooFewPoints.
struct RobustModel {
  Index responses = 0;
  std::vector<double> coefficients;  // As in LinearModel.

  // A row with no more weight than this is an outlier. It lies where a biweight of the same
  // efficiency would reject it: by default, 4.685 scales out.
  double outlier_weight = 0;

  // For each response.
  std::vector<double> scales;  // Zero if most rows fit exactly.
  std::vector<Index> observations, ranks;
  std::vector<int> iterations, converged;

  // The rest is for the functions below. The first part has a column for every response. A
  // response that needed its own basis or refinement has a later part to itself.
  std::vector<LinearModel> parts;
  std::vector<int> part_of;   // -1 if not fitted.
  std::vector<double> roots;  // As from covariance_root, but in the basis of each part.

  const Basis& basis() const { return parts.front().basis; }
};

// The tuning at which a loss is 95% efficient on Gaussian noise.
double default_tuning(Loss loss, RobustMethod method);

// Writes the weight of each of the finite residuals, a column.
void biweight(const MatrixView& residuals, double cutoff, double* weights);

RobustModel robust_fit(const Observations& data, bool intercept = true,
                       const RobustOptions& options = {}, const RobustOutputs& outputs = {});

RobustModel robust_polyfit(const Observations& data, const Degrees& degrees,
                           const RobustOptions& options = {}, const RobustOutputs& outputs = {});

// These write n x responses values, column-major: the predictions, and their variances over
// scale^2.
void predict(const RobustModel& model, const Points& x, double* out,
             Missing missing = Missing::kThrow);
void leverage(const RobustModel& model, const Points& x, double* out,
              Missing missing = Missing::kThrow);

// For each response in turn, a square L such that its coefficients have the covariance
// scale^2 L L'. That is Huber's formula for kM, and Croux, Dhaene and Hoorelbeke's sandwich for
// kMm.
std::vector<double> covariance_root(const RobustModel& model);

std::vector<double> standard_errors(const RobustModel& model);

}  // namespace lsqcore
