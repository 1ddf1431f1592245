// The covariance of a nonlinear fit, and which of its parameters the data cannot separate.
#pragma once
#include "src/descent.h"

namespace lsqcore {

// Writes the root and the flags of CurveFit for one curve, and returns the rank. Rows and columns
// of parameters that are not free stay as they are.
Index invert_slopes(const Linearisation& at, const CurveSource& source, Index parameters,
                    StepModel& scratch, double* root, int* inseparable);

}  // namespace lsqcore
