// Which rows a search for a start should look at, and how far it should trust each.
#pragma once
#include "src/linear_irls.h"

namespace lsqcore {

// Writes weights that are 1 for the half of the rows whose terms are least extreme, and fall
// steeply beyond. Rows that are left out get 0.
void damp_extreme_rows(const Design& design, const Response& response, double* damping);

// About `size` random rows. Where columns are discrete it adds rows by their leverage, so that even
// a rare level of a factor comes with enough rows to outvote its outliers. Needs a vector of
// scratch.
Indices choose_subsample(LinearIrls& whole, const Response& response, Index size,
                         std::uint64_t seed, double* scratch);

}  // namespace lsqcore
