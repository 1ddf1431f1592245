// The local fits of one curve, plain and robust, and the ranking of their answers.
#pragma once
#include "src/descent.h"
#include "src/irls.h"

namespace lsqcore {

struct Candidate {
  Vector parameters;
  CurveStatus status = CurveStatus::kNotFinite;
  double size = HUGE_VAL;  // The residual norm, or under a robust loss the scale.
  double loss = HUGE_VAL;  // From CurveFitter::rank, comparable within one call.
  int iterations = 0;
  enum Origin { kFresh, kFollower, kFormerBest } origin = kFresh;  // In a search.

  bool has_answer() const { return status < CurveStatus::kTooFewPoints; }
};

// One thread's memory for fitting curves on the rows of one source.
class CurveFitter final : private IrlsModel {
 public:
  CurveFitter(const CurveSource& source, const Box& box, const CurveOptions& options);

  // `y` and `roots` are padded, and must stay in place. Rows that are left out have a root of zero.
  void load(const double* y, const double* roots, Index count);
  const CurveData& data() const { return data_; }
  Descent& descent() { return descent_; }

  // Quick and rough, to compare starts.
  Candidate least_squares(const Vector& start, int max_steps);
  Candidate resist(const Vector& start);  // Towards an S-estimate.
  void measure(Candidate& candidate);     // Sets its size to the robust scale.

  // To full accuracy, under the chosen loss.
  Candidate finish(const Vector& start);

  // Sorts by the chosen loss. A robust one is taken at the least scale that any of them has.
  void rank(std::vector<Candidate>& candidates);

  // Returns the slopes at an answer of `finish`. For a robust one, they are under its weights, and
  // what follows is renewed too.
  const Linearisation& settle(const Candidate& answer);
  Sample residuals() const override { return {residuals_.data(), rows_, data_.count}; }
  const double* weights() const { return irls_.weights(); }
  double cutoff_at(double scale) const;

 private:
  double rounding() const override { return rounding_; }
  double refit(const double* weights, double scale) override;

  Candidate descend(const Vector& start, const DescentPlan& plan, double boldness);
  Candidate finish_plainly(const Vector& start);
  void move_to(const Vector& parameters);
  double renew_residuals(double scale);
  void renew_rounding();
  void take_weights(const double* weights);
  Candidate reweight(const Vector& start, IrlsPlan plan, double scale);
  double robust_loss(double cutoff) const;

  const CurveOptions& options_;
  const Index rows_;  // Padded.
  Descent descent_;
  CurveData data_{}, weighted_{};
  Vector slopes_at_;  // Where the last plain fit ended.

  // For robust fits. Rows that are left out are NaN in the target and the residuals.
  Irls irls_;
  Buffer target_, values_, residuals_, roots_, nearer_y_;
  Vector parameters_;
  DescentPlan step_plan_{};
  CurveStatus step_status_{};
  double largest_ = 0, rounding_ = 0;
};

}  // namespace lsqcore
