// The argument checks and error messages of nonlinear fits.
#pragma once
#include "src/curve_source.h"

namespace lsqcore {

void require_model(const CurveModel& model);
void require_curve_arguments(const CurveModel& model, const MatrixView& y,
                             const CurveOptions& options);

// These check what they read.
Box box_of(const std::vector<double>& lower, const std::vector<double>& upper, Index parameters);
Matrix starts_of(const CurveOptions& options, const Box& box);  // No columns if there are none.

// Throws why no curve has an answer, given the status of the first.
[[noreturn]] void explain_failure(CurveStatus status, const CurveOptions& options, Index free,
                                  Index observations);

}  // namespace lsqcore
