// What a fitted model gives at each row. Values that are not finite come through as they fall.
#pragma once
#include "lsqcore/linear_model.h"
#include "src/row_pass.h"

namespace lsqcore {

// Residuals need `y`. Without it, returns whether every fitted value is finite.
bool evaluate(const LinearModel& model, const Points& x, const GridView* y,
              const RowOutputs& outputs);

// Returns whether every term was finite.
bool evaluate_leverage(const LinearModel& model, const Points& x, double* out);

// Writes the block's rows of A inv(R), in true units, to its first model.rank spare columns. With
// the roots of the weights they would be rows of Q.
void orthonormalise(const LinearModel& model, const BlockVisit& block);

}  // namespace lsqcore
