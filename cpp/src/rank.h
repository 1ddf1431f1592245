// Decides the rank of a factor, as if every column had unit length.
#pragma once
#include "src/factor.h"
#include "src/triangle.h"

namespace lsqcore {

struct RankRule {
  double rcond;

  // Column 0 is a model's constant. It is always independent, and the least norm leaves it free.
  bool has_constant = false;

  // Needs the constant. For each column, how much of an entry is the data's own rounding error. A
  // column that comes as close as that to the others is dependent, however small it is after a
  // shift.
  std::vector<double> rounding = {};

  // The units for PivotedQr that make it take the constant first.
  Vector pivot_units(Vector norms) const {
    if (has_constant) norms[0] *= 0x1p-100;
    return norms;
  }
};

// A factor whose first `rank` columns are independent and whose other pivot columns depend on them.
struct RankedFactor {
  Factor
      factor;  // Pivot column k of factor.r is column order[k] of A. Other fields keep A's order.
  Indices order;
  Index rank;
  Vector norms;        // Of the pivot columns of factor.r.
  Vector sensitivity;  // Row norms of the inverse of the column-scaled triangle.
  Spectrum<double> spectrum;
  bool has_constant = false;
  Vector rounding = {};  // RankRule::rounding over the norm, in A's order. May be empty.

  double rounding_at(Index k) const { return rounding.size() > 0 ? rounding[order[k]] : 0; }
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
RankedFactor reveal_rank(Factor factor, const RankRule& rule, Index most_rank);

// The least-squares solution that gives dependent columns no coefficient, in stored units and A's
// order. `system` is [T | C] with a leading triangle of size `rank`, and `order` names its pivot
// columns.
Matrix basic_solution(const Matrix& system, const Indices& order, Index rank);

}  // namespace lsqcore
