#pragma once
#include "lsqcore/linear_model.h"
#include "src/weights.h"

namespace lsqcore {

// For checked observations of one response. Throws BadValue and TooFewPoints.
DegreeTable tabulate_degrees(const Observations& data, const Weights& weights,
                             const Degrees& degrees);

}  // namespace lsqcore
