#include "src/block_reader.h"

namespace lsqcore {

BlockReader::BlockReader(const WeightedRows& rows, Index capacity, Scaling scaling)
    : rows_(rows),
      weighted_(rows.weights.given()),
      exact_(scaling == Scaling::kExact),
      stride_(padded(capacity) + 8),
      scratch_(weighted_ ? 3 * stride_ : 0) {}

Index BlockReader::seek(Index row, Index count) {
  row_ = row;
  count_ = count;
  length_ = padded(count);
  if (!weighted_ || count == 0) return length_;

  const Weights& band = rows_.weights;
  double* weight = weights();
  kernels().load(part(band.view, row, count, 0, 1), weight, stride_);
  std::fill(weight + count, weight + length_, 0.0);
  kept_.clear();
  if (band.count < rows_.source.rows()) {
    kept_.resize(count);
    Index inside = 0;
    for (Index i = 0; i < count; ++i) {
      const bool counts = (weight[i] > band.above) & (weight[i] <= band.largest);
      weight[i] *= counts;
      kept_[inside] = i;
      inside += counts;
    }
    // Gathering the rows that count pays once they are the minority.
    const bool sparse = 2 * inside < count;
    kept_.resize(sparse ? inside : 0);
    if (sparse) {
      length_ = padded(inside);
      compact(weight);
    }
  }
  kernels().root_weights(weight, length_, std::ldexp(1.0, -band.exponent), factors(),
                         exact_ ? leftover() : nullptr);
  return length_;
}

void BlockReader::compact(double* column) const {
  double* out = column;
  for (const Index i : kept_) *out++ = column[i];
  std::fill(out, column + length_, 0.0);
}

Block BlockReader::read(Index col, Index cols, double* out) const {
  rows_.source.fill(row_, col, {out, count_, cols, stride_});
  for (double* column = out; column < out + cols * stride_; column += stride_) {
    if (kept_.empty()) {
      std::fill(column + count_, column + length_, 0.0);
    } else {
      compact(column);
    }
  }
  const Block block{out, length_, cols, stride_};
  if (weighted_) kernels().scale_rows(block, factors());
  return block;
}

}  // namespace lsqcore
