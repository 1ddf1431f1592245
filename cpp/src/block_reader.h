// One thread's way through a weighted row source.
#pragma once
#include "src/row_source.h"
#include "src/weights.h"

namespace lsqcore {

struct WeightedRows {
  const RowSource& source;
  Weights weights;
};

class BlockReader {
 public:
  enum class Scaling {
    kRoot,   // Rows are multiplied by the square roots of their weights.
    kExact,  // By a power of two near that root; leftover_weights() has the rest.
  };

  // `capacity` is the most rows that one block will have.
  BlockReader(const WeightedRows& rows, Index capacity, Scaling scaling);

  // The distance between columns. The extra cache line keeps them out of each other's cache sets.
  Index stride() const { return stride_; }

  // Moves to `count` rows from `row` on. Returns the padded length of a column, which is zero when
  // no row has a weight in the band.
  Index seek(Index row, Index count);

  // Reads columns of the current rows. Rows outside the band become zero, or are left out.
  Block read(Index col, Index cols, Words out) const;

  // The same in the stored units of a factor with these exponents.
  Block read_stored(Index col, Index cols, Words out, const int* exponents) const;

  // How many of the current rows are in the band. They come first if the band has fewer rows than
  // the source has columns.
  Index rows_in_band() const { return inside_; }

  // The memory of later rows, for a kernel to fetch in about `loops` loops over a column.
  Lookahead look_ahead(Index row, Index count, Index loops);

  const double* leftover_weights() const { return exact_ && weighted_ ? leftover() : nullptr; }

 private:
  double* weights() const { return scratch_.data(); }
  double* factors() const { return scratch_.data() + stride_; }
  double* leftover() const { return scratch_.data() + 2 * stride_; }
  double* source_scratch() const { return scratch_.data() + (weighted_ ? 3 * stride_ : 0); }
  Block finish(double* out, Index cols) const;
  void compact(double* column) const;

  const WeightedRows& rows_;
  const bool weighted_, exact_;
  const Index stride_;
  Buffer scratch_;
  Index row_ = 0, count_ = 0, length_ = 0, inside_ = 0;
  Indices kept_;  // Empty unless the block is being compacted.
  std::vector<Span> spans_;
};

}  // namespace lsqcore
