#include "src/row_source.h"

namespace lsqcore {

void load_grid(const GridView& view, Index row, Index col, const Block& out, const double* shifts) {
  if (view.shape.empty())
    return kernels().load_shifted(part(view.line, row, out.rows, col, out.cols), shifts, out.data,
                                  out.stride);
  for (Index done = 0; done < out.rows;) {
    const Index start = (row + done) % view.line.rows,
                count = std::min(out.rows - done, view.line.rows - start);
    Index line = (row + done) / view.line.rows, bytes = 0;
    for (std::size_t axis = view.shape.size(); axis-- > 0; line /= view.shape[axis]) {
      bytes += line % view.shape[axis] * view.strides[axis];
    }
    kernels().load_shifted(part(advanced(view.line, bytes), start, count, col, out.cols), shifts,
                           out.data + done, out.stride);
    done += count;
  }
}

void locate(const MatrixView& view, std::vector<Span>& spans) {
  if (view.rows == 0 || view.cols == 0) return;
  const Index down = (view.rows - 1) * view.row_stride, across = (view.cols - 1) * view.col_stride;
  const char* top = static_cast<const char*>(view.data) + std::min<Index>(down, 0);
  const Index extent = std::abs(down) + std::abs(across) + 1;
  if (extent <= 32 * view.rows * view.cols) {
    spans.push_back({top + std::min<Index>(across, 0), extent});
  } else if (std::abs(view.row_stride) <= 32) {
    for (Index k = 0; k < view.cols; ++k) {
      spans.push_back({top + k * view.col_stride, std::abs(down) + 1});
    }
  }
}

Lookahead spread_over(Span* begin, Span* end, Index loops) {
  Index bytes = 0;
  for (const Span* span = begin; span != end; ++span) bytes += span->bytes;
  return {begin, end, ceil_div(bytes, std::max<Index>(loops - (end - begin), 1))};
}

void ArrayRows::fill(Index row, Index col, const Block& out, double*, double*) const {
  const Index from_left = std::clamp<Index>(left_.cols - col, 0, out.cols);
  if (from_left > 0)
    kernels().load(part(left_, row, out.rows, col, from_left), out.data, out.stride);
  if (from_left < out.cols) {
    kernels().load(part(right_, row, out.rows, col + from_left - left_.cols, out.cols - from_left),
                   out.data + from_left * out.stride, out.stride);
  }
}

void ArrayRows::locate(Index row, Index count, std::vector<Span>& spans) const {
  lsqcore::locate(part(left_, row, count, 0, left_.cols), spans);
  lsqcore::locate(part(right_, row, count, 0, right_.cols), spans);
}

}  // namespace lsqcore
