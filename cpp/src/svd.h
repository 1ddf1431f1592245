// Singular values and right singular vectors. Eigen's own would run on the baseline instruction set
// and one thread, and would cost more than the pass over the data.
#pragma once
#include "src/panel.h"

namespace lsqcore {

struct Svd {
  Vector values;  // All of them, falling.
  Panel vectors;  // The first `wanted`.
};

// For a finite matrix with at least as many rows as columns.
Svd right_svd(Panel a, Index wanted);

}  // namespace lsqcore
