// Iteratively reweighted least squares, for any model that can refit itself under weights.
#pragma once
#include "src/broyden.h"
#include "src/robust_scale.h"

namespace lsqcore {

// Calls that change a model's parameters renew its residuals, and return how far those moved: the
// largest change of an r, over scale + |r|.

// Cheaper steps than a refit. J is the derivative of the fitted values, and R the triangle of
// sqrt(W) J from the last refit.
class GradientSteps {
 public:
  // Writes inv(R') J' W r / unit.
  virtual void gradient(const double* weights, double unit, Vector& out) = 0;

  // Adds unit inv(R) step to the parameters.
  virtual double move(const Vector& step, double unit, double scale) = 0;

 protected:
  ~GradientSteps() = default;
};

// A model at its current parameters.
class IrlsModel {
 public:
  virtual Sample residuals() const = 0;

  // The rounding error of a typical residual. Positive.
  virtual double rounding() const = 0;

  virtual double refit(const double* weights, double scale) = 0;

  virtual GradientSteps* shortcuts() { return nullptr; }

 protected:
  ~IrlsModel() = default;
};

enum class ScaleRule { kFixed, kMedian, kMScale };

struct IrlsPlan {
  Loss loss;
  double tuning;  // The cutoff over the scale.
  ScaleRule rule;
  int max_iterations;
  double tolerance;
  Index parameters = 0;             // For the M-scale.
  Index least_kept = 1;             // Fewer rows with weight end the iteration.
  const double* damping = nullptr;  // Multiplies the weights.
};

struct IrlsOutcome {
  enum Status { kConverged, kExact, kUnfinished, kRejectsTooMany } status;
  double scale;
  int iterations;
  Index kept;
};

// median(|r|) / 0.6745, or zero if that is rounding error.
double median_scale(const IrlsModel& model, double guess);

// A row with no more weight lies where a biweight of the same efficiency would reject it.
double outlier_weight(Loss loss);

// Kernels::weigh, on all threads.
Index weigh(Loss loss, const Sample& residuals, double cutoff, double* weights,
            double* slopes = nullptr);

// One thread's memory for the iteration.
class Irls {
 public:
  explicit Irls(Index rows) : weights_(rows) {}

  // Iterates from the model's parameters. `scale` is the fixed one, or else a guess or zero.
  IrlsOutcome run(IrlsModel& model, const IrlsPlan& plan, double scale);

  // Those of the last step.
  double* weights() const { return weights_.data(); }

 private:
  Buffer weights_;
  Broyden broyden_;
  Vector step_;
};

}  // namespace lsqcore
