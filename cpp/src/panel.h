// Dense matrices as the kernels want them, and their products on all threads.
#pragma once
#include "src/dense.h"

namespace lsqcore {

// Column-major, aligned, and padded with rows of zeros.
class Panel {
 public:
  struct Uninitialised {};  // The caller then writes the padding too.

  Panel(Index rows, Index cols, Uninitialised)
      : rows_(rows), cols_(cols), stride_(padded(rows) + 8), storage_(stride_ * cols) {}
  Panel(Index rows = 0, Index cols = 0) : Panel(rows, cols, Uninitialised()) {
    std::fill_n(storage_.data(), stride_ * cols, 0.0);
  }
  template <class Values>
  explicit Panel(const Eigen::MatrixBase<Values>& values) : Panel(values.rows(), values.cols()) {
    matrix() = values;
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> matrix() const {
    return {storage_.data(), rows_, cols_, Eigen::OuterStride<>(stride_)};
  }
  MatrixView view() const { return strided(storage_.data(), rows_, cols_, 1, stride_); }
  Block block() const { return {storage_.data(), stride_ - 8, cols_, stride_}; }

 private:
  Index rows_, cols_, stride_;
  Buffer storage_;
};

inline Block columns_of(const Block& block, Index first, Index count) {
  return {block.data + first * block.stride, block.rows, count, block.stride};
}

// The first b.rows() columns of a, times b.
Panel product(const Block& a, Index rows, const Eigen::Ref<const Matrix>& b);
inline Panel product(const Panel& a, const Eigen::Ref<const Matrix>& b) {
  return product(a.block(), a.rows(), b);
}

// The transpose of a, times b.
Panel cross(const Block& a, const Block& b);

// Gram-Schmidt's result, by Householder factors. A column that depends on those before it is
// replaced by one that does not.
void orthonormalise(Panel& columns);

Panel random_panel(Index rows, Index cols, std::uint64_t seed);

}  // namespace lsqcore
