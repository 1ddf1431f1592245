// The triangular factor of a matrix that arrives in blocks of rows.
#pragma once
#include "src/block_reader.h"

namespace lsqcore {

// For a matrix [A | B] whose first `pivots` columns are A, holds [R | C] where A = Q R and C = Q'
// B, and what is left of each column of B. Q is never formed.
//
// Column k is stored divided by 2^exponents[k], which keeps its norm within about 2^-200 to 2^200
// so that no square overflows or underflows. Every field is in these stored units.
struct Factor {
  Index pivots;
  Matrix r;
  std::vector<int> exponents;
  Vector square_norms;      // Of each whole column.
  Vector residual_squares;  // One for each column of B.

  // The factor of no rows.
  Factor(Index pivots, Index cols, int exponent);

  Index cols() const { return r.cols(); }
  Index responses() const { return cols() - pivots; }

  // Brings new rows of the columns from `first` on into stored units, and rescales any stored
  // column that they outgrow. Their true values are group[:, k] 2^incoming[k]. Throws BadValue on
  // NaN or infinity.
  void admit(const Block& group, Index first, const int* incoming);

  // Makes this the factor of its own rows and the other's.
  void merge(const Factor& other);
};

// The Lookahead::pace that spreads `bytes` in so many spans over the folding of one block. It rests
// on a low guess at the loops that the kernel runs, and each span can waste most of one.
inline Index lookahead_pace(Index bytes, Index spans, Index pivots, Index cols) {
  const Index loops = pivots + 2 + pivots * (2 * cols - pivots) / 16;
  return ceil_div(bytes, std::max<Index>(loops - spans, 1));
}

// Reads the rows once, on all threads. Throws BadValue if one with weight holds NaN or infinity.
Factor factorize(const WeightedRows& rows, Index pivots);

// A "factor" with Q = I, for a source with fewer rows than pivots. Its `r` is not triangular.
Factor load_whole(const RowSource& source, Index pivots);

}  // namespace lsqcore
