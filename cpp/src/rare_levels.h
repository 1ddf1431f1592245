// The S-estimate cannot choose between the rows of a rare level when no two of them are close, and
// may then follow a wild one. At the wider cutoff of the final fit the majority does win.
#pragma once
#include "src/linear_irls.h"

namespace lsqcore {

// Moves the coefficient of each column that is zero in all but a few rows to the median that those
// rows ask for, if the fit rejects that row and their biweight loss does not rise. No other row is
// affected.
void outvote_in_rare_levels(LinearIrls& model, double cutoff);

}  // namespace lsqcore
