// What a robust model gives at each row, and the errors of its coefficients.
#pragma once
#include "lsqcore/robust.h"

namespace lsqcore {

// As for a LinearModel.
bool evaluate(const RobustModel& model, const Points& x, const GridView* y,
              const RowOutputs& outputs);

}  // namespace lsqcore
