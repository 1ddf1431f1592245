// Among the many solutions of a rank-deficient problem, the shortest in the caller's units.
#pragma once
#include "src/rank.h"

namespace lsqcore {

// W, of rank x (p - rank): with every column at unit length, dependent column j is the independent
// columns times W[:, j]. Entries that rounding at the level `noise` explains are exactly zero.
Matrix dependencies(const RankedFactor& ranked, double noise);

// Replaces solutions, in stored units and A's order, by the shortest with the same fitted values.
void shorten(const RankedFactor& ranked, const Matrix& dependencies, Matrix& x);

}  // namespace lsqcore
