// Speeds up a fixed-point iteration x += f(x) that has begun to settle.
#pragma once
#include "src/dense.h"

namespace lsqcore {

// Broyden's method (1965): learns from successive steps the matrix H for which H f(x) leads
// straight to the fixed point. The plain iteration is H = I.
class Broyden {
 public:
  void restart() { steps_ = 0; }

  // Replaces f by the step to take, and returns at least 1: how many times shorter that step is.
  double improve(Vector& f);

 private:
  void learn(const Vector& f);

  Matrix h_;
  Vector last_f_, last_step_, miss_;
  int steps_ = 0;
};

}  // namespace lsqcore
