// Converts a strided array of any scalar type to column-major doubles, less a shift for each column
// unless `shifts` is null.
#pragma once
#include <cstring>

#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

// NumPy counts any non-zero byte as true, whereas a C++ bool must hold 0 or 1.
struct Truth {
  std::uint8_t byte;
  LSQCORE_INLINE explicit operator double() const { return byte != 0; }
};

template <class T>
LSQCORE_INLINE double read(const char* address) {
  T value;
  std::memcpy(static_cast<void*>(&value), address, sizeof(T));
  return static_cast<double>(value);
}

template <class T>
LSQCORE_INLINE double read_swapped(const char* address) {
  char bytes[sizeof(T)];
  LSQCORE_UNROLL
  for (std::size_t i = 0; i < sizeof(T); ++i) bytes[i] = address[sizeof(T) - 1 - i];
  return read<T>(bytes);
}

template <class T>
LSQCORE_INLINE Pack read_pack(const char* address) {
  double values[kLanes];
  for (int i = 0; i < kLanes; ++i) values[i] = read<T>(address + i * sizeof(T));
  return Pack::load(values);
}

template <class T, std::size_t... Lane>
LSQCORE_INLINE Pack gather(const char* address, Index step, std::index_sequence<Lane...>) {
  return Pack::of(Packet{read<T>(address + Index{Lane} * step)...});
}

// Transposes square tiles in registers, `Rows` rows at a time. The last tile of each direction
// overlaps the one before.
template <class T, int Rows>
void load_contiguous_rows(const MatrixView& from, const double* shifts, double* to, Index stride) {
  constexpr Index kTileBytes = Rows * kLanes * sizeof(T);
  const char* data = static_cast<const char*>(from.data);
  const Index rows = from.rows, cols = from.cols, row_stride = from.row_stride;
  // The processor cannot foresee this order of access, so later rows are fetched from left to
  // right.
  const Index ahead = (cols > 128 ? Rows : 48) * row_stride;
  const bool is_dense =
      cols <= 128 && row_stride > 0 && row_stride <= (cols + kLanes) * Index{sizeof(T)};
  for (Index next_row = 0; next_row < rows; next_row += Rows) {
    const Index i = lesser(next_row, rows - Rows);
    const char* later = data + i * row_stride + ahead;
    for (Index next_col = 0; next_col < cols; next_col += kLanes, later += kTileBytes) {
      const Index k = lesser(next_col, cols - kLanes);
      const char* corner = data + i * row_stride + k * Index{sizeof(T)};
      const Pack shift = shifts != nullptr ? Pack::load(shifts + k) : 0.0;
      if (is_dense) {
        LSQCORE_UNROLL
        for (Index byte = 0; byte < kTileBytes; byte += 64) prefetch(later + byte);
      } else {
        LSQCORE_UNROLL
        for (int u = 0; u < Rows; ++u) prefetch(corner + ahead + u * row_stride);
      }
      LSQCORE_UNROLL
      for (int top = 0; top < Rows; top += kLanes) {
        Pack tile[kLanes];
        LSQCORE_UNROLL
        for (int u = 0; u < kLanes; ++u)
          tile[u] = read_pack<T>(corner + (top + u) * row_stride) - shift;
        transpose(tile);
        LSQCORE_UNROLL
        for (int u = 0; u < kLanes; ++u) tile[u].store(to + (k + u) * stride + i + top);
      }
    }
  }
}

template <class T>
void load_as(const MatrixView& from, const double* shifts, double* to, Index stride) {
  constexpr Index kSize = sizeof(T);
  const Index rows = from.rows, row_stride = from.row_stride;
  const bool swapped = from.byte_swapped;
  if (!swapped && from.col_stride == kSize && rows >= kLanes && from.cols >= kLanes) {
    // Eight rows fill a cache line of each column.
    return rows >= 8 ? load_contiguous_rows<T, 8>(from, shifts, to, stride)
                     : load_contiguous_rows<T, kLanes>(from, shifts, to, stride);
  }
  const auto size_of = [](Index step) { return step < 0 ? -step : step; };
  // Where the entries of a row lie together, a band of rows at a time reads memory in order.
  const bool by_rows = from.cols > 3 && size_of(row_stride) > size_of(from.col_stride);
  const Index band = by_rows ? 16 : rows;
  // Of the next band, to fetch with each column.
  const Index lines = by_rows && row_stride > 0 && row_stride <= 32 * from.cols
                          ? (row_stride - 1) / (4 * from.cols) + 1
                          : 0;
  for (Index first = 0; first < rows; first += band) {
    const char* next_band = static_cast<const char*>(from.data) + (first + band) * row_stride;
    const Index count = lesser(band, rows - first);
    for (Index k = 0; k < from.cols; ++k) {
      const char* in =
          static_cast<const char*>(from.data) + first * row_stride + k * from.col_stride;
      double* __restrict out = to + k * stride + first;
      const double shift = shifts != nullptr ? shifts[k] : 0;
      for (Index line = 0; line < lines; ++line) prefetch(next_band + (k * lines + line) * 64);
      if (swapped) {
        for (Index i = 0; i < count; ++i) out[i] = read_swapped<T>(in + i * row_stride) - shift;
      } else if (row_stride == kSize) {
        for (Index i = 0; i < count; ++i) out[i] = read<T>(in + i * kSize) - shift;
      } else {
        Index i = 0;
        for (; i + kLanes <= count; i += kLanes)
          (gather<T>(in + i * row_stride, row_stride, std::make_index_sequence<kLanes>()) - shift)
              .store(out + i);
        for (; i < count; ++i) out[i] = read<T>(in + i * row_stride) - shift;
      }
    }
  }
}

inline void load_shifted(const MatrixView& from, const double* shifts, double* to, Index stride) {
  // In the order of Scalar.
  static constexpr decltype(&load_as<double>) kLoaders[] = {
      load_as<Truth>,         load_as<std::int8_t>,  load_as<std::int16_t>,  load_as<std::int32_t>,
      load_as<std::int64_t>,  load_as<std::uint8_t>, load_as<std::uint16_t>, load_as<std::uint32_t>,
      load_as<std::uint64_t>, load_as<Eigen::half>,  load_as<float>,         load_as<double>,
      load_as<long double>};
  kLoaders[static_cast<int>(from.scalar)](from, shifts, to, stride);
}

inline void load(const MatrixView& from, double* to, Index stride) {
  load_shifted(from, nullptr, to, stride);
}

}  // namespace lsqcore::LSQCORE_ISA
