// The S-estimate: the coefficients whose residuals have the least M-scale. It stands up to nearly
// half the rows being wrong, in x or in y.
#pragma once
#include "src/linear_irls.h"

namespace lsqcore {

// Leaves the model at the estimate.
IrlsOutcome fast_s(LinearIrls& model, Irls& irls, const Response& response, std::uint64_t seed,
                   double tolerance);

}  // namespace lsqcore
