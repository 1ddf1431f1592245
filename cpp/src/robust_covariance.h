// The covariance of robust coefficients. Each function returns L, square, with the covariance L L'.
// Dependent columns get rows of zeros.
#pragma once
#include "src/irls.h"
#include "src/weighted_factor.h"

namespace lsqcore {

struct RobustResiduals {
  Loss loss;
  double cutoff;
  Sample residuals;
};

struct RobustSolution : RobustResiduals {
  const Design& design;
  WeightedFactor& factor;            // Of that design, to work with.
  const IndependentTriangle& final;  // Under weights close to the final ones.
};

// What stands for the standard deviation of the noise in Huber's formula.
double huber_sigma(const RobustResiduals& at, Index rank);

// Huber's (1981) formula, as in R's rlm: a corrected variance of psi times inv(A'A). `plain` is a
// root of A'A.
Matrix huber_covariance(const RobustSolution& solution, const Matrix& plain);

// The sandwich of Croux, Dhaene and Hoorelbeke (2004), as in R's lmrob. It allows for uneven and
// skewed noise, and for the scale having come from the S-estimate. Needs a vector of scratch.
Matrix sandwich_covariance(const RobustSolution& solution, const double* s_residuals, double scale,
                           double* scratch);

}  // namespace lsqcore
