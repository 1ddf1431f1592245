// Factors a design again and again under changing weights. Everything is in the design's units.
#pragma once
#include "src/design.h"

namespace lsqcore {

// The triangle of the independent columns of sqrt(W) A, which are the first `rank` of `order`.
struct IndependentTriangle {
  Matrix r;
  Indices order;
  Index rank = 0;

  Triangle<double> triangle() const { return leading_triangle(r, rank); }
};

// One thread's memory for that. A small design in cache goes straight to the kernel, with no
// allocation. Extreme magnitudes and doubtful ranks take the general route.
class WeightedFactor {
 public:
  explicit WeightedFactor(const Design& design);

  // Factors, and writes the weighted least-squares solution for y. Dependent columns get zero.
  void solve(const double* weights, const double* y, Vector& x);

  // Of the last solve.
  const IndependentTriangle& last() const { return last_; }
  double condition() const;

  // In place, between one entry for each column of A and one for each column of the triangle.
  void solve_transposed(Vector& values);
  void solve(Vector& values);

  // Some F for which F'F = A' W A. It leaves the last solve alone.
  Matrix root_of_gram(const double* weights);

 private:
  bool fold(const double* weights, const double* y, Matrix& r);

  const Design& design_;
  const Index cols_, stride_;
  const bool is_small_;
  Buffer scratch_;
  IndependentTriangle last_;
};

}  // namespace lsqcore
