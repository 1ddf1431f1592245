// The linear model of one nonlinear step, |c - R z|, where [R | c] is a Linearisation's triangle.
// So z counts each parameter's own effect on the fit, as a share of the residual norm.
#pragma once
#include "src/curve_pass.h"

namespace lsqcore {

class StepModel {
 public:
  explicit StepModel(Index size);

  void reset(const Linearisation& at);

  // The cosine between each column and the residuals. The loss falls along it.
  const Vector& gradient() const { return gradient_; }

  // Keeps z[j] at zero until the next reset.
  void hold(Index j) { roles_[j] = kHeld; }
  bool is_held(Index j) const { return roles_[j] == kHeld; }

  // Finds the Gauss-Newton step, with dependent columns left alone. Returns the share of the
  // residual norm that lies in the span of the columns.
  double solve_undamped();

  // Turns that step into the best one with |metric z| at most about `radius`.
  void shorten(const Vector& metric, double radius);

  // Bends the step at each limit that it meets, and solves for the other parameters again.
  void confine(const Vector& metric, const Vector& least, const Vector& most);

  const Vector& step() const { return step_; }

  // 1 - |c - R z|^2
  double predicted_gain(const Vector& z) const;

  // After solve_undamped. The triangle has the identity's rows and columns for those left alone.
  bool is_dependent(Index j) const { return roles_[j] == kDependent; }
  const Matrix& triangle() const { return *solved_; }

 private:
  enum Role : char { kFree, kHeld, kDependent };

  bool is_fixed(Index j) const { return roles_[j] == kHeld || (is_dependent(j) && damping_ == 0); }
  void factor(const Vector* metric);
  void substitute();

  const Index size_;
  const Linearisation* at_ = nullptr;
  const Matrix* solved_ = nullptr;
  double damping_ = 0;
  std::vector<Role> roles_;
  Vector gradient_, step_, work_;
  Matrix factor_;
  Buffer block_, panels_;
};

}  // namespace lsqcore
