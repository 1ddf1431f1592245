// Checks on arguments. Each throws std::invalid_argument at the first fault.
#pragma once
#include <string>

#include "lsqcore/grid_view.h"
#include "src/dense.h"

namespace lsqcore {

void require_positive(const char* name, double value);

// A view must be readable, and have this many rows.
void require_view(const char* name, const GridView& view, Index rows);
void require_weights_view(const MatrixView& weights, Index rows);

// The rest read the data, so they run only to explain a BadValue. `place` follows the row and
// column in the message, as in " of problem [2]".
void require_valid_weights(const MatrixView& weights, const std::string& place);

struct ValueRule {
  MatrixView weights;  // Rows of weight zero are exempt.
  std::string place;
  const char* if_nan;  // The way out. Null allows NaN.
  const char* if_infinite;
};

void require_finite(const std::string& name, const GridView& values, const ValueRule& rule);

// A number as error messages show it.
std::string to_text(double value);

}  // namespace lsqcore
