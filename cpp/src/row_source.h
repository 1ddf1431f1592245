// Where the rows of a problem come from. Algorithms ask for one block at a time, so the whole
// matrix never has to exist.
#pragma once
#include "lsqcore/grid_view.h"
#include "src/dense.h"

namespace lsqcore {

// A source has no state: many threads fill blocks from it at once.
class RowSource {
 public:
  RowSource(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  virtual ~RowSource() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  // Writes the out.rows x out.cols entries that start at (row, col). Columns have room for padding,
  // and `scratch` for scratch_columns() of them. `low` is null, or takes the low words if the
  // source has any.
  virtual void fill(Index row, Index col, const Block& out, double* low, double* scratch) const = 0;

  // Whether entries are computed, and so have more digits than a double holds.
  virtual bool has_low_words() const { return false; }
  virtual Index scratch_columns() const { return 0; }

  // Adds the memory that filling these rows will read.
  virtual void locate(Index /*row*/, Index /*count*/, std::vector<Span>& /*spans*/) const {}

 private:
  Index rows_, cols_;
};

// Loads the out.rows x out.cols entries that start at (row, col), less any `shifts`, one for each
// column of `out`.
void load_grid(const GridView& view, Index row, Index col, const Block& out,
               const double* shifts = nullptr);

inline GridView column_of(GridView view, Index col) {
  view.line = part(view.line, 0, view.line.rows, col, 1);
  return view;
}

// Adds the memory of a view, unless it is too scattered to fetch ahead.
void locate(const MatrixView& view, std::vector<Span>& spans);

// Spreads the spans over so many loops, of which each span can waste most of one.
Lookahead spread_over(Span* begin, Span* end, Index loops);

// Two arrays side by side, [left | right].
class ArrayRows final : public RowSource {
 public:
  explicit ArrayRows(const MatrixView& left, const MatrixView& right = {})
      : RowSource(left.rows, left.cols + right.cols), left_(left), right_(right) {}

  void fill(Index row, Index col, const Block& out, double* low, double* scratch) const override;
  void locate(Index row, Index count, std::vector<Span>& spans) const override;

 private:
  MatrixView left_, right_;
};

}  // namespace lsqcore
