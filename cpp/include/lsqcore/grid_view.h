// A matrix whose rows are the points of a grid, in row-major order. With zero strides, the
// coordinates of a grid need never be written out.
#pragma once
#include <utility>
#include <vector>

#include "lsqcore/views.h"

namespace lsqcore {

struct GridView {
  MatrixView line;             // The rows along the last axis.
  std::vector<Index> shape;    // The other axes. Empty for a plain matrix.
  std::vector<Index> strides;  // In bytes, one for each of those axes.

  GridView(const MatrixView& line = {}, std::vector<Index> shape = {},
           std::vector<Index> strides = {})
      : line(line), shape(std::move(shape)), strides(std::move(strides)) {}

  Index cols() const { return line.cols; }
  Index rows() const {
    Index count = line.rows;
    for (const Index length : shape) count *= length;
    return count;
  }
};

}  // namespace lsqcore
