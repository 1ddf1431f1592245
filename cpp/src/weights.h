// Row weights, and the band of them that a pass takes in.
#pragma once
#include "src/dense.h"

namespace lsqcore {

// Thrown by passes over the data, which notice a bad value without knowing where it is.
struct BadValue {};

struct Weights {
  MatrixView view;  // One column. Null data means that every weight is 1.

  // Rows count only if above < weight <= largest. The other fields describe those rows.
  double above = 0;
  double largest = 1;
  double smallest = 1;
  Index count = 0;
  double effective_count = 0;  // The sum of the weights over the largest.

  // Passes multiply rows by sqrt(weight) 2^-exponent, which is at most 1 and so cannot overflow.
  int exponent = 0;

  bool as_mask = false;  // Rows that count all weigh 1.

  bool given() const { return view.data != nullptr; }
};

Weights unit_weights(Index rows);

// Takes the rows with above < weight <= most. Throws BadValue if any weight is negative or not
// finite. A view with null data gives unit weights.
Weights scan_weights(const MatrixView& view, Index rows, double above = 0, double most = HUGE_VAL);

}  // namespace lsqcore
