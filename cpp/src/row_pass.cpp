#include "src/row_pass.h"

#include "runtime/pool.h"

namespace lsqcore {

RowPass::RowPass(const RowSource& source, Index cols, const int* exponents, bool exact,
                 Index spare_columns, double work_per_row)
    : source_(source),
      cols_(cols),
      exponents_(exponents),
      exact_(exact),
      spare_columns_(spare_columns) {
  // Aims at the first-level cache, but a shorter block than this costs more in calls than it saves.
  const Index rows = std::clamp<Index>(3072 / (cols + spare_columns + 1), 192, 512) / 32 * 32;
  block_rows_ = padded(std::clamp<Index>(source.rows(), 1, rows));
  blocks_ = ceil_div(source.rows(), block_rows_);
  pieces_ =
      piece_count(work_per_row * static_cast<double>(source.rows()), std::min<Index>(blocks_, 64));
}

void RowPass::run(const std::function<void(const BlockVisit&)>& visit) const {
  const WeightedRows rows{source_, unit_weights(source_.rows())};
  const bool has_low = exact_ && source_.has_low_words();
  parallel(pieces_, [&](Tasks& tasks) {
    BlockReader reader(rows, block_rows_, BlockReader::Scaling::kExact);
    const Index size = reader.stride() * cols_;
    const Buffer scratch(reader.stride() * spare_columns_ + (has_low ? 2 : 1) * size);
    const Words a{scratch.data(), has_low ? scratch.data() + size : nullptr};
    BlockVisit block;
    block.a_low = a.low;
    block.spare_ = scratch.data() + (has_low ? 2 : 1) * size;
    block.reader_ = &reader;
    block.exponents_ = exponents_;
    while (const auto piece = tasks.next()) {
      block.piece = *piece;
      const Index end = piece_start(*piece + 1, pieces_, blocks_);
      for (Index number = piece_start(*piece, pieces_, blocks_); number < end; ++number) {
        block.row = number * block_rows_;
        block.count = std::min(block_rows_, source_.rows() - block.row);
        reader.seek(block.row, block.count);
        block.a = reader.read_stored(0, cols_, a, exponents_);
        const Index next = block.row + block_rows_;
        block.lookahead =
            reader.look_ahead(next, std::min(block_rows_, source_.rows() - next), block_rows_ / 32);
        visit(block);
        if (number % 8 == 7 || cols_ > 256) checkpoint();
      }
    }
  });
}

}  // namespace lsqcore
