// Linear least squares: the x that minimises sum_i weights[i] (b - A x)[i]^2, and among several
// such x the shortest.
//
// Bad arguments throw std::invalid_argument, and a solution beyond the range of double throws
// std::range_error. Rows of weight zero are ignored, whatever they hold.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "lsqcore/views.h"

namespace lsqcore {

struct LstsqOptions {
  std::optional<MatrixView> weights;  // n x 1, finite and not negative.

  // With every column of A at unit length, directions weaker than rcond times the strongest count
  // as absent. In [0, 1). The default is the level of rounding error.
  std::optional<double> rcond;
};

struct LstsqResult {
  std::vector<double> x;    // p x q, row-major.
  std::vector<double> rss;  // The weighted residual sum of squares of each column of b.
  std::int64_t rank = 0;
  double cond = 1;  // An estimate for the column-scaled A. Infinite if rank < min(n, p).
};

// `a` is n x p and `b` is n x q.
LstsqResult lstsq(const MatrixView& a, const MatrixView& b, const LstsqOptions& options = {});

// Matrices of one shape, laid out over the axes of a stack.
struct StackView {
  MatrixView first;
  std::vector<Index>
      strides;  // In bytes, one for each axis. Zero repeats a matrix along that axis.
};

struct LstsqStack {
  std::vector<Index> shape;  // Empty for a single problem.
  StackView a, b;
  std::optional<StackView> weights;
  std::optional<double> rcond;
};

// The caller's memory for the fields of LstsqResult, problem after problem in row-major order.
struct LstsqOutput {
  double* x;
  double* rss;
  std::int64_t* rank;
  double* cond;
};

// Solves independent problems on all threads.
void lstsq(const LstsqStack& stack, const LstsqOutput& output);

}  // namespace lsqcore
