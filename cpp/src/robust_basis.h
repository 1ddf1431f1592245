// A basis for the bulk of the rows. One that spanned a wild x would lose the precision of the rest.
#pragma once
#include "lsqcore/linear_model.h"
#include "src/weights.h"

namespace lsqcore {

// Up to `most` rows of positive weight, from all over. `roots` is null if every row has weight.
Indices spread_rows(const double* roots, Index rows, Index count, Index most = 255);

// The variables less their medians over those rows. These throw BadValue.
Basis bulk_affine(const Points& x, bool intercept, const Indices& rows);

// Chebyshev polynomials on the range of those rows, but for values far from the median.
Basis bulk_polynomial(const Points& x, const Degrees& degrees, const Weights& weights,
                      const Indices& rows);

}  // namespace lsqcore
