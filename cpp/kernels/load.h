// Converts a strided array of any scalar type to column-major doubles.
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

// Transposes square tiles in registers. The last tile of each direction overlaps the one before.
template <class T>
void load_contiguous_rows(const MatrixView& from, double* to, Index stride) {
  // The processor cannot foresee this order of access.
  const Index ahead = from.cols > 128 ? kLanes : 48;
  const char* data = static_cast<const char*>(from.data);
  const Index rows = from.rows, cols = from.cols, row_stride = from.row_stride;
  for (Index next_row = 0; next_row < rows; next_row += kLanes) {
    const Index i = lesser(next_row, rows - kLanes);
    for (Index next_col = 0; next_col < cols; next_col += kLanes) {
      const Index k = lesser(next_col, cols - kLanes);
      const char* corner = data + i * row_stride + k * Index{sizeof(T)};
      Pack tile[kLanes];
      LSQCORE_UNROLL
      for (int u = 0; u < kLanes; ++u) tile[u] = read_pack<T>(corner + u * row_stride);
      LSQCORE_UNROLL
      for (int u = 0; u < kLanes; ++u) prefetch(corner + (u + ahead) * row_stride);
      transpose(tile);
      LSQCORE_UNROLL
      for (int u = 0; u < kLanes; ++u) tile[u].store(to + (k + u) * stride + i);
    }
  }
}

template <class T>
void load_as(const MatrixView& from, double* to, Index stride) {
  constexpr Index kSize = sizeof(T);
  const Index rows = from.rows, row_stride = from.row_stride;
  const bool swapped = from.byte_swapped;
  if (!swapped && from.col_stride == kSize && rows >= kLanes && from.cols >= kLanes) {
    return load_contiguous_rows<T>(from, to, stride);
  }
  const auto size_of = [](Index step) { return step < 0 ? -step : step; };
  // Where the entries of a row lie together, a band of rows at a time reads memory in order.
  const bool by_rows = from.cols > 3 && size_of(row_stride) > size_of(from.col_stride);
  const Index band = by_rows ? 16 : rows;
  for (Index first = 0; first < rows; first += band) {
    const Index count = lesser(band, rows - first);
    for (Index k = 0; k < from.cols; ++k) {
      const char* in =
          static_cast<const char*>(from.data) + first * row_stride + k * from.col_stride;
      double* __restrict out = to + k * stride + first;
      if (swapped) {
        for (Index i = 0; i < count; ++i) out[i] = read_swapped<T>(in + i * row_stride);
      } else if (row_stride == kSize) {
        for (Index i = 0; i < count; ++i) out[i] = read<T>(in + i * kSize);
      } else {
        for (Index i = 0; i < count; ++i) out[i] = read<T>(in + i * row_stride);
      }
    }
  }
}

inline void load(const MatrixView& from, double* to, Index stride) {
  // In the order of Scalar.
  static constexpr decltype(&load_as<double>) kLoaders[] = {
      load_as<Truth>,         load_as<std::int8_t>,  load_as<std::int16_t>,  load_as<std::int32_t>,
      load_as<std::int64_t>,  load_as<std::uint8_t>, load_as<std::uint16_t>, load_as<std::uint32_t>,
      load_as<std::uint64_t>, load_as<Eigen::half>,  load_as<float>,         load_as<double>,
      load_as<long double>};
  kLoaders[static_cast<int>(from.scalar)](from, to, stride);
}

}  // namespace lsqcore::LSQCORE_ISA
