// Passes that compute something for every row of a source.
#pragma once
#include <functional>

#include "src/block_reader.h"

namespace lsqcore {

// One block of the leading columns, in stored units, and room to work.
class BlockVisit {
 public:
  Index piece;  // Pieces are cut by shape, and each is visited in order by one thread.
  Index row, count;
  Block a;
  const double* a_low;  // Null unless exact and the source has low words.
  mutable Lookahead lookahead;

  double* spare(Index column) const { return spare_ + column * a.stride; }

  // Reads a later column of the source.
  void read(Index col, Words out) const { reader_->read_stored(col, 1, out, exponents_); }

 private:
  friend class RowPass;
  double* spare_;
  const BlockReader* reader_;
  const int* exponents_;
};

class RowPass {
 public:
  RowPass(const RowSource& source, Index cols, const int* exponents, bool exact,
          Index spare_columns, double work_per_row);

  Index pieces() const { return pieces_; }

  // Calls `visit` from many threads.
  void run(const std::function<void(const BlockVisit&)>& visit) const;

 private:
  const RowSource& source_;
  const Index cols_;
  const int* exponents_;
  const bool exact_;
  const Index spare_columns_;
  Index block_rows_, blocks_, pieces_;
};

}  // namespace lsqcore
