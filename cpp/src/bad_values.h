// Finds the value behind a BadValue, for the error message.
#pragma once
#include <string>

#include "src/dense.h"

namespace lsqcore {

// Each throws std::invalid_argument at the first offending entry. `place` follows the row and
// column in the message, as in " of problem [2]".
void require_valid_weights(const MatrixView& weights, const std::string& place);
void require_finite(const char* name, const MatrixView& values, const MatrixView& weights,
                    const std::string& place);

// A number as error messages show it.
std::string to_text(double value);

}  // namespace lsqcore
