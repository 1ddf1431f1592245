// Where the rows of a problem come from. Algorithms ask for one block at a time, so the whole
// matrix never has to exist.
#pragma once
#include "src/dense.h"

namespace lsqcore {

// A source has no state: many threads fill blocks from it at once.
class RowSource {
 public:
  RowSource(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  virtual ~RowSource() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  // Writes the out.rows x out.cols entries that start at (row, col). `out` is not padded.
  virtual void fill(Index row, Index col, const Block& out) const = 0;

  // Adds the memory that filling these rows will read.
  virtual void locate(Index /*row*/, Index /*count*/, std::vector<Span>& /*spans*/) const {}

 private:
  Index rows_, cols_;
};

// Adds the memory of a view, unless it is too scattered to fetch ahead.
void locate(const MatrixView& view, std::vector<Span>& spans);

// Two arrays side by side, [left | right].
class ArrayRows final : public RowSource {
 public:
  explicit ArrayRows(const MatrixView& left, const MatrixView& right = {})
      : RowSource(left.rows, left.cols + right.cols), left_(left), right_(right) {}

  void fill(Index row, Index col, const Block& out) const override;
  void locate(Index row, Index count, std::vector<Span>& spans) const override;

 private:
  MatrixView left_, right_;
};

}  // namespace lsqcore
