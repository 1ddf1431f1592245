// Decides the rank of a factor, as if every column had unit length.
#pragma once
#include "src/factor.h"
#include "src/triangle.h"

namespace lsqcore {

// A factor whose first `rank` columns are independent and whose other pivot columns depend on them.
struct RankedFactor {
  Factor
      factor;  // Pivot column k of factor.r is column order[k] of A. Other fields keep A's order.
  Indices order;
  Index rank;
  Vector norms;        // Of the pivot columns of factor.r.
  Vector sensitivity;  // Row norms of the inverse of the column-scaled triangle.
  Spectrum<double> spectrum;

  Triangle<double> triangle() const { return leading_triangle(factor.r, rank); }
  double condition() const { return spectrum.norm * spectrum.inverse_norm; }
};

// A bound on the rounding error that factoring leaves in a column of unit length, and so the
// default rcond. It is NumPy's eps max(n, p) up to 1,024 rows. Past that it grows as sqrt(n), as
// the error does.
double rounding_level(Index rows, Index cols);

// Keeps as many columns as have an estimated condition below 1 / rcond, and at most `most_rank`.
// Costs O(p^2) when that is all of them, and pivots only otherwise. Rows of `r` past the rank are
// counted into the residual squares.
RankedFactor reveal_rank(Factor factor, double rcond, Index most_rank);

// The least-squares solution that gives dependent columns no coefficient, in stored units and A's
// order. `system` is [T | C] with a leading triangle of size `rank`, and `order` names its pivot
// columns.
Matrix basic_solution(const Matrix& system, const Indices& order, Index rank);

}  // namespace lsqcore
