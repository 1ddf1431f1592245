// The gradient at a trial solution, from the original rows in double-double arithmetic.
#pragma once
#include "src/block_reader.h"

namespace lsqcore {

// Coefficients as high + low, one column for each response. With the exponents e of a factor they
// are in stored units: the true x(k, j) is this one times 2^(e[p + j] - e[k]).
struct Coefficients {
  Matrix high, low;

  explicit Coefficients(Matrix x)
      : high(std::move(x)), low(Matrix::Zero(high.rows(), high.cols())) {}
  void add(Index row, Index col, double change);
};

// The rows [A | B] and coefficients to try on them. A source that stops after A means B = 0.
struct Trial {
  const WeightedRows& rows;
  const std::vector<int>& exponents;
  const Coefficients& x;
  const Indices& responses;  // The columns of B and x to use.
};

// In stored units, with one column or entry for each of Trial::responses.
struct Gradient {
  Coefficients values;  // A' W r, where r = b - A x.
  Vector square_sums;   // r' W r.
};

Gradient gradient(const Trial& trial);

}  // namespace lsqcore
