// Householder QR with column and row pivoting (Powell and Reid, 1969), for the small matrices whose
// rank is in doubt or whose rows differ wildly in size. The error in each row is small beside that
// row.
//
// Eigen's ColPivHouseholderQR has no row pivoting, squares its entries unscaled, and can neither
// stop at the rank nor be cancelled.
#pragma once
#include "src/dense.h"

namespace lsqcore {

class PivotedQr {
 public:
  // Works in place on `matrix`, whose first units.size() columns may become pivots. Each step takes
  // the column whose remaining norm over its unit is largest. It stops after `most_steps`, or once
  // that ratio is at most `tolerance`. Columns whose unit is zero are never taken.
  //
  // With `row_noise`, entries that fall below their row's level become zero after each step.
  // Otherwise the noise left in a large dependent row can outweigh the small rows and be taken as a
  // pivot.
  PivotedQr(Matrix& matrix, const Vector& units, Index most_steps, double tolerance,
            Vector row_noise = {});

  Index steps() const { return static_cast<Index>(reflections_.size()); }

  // Column k of the matrix is now what was column order()[k].
  const Indices& order() const { return order_; }

  // Multiplies each column by Q. Needs the reflection vectors, which lie below the diagonal.
  void apply_q(Matrix& columns) const;

  // Clears the reflection vectors, leaving Q' times the reordered matrix.
  void discard_q();

 private:
  struct Reflection {
    double tau;
    Index swap;  // The pivot row, counted from the diagonal.
  };

  void reflect(Index step, Index swap, Matrix& columns, Index first, double* squares) const;

  Matrix& matrix_;
  Indices order_;
  std::vector<Reflection> reflections_;
};

}  // namespace lsqcore
