// Eigenvalues and eigenvectors of a symmetric matrix, in a quarter of the time of its SVD.
#pragma once
#include "src/orthogonal.h"

namespace lsqcore {

struct Eigensystem {
  Vector values;  // Falling.
  Orthogonal vectors;
};

// Both triangles must be there.
Eigensystem eigensystem(Panel a);

}  // namespace lsqcore
