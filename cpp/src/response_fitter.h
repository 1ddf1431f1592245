// The robust fit of one response, from its values to its coefficients and their covariance.
#pragma once
#include "lsqcore/robust.h"
#include "src/linear_irls.h"
#include "src/model_fit.h"
#include "src/robust_covariance.h"

namespace lsqcore {

// What the responses of one call share.
struct RobustProblem {
  const Observations& data;
  const RobustOptions& options;
  const Weights& weights;

  // The roots of the weights over `unit`, which is about their median. Null without weights.
  const double* roots;
  double unit;
  const Indices& typical;

  // The least-squares route of the model: factor_affine or factor_polynomial.
  std::function<FactoredModel(const Observations&, const Weights&)> factor;
};

struct ResponseFit {
  IrlsOutcome outcome;  // Its scale is in the caller's units.
  Index observations, rank;
  Matrix root;  // Of the covariance, over the scale.

  // Either the coefficients of the shared basis for y less `shift`, or a model of its own.
  const Vector* coefficients;
  double shift;
  std::optional<LinearModel> own;
};

// One thread's memory for fitting one response after another.
class ResponseFitter {
 public:
  ResponseFitter(const RobustProblem& problem, const Design& design);

  // `y` is a padded copy of the response, and is overwritten. `weights` takes the robust ones, if
  // it is not null. Throws BadValue and TooFewPoints.
  ResponseFit fit(Index response, double* y, double* weights);

 private:
  Response prepare(double* y) const;
  IrlsOutcome estimate(LinearIrls& model, const Response& response);
  IrlsOutcome reweight(LinearIrls& model, ScaleRule rule, double tuning, double scale);
  LinearModel least_squares(Index response) const;
  void finish(ResponseFit& fit, const RobustSolution& solution, double* weights);

  const RobustProblem& problem_;
  const RobustOptions& options_;
  const bool is_mm_;
  const double tuning_;
  LinearIrls model_;
  Irls irls_;
  Buffer s_residuals_;
  Matrix plain_;  // A root of A'A, from the least-squares start.
  double cutoff_ = 0;
};

}  // namespace lsqcore
