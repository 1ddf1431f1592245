// Non-owning views of the caller's arrays.
#pragma once
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace lsqcore {

using Index = std::ptrdiff_t;

// How one number is stored. Every type is converted to double as it is read.
enum class Scalar : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kFloat32,
  kFloat64,
  kLongDouble,
};

// A read-only matrix. Strides count bytes and may be zero, negative or unaligned.
struct MatrixView {
  const void* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  Scalar scalar = Scalar::kFloat64;
  bool byte_swapped = false;
};

// The Scalar of a built-in arithmetic type.
template <class T>
constexpr Scalar scalar_of() {
  static_assert(std::is_arithmetic_v<T>, "lsqcore reads real numbers only");
  if constexpr (std::is_same_v<T, bool>) {
    return Scalar::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4   ? Scalar::kFloat32
           : sizeof(T) == 8 ? Scalar::kFloat64
                            : Scalar::kLongDouble;
  } else {
    static_assert(sizeof(T) <= 8, "lsqcore reads integers of up to 64 bits");
    const Scalar narrowest = std::is_signed_v<T> ? Scalar::kInt8 : Scalar::kUint8;
    const int doublings = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T)) / 2;
    return static_cast<Scalar>(static_cast<int>(narrowest) + doublings);
  }
}

// A view whose steps between rows and between columns count elements.
template <class T>
MatrixView strided(const T* data, Index rows, Index cols, Index row_step, Index col_step) {
  constexpr auto size = static_cast<Index>(sizeof(T));
  return {data, rows, cols, row_step * size, col_step * size, scalar_of<T>(), false};
}

template <class T>
MatrixView row_major(const T* data, Index rows, Index cols) {
  return strided(data, rows, cols, cols, 1);
}

template <class T>
MatrixView column_major(const T* data, Index rows, Index cols) {
  return strided(data, rows, cols, 1, rows);
}

// A vector, as a matrix of one column.
template <class T>
MatrixView column(const T* data, Index rows) {
  return column_major(data, rows, 1);
}

}  // namespace lsqcore
