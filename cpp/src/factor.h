// The triangular factor of a matrix that arrives in blocks of rows.
#pragma once
#include "src/block_reader.h"

namespace lsqcore {

// For a matrix [A | B] whose first `pivots` columns are A, holds [R | C] where A = Q R and C = Q'
// B, and what is left of each column of B. Q is never formed.
//
// Fewer rows than pivots are simply kept, with Q = I. Such a factor is short, and not triangular.
//
// Column k is stored divided by 2^exponents[k], which keeps its norm within about 2^-200 to 2^200
// so that no square overflows or underflows. Every field is in these stored units.
struct Factor {
  Index pivots;
  Matrix r;
  std::vector<int> exponents;
  Vector square_norms;      // Of each whole column.
  Vector residual_squares;  // One for each column of B.

  // The diagonal of R over the column norms, for the first block of rows alone. Kept only when
  // there are many blocks.
  Vector first_sines;

  // The factor of `rows` rows of zeros, where rows <= pivots.
  Factor(Index rows, Index pivots, Index cols, int exponent);

  bool is_short() const { return r.rows() < pivots; }

  Index cols() const { return r.cols(); }
  Index responses() const { return cols() - pivots; }

  // Brings new rows of the columns from `first` on into stored units, and rescales any stored
  // column that they outgrow. Their true values are group[:, k] 2^incoming[k]. Throws BadValue on
  // NaN or infinity.
  void admit(const Block& group, Index first, const int* incoming);

  // Makes this the factor of its own rows and the other's.
  void merge(const Factor& other);
};

// A low guess at the loops over a column that folding one block takes.
constexpr Index fold_loops(Index pivots, Index cols) {
  return pivots + 2 + pivots * (2 * cols - pivots) / 16;
}

// Reads the rows once, on all threads. Throws BadValue if one with weight holds NaN or infinity.
Factor factorize(const WeightedRows& rows, Index pivots);

}  // namespace lsqcore
