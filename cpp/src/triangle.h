// Substitution with any number of right-hand sides.
#pragma once
#include "src/dense.h"

namespace lsqcore {

inline Triangle<double> leading_triangle(const Matrix& matrix, Index size) {
  return {matrix.data(), size, matrix.rows()};
}

// Replace the first r.size rows of `columns` by inv(R) or inv(R') times them.
void solve_triangle(const Triangle<double>& r, Matrix& columns);
void solve_transposed_triangle(const Triangle<double>& r, Matrix& columns);

// With its columns scaled to unit length. It takes O(size^2).
double estimate_condition(const Triangle<double>& r);

Matrix invert_triangle(const Triangle<double>& r);

}  // namespace lsqcore
