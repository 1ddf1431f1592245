#include "src/model_rows.h"

namespace lsqcore {
namespace {

template <class Value>
Value* offset(Value* pointer, Index count) {
  return pointer != nullptr ? pointer + count : nullptr;
}

// load(shifts) fills `out`. It does the shifting too, unless the low words are wanted.
template <class Load>
void load_less(const double* shifts, const Block& out, double* low, Load load) {
  load(low == nullptr ? shifts : nullptr);
  if (low != nullptr && shifts != nullptr)
    kernels().shift_columns({out.data, padded(out.rows), out.cols, out.stride}, low, shifts);
}

}  // namespace

void load_points(const Points& points, Index row, Index first, const Block& out,
                 const double* shifts) {
  Index start = 0;
  for (const GridView& view : points) {
    const Index begin = std::max(first, start),
                end = std::min(first + out.cols, start + view.cols());
    if (begin < end) {
      load_grid(view, row, begin - start,
                {out.data + (begin - first) * out.stride, out.rows, end - begin, out.stride},
                offset(shifts, begin - first));
    }
    start += view.cols();
  }
}

Recurrence recurrence_at(const Basis& basis, Index offset, int degree) {
  // Chebyshev's recurrence has carries and one factor. Newton's has neither.
  const bool one_factor = degree > 1 && basis.carries[offset + 1] != 0;
  return {basis.centres.data() + offset, basis.scales.data() + offset,
          basis.carries.data() + offset, one_factor ? 1 : degree};
}

ModelRows::ModelRows(const Basis& basis, const Points& x, const GridView* y,
                     const double* response_shifts)
    : RowSource(x.front().rows(), basis.terms() + (y != nullptr ? y->cols() : 0)),
      basis_(basis),
      x_(x),
      terms_(basis.terms()),
      y_(y),
      response_shifts_(response_shifts) {}

// One variable, then the high and low words of every variable's polynomials.
Index ModelRows::scratch_columns() const {
  return basis_.powers.empty()
             ? 0
             : 1 + 2 * (static_cast<Index>(basis_.centres.size()) + basis_.variables);
}

void ModelRows::fill(Index row, Index col, const Block& out, double* low, double* scratch) const {
  const Block terms{out.data, out.rows, std::clamp<Index>(terms_ - col, 0, out.cols), out.stride};
  if (terms.cols > 0) {
    basis_.powers.empty() ? fill_shifted(row, col, terms, low)
                          : fill_polynomials(row, col, terms, low, scratch);
  }
  if (terms.cols == out.cols) return;
  const Index first = col + terms.cols - terms_, skip = terms.cols * out.stride;
  const Block responses{out.data + skip, out.rows, out.cols - terms.cols, out.stride};
  load_less(basis_.has_constant ? response_shifts_ + first : nullptr, responses, offset(low, skip),
            [&](const double* shifts) { load_grid(*y_, row, first, responses, shifts); });
}

void ModelRows::fill_shifted(Index row, Index col, Block out, double* low) const {
  if (!basis_.has_constant) return load_points(x_, row, col, out);
  if (col == 0) {
    std::fill_n(out.data, out.rows, 1.0);
    if (low != nullptr) std::fill_n(low, out.rows, 0.0);
    out = {out.data + out.stride, out.rows, out.cols - 1, out.stride};
    low = offset(low, out.stride);
    col = 1;
  }
  load_less(basis_.shifts.data() + (col - 1), out, low,
            [&](const double* shifts) { load_points(x_, row, col - 1, out, shifts); });
}

void ModelRows::fill_polynomials(Index row, Index col, const Block& out, double* low,
                                 double* scratch) const {
  const Index variables = basis_.variables, stride = out.stride, rows = padded(out.rows);
  const bool is_whole_curve = variables == 1 && out.cols == terms_;  // Then the table is the block.
  const Index table_size = (static_cast<Index>(basis_.centres.size()) + variables) * stride;
  const Words tables =
      is_whole_curve
          ? Words{out.data, low}
          : Words{scratch + stride, low != nullptr ? scratch + stride + table_size : nullptr};
  const auto table = [&](Index column) {
    return Words{tables.high + column * stride, offset(tables.low, column * stride)};
  };

  for (Index v = 0, start = 0; v < variables; start += basis_.degrees[v++]) {
    load_points(x_, row, v, {scratch, out.rows, 1, stride});
    std::fill(scratch + out.rows, scratch + rows, scratch[0]);
    const Words first = table(start + v);
    kernels().polynomials(scratch, recurrence_at(basis_, start, basis_.degrees[v]),
                          {first.high, rows, basis_.degrees[v] + 1, stride}, first.low);
  }
  for (Index k = 0; k < out.cols && !is_whole_curve; ++k) {
    const int* powers = &basis_.powers[(col + k) * variables];
    const Words column{out.data + k * stride, offset(low, k * stride)};
    Words product = table(0);  // Ones.
    bool started = false;
    for (Index v = 0, start = 0; v < variables; start += basis_.degrees[v++] + 1) {
      if (powers[v] == 0) continue;
      if (started) kernels().multiply(product, table(start + powers[v]), rows, column);
      product = started ? column : table(start + powers[v]);
      started = true;
    }
    if (product.high == column.high) continue;
    std::copy_n(product.high, out.rows, column.high);
    if (low != nullptr) std::copy_n(product.low, out.rows, column.low);
  }

  // A variable that no term uses still makes a gap: its NaN goes into the constant.
  for (Index v = 0; v < variables && col == 0; ++v) {
    if (basis_.degrees[v] > 0) continue;
    load_points(x_, row, v, {scratch, out.rows, 1, stride});
    for (Index i = 0; i < out.rows; ++i) out.data[i] += 0 * scratch[i];
  }
}

void ModelRows::locate(Index row, Index count, std::vector<Span>& spans) const {
  const auto add = [&](const GridView& view) {
    if (view.shape.empty()) lsqcore::locate(part(view.line, row, count, 0, view.cols()), spans);
  };
  for (const GridView& view : x_) add(view);
  if (y_ != nullptr) add(*y_);
}

}  // namespace lsqcore
