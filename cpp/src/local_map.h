// A mapping as plain powers of s and t, where the target point is (x + s half_x, y + t half_y).
// Near one point those are well conditioned whatever the mapping's own basis.
#pragma once
#include "lsqcore/mapping.h"
#include "src/dense.h"

namespace lsqcore {

using Point = Eigen::Array2d;

struct Box {
  Point least, most;

  bool touches(const Box& other) const {
    return (most >= other.least).all() && (least <= other.most).all();
  }
  bool holds(const Box& other) const {
    return (least <= other.least).all() && (most >= other.most).all();
  }
};

// The area of a picture's pixels, in the source coordinates of a mapping.
Box picture_box(const Mapping& mapping, Index height, Index width);

// One thread's memory for expanding a mapping about one point after another.
class LocalMap {
 public:
  explicit LocalMap(const Mapping& mapping);

  int degree() const { return degree_; }

  void expand(const Point& centre, const Point& half) { expand(centre, half, degree_); }
  // Only value() and jacobian() are valid after this, the latter in target units.
  void linearise(const Point& centre) { expand(centre, Point::Ones(), 1); }

  // The coefficient of s^i t^j in source coordinate `axis`.
  double& at(int axis, int i, int j) { return local_[place(axis, i, j)]; }
  double at(int axis, int i, int j) const { return local_[place(axis, i, j)]; }
  const double* coefficients() const { return local_.data(); }

  Point value() const { return {at(0, 0, 0), at(1, 0, 0)}; }
  Eigen::Matrix2d jacobian() const;

  // Bounds for |s| <= reach[0] and |t| <= reach[1]: on the values, and on how far each entry of the
  // Jacobian strays.
  Box range(const Point& reach) const;
  Eigen::Matrix2d jacobian_slack(const Point& reach) const;

  // Whether the mapping, where it was expanded, has the orientation that it has at its first
  // anchor.
  bool is_upright() const;
  bool mirrors() const { return orientation_ < 0; }

 private:
  int place(int axis, int i, int j) const { return (axis * (degree_ + 1) + i) * (degree_ + 1) + j; }
  void expand(const Point& centre, const Point& half, int order);

  const Basis& basis_;
  const int degree_;
  std::vector<double> global_, local_, tables_, partial_;
  double orientation_ = 1;
};

// Whether some point of `target` lands in `source` the wrong way round. It resolves 1/256 of a
// side.
bool folds_within(LocalMap& map, const Box& target, const Box& source);

}  // namespace lsqcore
