// Ridge fits of each row of a block, on the entries that it has, to the columns of a basis. The
// normal equations of all the rows are two matrix products.
#pragma once
#include "src/samples.h"

namespace lsqcore {

constexpr Index pair_count(Index size) { return size * (size + 1) / 2; }

// Column r (r + 1) / 2 + c of `out`, for c <= r, becomes the product of columns r and c.
void multiply_pairs(const Block& columns, const Block& out);

// These take samples whose gaps are by entry.
Index rows_with_values(const Samples& samples);
// Throws if the columns fall into groups that no row joins, since nothing then relates them.
void require_linked_columns(const Samples& samples);

class GappyRows {
 public:
  // With `spares_whole_rows`, a row without gaps gets no ridge.
  GappyRows(const Panel& basis, Vector ridges, bool spares_whole_rows);

  Index spare_columns() const { return basis_.cols() + 1 + pair_count(basis_.cols() + 1); }

  // Leaves the scores at the start of block.spare, and the residuals in block.values.
  void fit(const SampleBlock& block) const;

 private:
  const Panel& basis_;
  const Vector ridges_;
  const bool spares_whole_rows_;
  const Matrix back_;
  Panel pairs_;  // Then a column of ones, which counts the entries.
};

}  // namespace lsqcore
