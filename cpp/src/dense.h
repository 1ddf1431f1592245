// Small dense storage and the helpers that every algorithm uses.
#pragma once
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/dispatch.h"
#include "runtime/pages.h"

namespace lsqcore {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Indices = std::vector<Index>;

// Floating-point operations that are worth handing to another thread: some 15 microseconds.
constexpr double kTaskWork = 4e5;

// Uninitialised doubles that start on a cache line.
class Buffer {
 public:
  explicit Buffer(Index size) : storage_(size > 0 ? new double[size + 7] : nullptr) {
    prefer_huge_pages(storage_.get(), size * 8);
  }
  double* data() const {
    return storage_.get() + (-reinterpret_cast<std::uintptr_t>(storage_.get()) % 64) / 8;
  }

 private:
  std::unique_ptr<double[]> storage_;
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

// The length that Block::rows must have to hold `rows` rows.
inline Index padded(Index rows) { return round_up(rows, kPacksPerStep * kernels().lanes); }

// How many pieces to cut `work` operations into: at least one, and at most `most`. An even number
// keeps two threads equally busy.
inline Index piece_count(double work, Index most) {
  const auto wanted = static_cast<Index>(std::min(work / kTaskWork, static_cast<double>(most)));
  return std::max<Index>(1, std::min(wanted + (wanted > 1), most) / 2 * 2);
}

// Where piece `piece` of `pieces` nearly equal ones starts.
constexpr Index piece_start(Index piece, Index pieces, Index size) {
  return piece * (size / pieces) + std::min(piece, size % pieces);
}

inline Indices first_indices(Index count) {
  Indices indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = i;
  return indices;
}

// Multiplies by 2^exponent, in steps where that power is itself out of range.
inline void scale_by_power_of_two(double* values, Index count, int exponent) {
  while (exponent != 0) {
    const int step = std::clamp(exponent, -1000, 1000);
    Eigen::Map<Vector>(values, count) *= std::ldexp(1.0, step);
    exponent -= step;
  }
}

inline double times_power_of_two(double value, int exponent) {
  return exponent == 0 ? value : std::ldexp(value, exponent);
}

// The norm of a vector whose sum of squares is `square`, even if that has underflowed.
inline double safe_norm(const double* values, Index count, double square) {
  if (square > kNegligibleSquare || count == 0) return std::sqrt(square);
  const Eigen::Map<const Vector> vector(values, count);
  const double largest = vector.cwiseAbs().maxCoeff();
  return largest == 0 ? 0 : largest * (vector / largest).norm();
}

// The norm of `count` entries that lie `stride` apart, whatever their range.
inline double row_norm(const double* values, Index count, Index stride) {
  double largest = 0, square = 0;
  for (Index k = 0; k < count; ++k) largest = std::max(largest, std::abs(values[k * stride]));
  if (largest == 0) largest = 1;
  for (Index k = 0; k < count; ++k)
    square += values[k * stride] / largest * (values[k * stride] / largest);
  return largest * std::sqrt(square);
}

inline bool is_finite(const Block& block) {
  for (Index k = 0; k < block.cols; ++k) {
    if (!kernels().extremes(block.data + k * block.stride, block.rows).finite) return false;
  }
  return true;
}

// A sum of squares that may itself be out of range while its root is not.
struct SquareSum {
  double scaled = 0;
  int exponent = 0;  // Of the root.

  static SquareSum of_root(double root) {
    int exponent = 0;
    const double mantissa = std::frexp(root, &exponent);
    return {mantissa * mantissa, exponent};
  }
  double value() const { return times_power_of_two(scaled, 2 * exponent); }
  double root() const { return times_power_of_two(std::sqrt(scaled), exponent); }
};
using SquareSums = std::vector<SquareSum>;

inline MatrixView view_of(const Matrix& matrix) {
  return column_major(matrix.data(), matrix.rows(), matrix.cols());
}

inline MatrixView transposed(MatrixView view) {
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
  return view;
}

inline MatrixView advanced(MatrixView view, Index bytes) {
  view.data = static_cast<const char*>(view.data) + bytes;
  return view;
}

inline MatrixView part(MatrixView view, Index row, Index rows, Index col, Index cols) {
  view.rows = rows;
  view.cols = cols;
  return advanced(view, row * view.row_stride + col * view.col_stride);
}

}  // namespace lsqcore
