// One least-squares problem given as arrays, and its minimum-norm solution.
#pragma once
#include <optional>

#include "src/dense.h"

namespace lsqcore {

struct Problem {
  MatrixView a, b, weights;  // Without weights, weights.data is null.
  std::optional<double> rcond;
};

struct Answer {
  Matrix x;
  SquareSums rss;
  Index rank;
  double condition;  // Of the independent columns or rows.
};

// Both throw BadValue. The first needs a.rows >= a.cols, and the second a.rows < a.cols.
Answer solve_tall(const Problem& problem);
Answer solve_wide(const Problem& problem);

}  // namespace lsqcore
