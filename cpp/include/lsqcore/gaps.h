// Finds the rows to leave out of a fit, which a weight of zero then does.
#pragma once
#include "lsqcore/grid_view.h"

namespace lsqcore {

constexpr std::uint8_t kHasNumber = 1, kHasNan = 2, kHasInfinity = 4;

// Writes, for each row, the sum of those that apply.
void classify_rows(const GridView& values, std::uint8_t* kinds);

}  // namespace lsqcore
