// A fitted mapping, forwards and backwards.
#include <atomic>

#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/local_map.h"
#include "src/model_values.h"

namespace lsqcore {
namespace {

constexpr int kMostSteps = 60;
constexpr int kAnchorsTried = 3;

void require_pairs(const MatrixView& points) {
  require_view("points", points, points.rows);
  if (points.cols != 2) throw std::invalid_argument("points must have two columns, x and y");
}

void require_finite_pairs(const MatrixView& points) {
  require_finite("points", points, {{}, "", "leave that point out", "leave that point out"});
}

// The mapping to first order at a target point.
struct Tangent {
  Point target, source;
  Eigen::Matrix2d jacobian;

  // By Cramer's rule on columns of unit size.
  Point step_to(const Point& goal) const {
    const Point units = jacobian.cwiseAbs().colwise().sum().cwiseInverse(), gap = goal - source;
    const Point a = jacobian.col(0) * units[0], b = jacobian.col(1) * units[1];
    return Point(gap[0] * b[1] - gap[1] * b[0], a[0] * gap[1] - a[1] * gap[0]) /
           (a[0] * b[1] - a[1] * b[0]) * units;
  }
  double miss(const Point& goal) const { return (goal - source).abs().maxCoeff(); }
};

class Inverter {
 public:
  explicit Inverter(const Mapping& mapping) : map_(mapping) {
    for (std::size_t k = 0; k < mapping.anchors.size(); k += 2) {
      const Tangent anchor = tangent({mapping.anchors[k], mapping.anchors[k + 1]});
      extent_ = std::max(extent_, anchor.source.abs().maxCoeff());
      if (k == 0 || map_.is_upright()) anchors_.push_back(anchor);
    }
    nearest_ = anchors_;
  }

  // NaN if it fails.
  Point invert(const Point& goal) {
    Point target = descend(anchors_.front(), goal);
    if (target.allFinite()) return target;
    const auto last = nearest_.begin() + std::min<std::size_t>(kAnchorsTried, nearest_.size());
    std::partial_sort_copy(anchors_.begin(), anchors_.end(), nearest_.begin(), last,
                           [&](auto& a, auto& b) { return a.miss(goal) < b.miss(goal); });
    for (auto anchor = nearest_.begin(); anchor != last && !target.allFinite(); ++anchor)
      target = descend(*anchor, goal);
    return target;
  }

 private:
  Tangent tangent(const Point& target) {
    map_.linearise(target);
    return {target, map_.value(), map_.jacobian()};
  }

  // Newton's method. A step is shortened until it comes closer and stays this side of any fold.
  Point descend(Tangent at, const Point& goal) {
    double length = 1;
    for (int step = 0; step < kMostSteps; ++step) {
      const double size = extent_ + goal.abs().maxCoeff(), miss = at.miss(goal),
                   rounding = (at.jacobian.cwiseAbs() * at.target.abs().matrix()).maxCoeff();
      const Point full = at.step_to(goal);
      // One more step squares an error this small.
      if (miss <= 1e-10 * size + 4 * kEpsilon * rounding) return at.target + full;
      const Tangent next = tangent(at.target + length * full);
      const bool is_better = next.miss(goal) < miss && map_.is_upright();
      if (is_better) at = next;
      length = is_better ? std::min(1.0, 2 * length) : length / 4;
    }
    return Point::Constant(NAN);
  }

  LocalMap map_;
  std::vector<Tangent> anchors_, nearest_;
  double extent_ = 0;
};

}  // namespace

void to_source(const Mapping& mapping, const MatrixView& points, double* out) {
  require_pairs(points);
  if (evaluate(mapping.polynomial, {points}, nullptr, {out, nullptr})) return;
  require_finite_pairs(points);
  throw std::range_error("some points lie so far out that their images are beyond float64");
}

void to_target(const Mapping& mapping, const MatrixView& points, double* out, Missing unreachable) {
  require_pairs(points);
  constexpr Index kStrip = 512;
  const Index n = points.rows;
  std::atomic<bool> failed{false};
  parallel(ceil_div(n, kStrip), [&](Tasks& tasks) {
    Inverter inverter(mapping);
    while (const auto task = tasks.next()) {
      const Index first = *task * kStrip, count = std::min(kStrip, n - first);
      kernels().load(part(points, first, count, 0, 2), out + first, n);
      for (Index i = first; i < first + count; ++i) {
        const Point goal(out[i], out[n + i]);
        const Point target = goal.allFinite() ? inverter.invert(goal) : Point::Constant(NAN);
        out[i] = target[0], out[n + i] = target[1];
        if (!target.allFinite()) failed.store(true);
      }
    }
  });
  if (!failed.load() || unreachable == Missing::kGiveNan) return;
  require_finite_pairs(points);
  const Index row = std::find_if(out, out + n, [](double x) { return !std::isfinite(x); }) - out;
  throw std::invalid_argument(
      "no target maps to row " + std::to_string(row) +
      " of points: the mapping folds over before it gets there; lower the degree, or add control "
      "points near it");
}

}  // namespace lsqcore
