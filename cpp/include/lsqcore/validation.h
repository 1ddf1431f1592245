// Checks for models that were read from elsewhere. Each throws std::invalid_argument unless the
// sizes and indices in the model agree, so that using it stays within its memory.
#pragma once
#include "lsqcore/accumulator.h"
#include "lsqcore/mapping.h"
#include "lsqcore/robust.h"

namespace lsqcore {

void require_valid(const LinearModel& model);
void require_valid(const RobustModel& model);
void require_valid(const Mapping& mapping);
void require_valid(const Subspace& subspace);
void require_valid(const LatentModel& model);
void require_valid(const Accumulator& accumulator);

}  // namespace lsqcore
