#include "src/local_map.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// Scaling each column first keeps the products in range.
double orientation_of(const Eigen::Matrix2d& jacobian) {
  const Point a = jacobian.col(0) / jacobian.col(0).cwiseAbs().sum(),
              b = jacobian.col(1) / jacobian.col(1).cwiseAbs().sum();
  return a[0] * b[1] - a[1] * b[0];
}

bool folds_within(LocalMap& map, const Point& centre, const Point& half, const Box& source,
                  int depth) {
  map.expand(centre, half);
  if (!map.range(Point::Ones()).touches(source)) return false;
  const bool is_upright = map.is_upright();
  if (!is_upright && source.holds({map.value(), map.value()})) return true;

  // The determinant cannot move further than this from its value at the centre.
  const Eigen::Matrix2d j = map.jacobian(), size = j.cwiseAbs(),
                        most = size + map.jacobian_slack(Point::Ones());
  const auto permanent = [](const Eigen::Matrix2d& m) {
    return m(0, 0) * m(1, 1) + m(0, 1) * m(1, 0);
  };
  const double determinant = std::abs(j(0, 0) * j(1, 1) - j(0, 1) * j(1, 0));
  if (depth == 8 || (is_upright && determinant > permanent(most) - permanent(size))) return false;
  checkpoint();
  for (const Point& side : {Point(-1, -1), Point(1, -1), Point(-1, 1), Point(1, 1)}) {
    if (folds_within(map, centre + side * half / 2, half / 2, source, depth + 1)) return true;
  }
  return false;
}

}  // namespace

Box picture_box(const Mapping& mapping, Index height, Index width) {
  const Point corner = Point::Constant(mapping.first_centre - 0.5);
  return {corner, corner + Point(static_cast<double>(width), static_cast<double>(height))};
}

LocalMap::LocalMap(const Mapping& mapping)
    : basis_(mapping.polynomial.basis),
      degree_(basis_.degrees[0]),
      global_(2 * (degree_ + 1) * (degree_ + 1), 0.0),
      local_(global_),
      tables_(global_),
      partial_(global_) {
  const LinearModel& model = mapping.polynomial;
  const Index terms = basis_.terms();
  for (int axis = 0; axis < 2; ++axis) {
    for (Index k = 0; k < terms; ++k) {
      global_[place(axis, basis_.powers[2 * k], basis_.powers[2 * k + 1])] = times_power_of_two(
          model.high[axis * terms + k], model.exponents[terms + axis] - model.exponents[k]);
    }
    global_[place(axis, 0, 0)] += model.response_shifts[axis];
  }
  linearise({mapping.anchors[0], mapping.anchors[1]});
  orientation_ = orientation_of(jacobian()) < 0 ? -1 : 1;
}

// The basis's recurrence, run on polynomials in s or t, gives tables_(variable, k, power).
void LocalMap::expand(const Point& centre, const Point& half, int order) {
  for (int v = 0; v < 2; ++v) {
    tables_[place(v, 0, 0)] = 1;
    for (int k = 0, step = v * degree_; k < degree_; ++k, ++step) {
      const double level = (centre[v] - basis_.centres[step]) * basis_.scales[step],
                   slope = half[v] * basis_.scales[step];
      const double* q = &tables_[place(v, k, 0)];
      for (int i = 0; i <= std::min(k + 1, order); ++i) {
        tables_[place(v, k + 1, i)] = level * q[i] + (i > 0 ? slope * q[i - 1] : 0) -
                                      (k > 0 ? basis_.carries[step] * q[i - degree_ - 1] : 0);
      }
    }
  }
  for (int axis = 0; axis < 2; ++axis) {
    for (int j = 0; j <= order; ++j) {
      for (int a = 0; a + j <= degree_; ++a) {
        double sum = 0;
        for (int b = degree_ - a; b >= j; --b)
          sum += global_[place(axis, a, b)] * tables_[place(1, b, j)];
        partial_[a] = sum;
      }
      for (int i = 0; i + j <= order; ++i) {
        double sum = 0;
        for (int a = degree_ - j; a >= i; --a) sum += partial_[a] * tables_[place(0, a, i)];
        at(axis, i, j) = sum;
      }
    }
  }
}

Eigen::Matrix2d LocalMap::jacobian() const {
  return (Eigen::Matrix2d() << at(0, 1, 0), at(0, 0, 1), at(1, 1, 0), at(1, 0, 1)).finished();
}

Box LocalMap::range(const Point& reach) const {
  Point radius = Point::Zero();
  double of_s = 1;
  for (int i = 0; i <= degree_; ++i, of_s *= reach[0]) {
    double power = of_s;
    for (int j = 0; i + j <= degree_; ++j, power *= reach[1]) {
      if (i + j > 0 && power > 0) radius += power * Point(at(0, i, j), at(1, i, j)).abs();
    }
  }
  return {value() - radius, value() + radius};
}

Eigen::Matrix2d LocalMap::jacobian_slack(const Point& reach) const {
  Eigen::Matrix2d slack = Eigen::Matrix2d::Zero();
  double of_s = 1;
  for (int i = 0; i <= degree_; ++i, of_s *= reach[0]) {
    double power = of_s;
    for (int j = 0; i + j <= degree_; ++j, power *= reach[1]) {
      if (i + j < 2) continue;
      slack += power * Eigen::Vector2d(at(0, i, j), at(1, i, j)).cwiseAbs() *
               Eigen::RowVector2d(i / reach[0], j / reach[1]);
    }
  }
  return slack;
}

bool LocalMap::is_upright() const { return orientation_of(jacobian()) * orientation_ > 0; }

bool folds_within(LocalMap& map, const Box& target, const Box& source) {
  return folds_within(map, target.least / 2 + target.most / 2, target.most / 2 - target.least / 2,
                      source, 0);
}

}  // namespace lsqcore
