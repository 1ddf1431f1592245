// Control points, and their weighted least-squares fit.
#pragma once
#include <array>

#include "src/local_map.h"

namespace lsqcore {

constexpr std::array<Index, 2> kAll{0, 1};  // Both columns, when indexing some rows.

struct ControlPoints {
  Matrix source, target;  // n x 2
  Vector weights;         // The largest is near 1.
  Indices counted;        // The points of positive weight.
  Point middle;           // A median target.

  int degree;
  // For a similarity 1, or -1 if it mirrors. Zero for a polynomial.
  int handedness;

  Index size() const { return weights.size(); }
  // How many points determine the mapping.
  Index needed() const { return handedness != 0 ? 2 : (degree + 1) * Index{degree + 2} / 2; }
  std::string model_name() const;
};

// With c = x + i y in the target, a similarity is a + b c or a + b conj(c). These are the terms of
// the source's x and y, in rows 2 i and 2 i + 1. The two constants are mixed so that neither is 0.
Matrix similarity_terms(const Matrix& target, const Point& middle, int handedness);

struct PointFit {
  LinearModel polynomial;
  Vector weights;
  Matrix residuals;
  Vector leverage;  // The variance of each fitted coordinate, over that of a point of weight 1.

  // The share of a point's leave-one-out error that remains in its residual. Zero if it is needed.
  double freedom(Index i) const;
  double distance(Index i) const { return std::hypot(residuals(i, 0), residuals(i, 1)); }
};

PointFit fit_points(const ControlPoints& points, const Vector& weights);

// The error in the source that the rounding of the coordinates explains.
double rounding_in_pixels(const ControlPoints& points, const PointFit& fit);

// The weights that a loss gives the points, as seen from a fit that nearly half the spare points
// cannot spoil.
struct PointWeights {
  Vector weights;
  bool converged;
};
PointWeights weigh_points(const ControlPoints& points, Loss loss, std::uint64_t seed);

}  // namespace lsqcore
