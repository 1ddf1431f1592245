// Levenberg and Marquardt's method as a trust region, within bounds. Steps are measured by their
// effect on the fit, and so do not depend on units.
#pragma once
#include "src/step_model.h"

namespace lsqcore {

// In standard errors: a descent that can go no further counts as converged this close, and one that
// only compares starts needs to come no closer than this.
constexpr double kCloseEnough = 1e-3, kRoughTolerance = 0.01;

struct DescentPlan {
  int max_steps;
  double tolerance;  // On the distance to the minimum, in standard errors.
};

// What a fit to full accuracy asks of this source.
double full_tolerance(const CurveSource& source);

// One thread's memory for the method. It moves the source's free parameters.
class Descent {
 public:
  Descent(const CurveSource& source, const Box& box);

  CurvePass& pass() { return pass_; }

  // Forgets how far steps can be trusted. Call it before going to a new start or curve. The first
  // step may then change the parameters by about a tenth, times `boldness`.
  void restart(double boldness = 1);

  // The status is kConverged, kUnfinished, kStuck or kNotFinite. Unless `values` is null it gets
  // the values of the model at the answer, and one step ends the run without new slopes.
  CurveStatus run(const CurveData& data, Vector& parameters, const DescentPlan& plan,
                  double* values = nullptr);

  // One undamped step, which is exact if the free parameters are linear and stay within bounds.
  // Returns the residual norm that it expects, or infinity.
  double solve_linear(const CurveData& data, Vector& parameters);

  // All zero if they are not finite there, nor just beside.
  const Linearisation& slopes_near(const CurveData& data, Vector parameters);

  int steps() const { return steps_; }

  // Those of the last slopes, which after convergence lie within the tolerance of the answer.
  const Linearisation& linearisation() const { return here_; }

 private:
  bool begin(const CurveData& data, Vector& parameters);
  double examine(const Vector& parameters);
  void confine(const Vector& parameters, double approach);
  bool place_trial(const Vector& parameters);
  double try_step(const CurveData& data, double predicted, double noise, double* values);
  CurveStatus iterate(const CurveData& data, Vector& parameters, const DescentPlan& plan,
                      double* values);
  bool loses(const CurveData& data, const Vector& parameters, Index k, double direction);
  bool leave_flat_spot(const CurveData& data, Vector& parameters);
  CurveStatus resolve(const CurveData& data, Vector& parameters, const DescentPlan& plan,
                      CurveStatus status);
  CurveStatus settle_on_kink(const CurveData& data, Vector& parameters, const DescentPlan& plan);

  const Indices& free_;
  const Box& box_;
  const Index size_;
  CurvePass pass_;
  StepModel model_;
  Linearisation here_, there_;
  Vector trial_, taken_, weights_, metric_, least_, most_;
  double noise_ = 0;  // Of a function, if its differences have shown some.
  double radius_ = 0, boldness_ = 1;
  int steps_ = 0;
  Index pinned_ = -1;
};

}  // namespace lsqcore
