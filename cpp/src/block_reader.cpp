#include "src/block_reader.h"

namespace lsqcore {

BlockReader::BlockReader(const WeightedRows& rows, Index capacity, Scaling scaling)
    : rows_(rows),
      weighted_(rows.weights.given()),
      exact_(scaling == Scaling::kExact),
      stride_(padded(capacity) + 8),
      scratch_(((weighted_ ? 3 : 0) + rows.source.scratch_columns()) * stride_) {}

Index BlockReader::seek(Index row, Index count) {
  row_ = row;
  count_ = inside_ = count;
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
    const bool sparse = 2 * inside < count || band.count < rows_.source.cols();
    inside_ = inside;
    kept_.resize(sparse ? inside : 0);
    if (sparse) {
      length_ = padded(inside);
      compact(weight);
    }
  }
  if (band.as_mask)
    std::transform(weight, weight + length_, weight, [](double w) { return w > 0; });
  kernels().root_weights(weight, length_, std::ldexp(1.0, -band.exponent), factors(),
                         exact_ ? leftover() : nullptr);
  return length_;
}

Lookahead BlockReader::look_ahead(Index row, Index count, Index loops) {
  constexpr Index kMostBytes = 1 << 19;  // More would push the current block out of cache.
  if (count <= 0 || count * rows_.source.cols() * 8 > kMostBytes) return {};
  spans_.clear();
  if (weighted_) locate(part(rows_.weights.view, row, count, 0, 1), spans_);
  rows_.source.locate(row, count, spans_);
  Lookahead lookahead = spread_over(spans_.data(), spans_.data() + spans_.size(), loops);
  return lookahead;
}

void BlockReader::compact(double* column) const {
  double* out = column;
  for (const Index i : kept_) *out++ = column[i];
  std::fill(out, column + length_, 0.0);
}

Block BlockReader::read(Index col, Index cols, Words out) const {
  double* low = rows_.source.has_low_words() ? out.low : nullptr;
  rows_.source.fill(row_, col, {out.high, count_, cols, stride_}, low, source_scratch());
  if (low != nullptr) {
    finish(low, cols);
  } else if (out.low != nullptr) {
    std::fill_n(out.low, cols * stride_, 0.0);
  }
  return finish(out.high, cols);
}

Block BlockReader::read_stored(Index col, Index cols, Words out, const int* exponents) const {
  const Block block = read(col, cols, out);
  for (Index k = 0; k < cols; ++k) {
    const int change = rows_.weights.exponent - exponents[col + k];
    scale_by_power_of_two(out.high + k * stride_, length_, change);
    if (out.low != nullptr) scale_by_power_of_two(out.low + k * stride_, length_, change);
  }
  return block;
}

// Pads and weighs the columns that the source has filled.
Block BlockReader::finish(double* out, Index cols) const {
  const bool is_ready = kept_.empty() && count_ == length_;
  for (double* column = out; !is_ready && column < out + cols * stride_; column += stride_) {
    if (kept_.empty()) {
      std::fill(column + count_, column + length_, 0.0);
    } else {
      compact(column);
    }
  }
  const Block block{out, length_, cols, stride_};
  if (weighted_) kernels().scale_rows(block, factors(), out, stride_);
  return block;
}

}  // namespace lsqcore
