// Among the many solutions of a rank-deficient problem, the shortest in the caller's units.
#pragma once
#include "src/rank.h"
#include "src/residuals.h"

namespace lsqcore {

// W, of rank x (p - rank): with every column at unit length, dependent column j is the independent
// columns times W[:, j]. Entries that rounding at the level `noise` explains are exactly zero.
Matrix dependencies(const RankedFactor& ranked, double noise);

// Replaces solutions, in stored units and A's order, by the shortest that keep their fit. Returns
// whether the fitted values may have moved by more than rounding.
bool minimise_norm(const RankedFactor& ranked, const Matrix& dependencies, Coefficients& x);

}  // namespace lsqcore
