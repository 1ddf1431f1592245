// Iterative refinement: r and A' W r in double-double arithmetic from the original rows, then
// R' R d = A' W r. Each step multiplies the error by about (condition) eps, whatever the residual.
#pragma once
#include "src/rank.h"
#include "src/residuals.h"

namespace lsqcore {

// Refines the basic solutions whose estimated relative error, in any coefficient, exceeds 1e-13,
// and their residual squares. Each response is judged on its own.
void refine(const WeightedRows& rows, const RankedFactor& ranked, Coefficients& x,
            Vector& residual_squares);

}  // namespace lsqcore
