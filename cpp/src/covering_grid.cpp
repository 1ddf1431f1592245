#include "lsqcore/warp.h"
#include "src/bad_values.h"
#include "src/local_map.h"

namespace lsqcore {
namespace {

constexpr Index kSteps = 64;  // Along each side of the picture.

void require_options(const GridOptions& options) {
  for (const double size : options.resolution.value_or(std::array{1.0, 1.0})) {
    if (!(size > 0 && size < HUGE_VAL))
      throw std::invalid_argument("resolution must be positive and finite, got " + to_text(size));
  }
  const auto [x0, y0, x1, y1] = options.bounds.value_or(std::array{0.0, 0.0, 1.0, 1.0});
  if (!(x0 < x1 && y0 < y1 && x1 - x0 + y1 - y0 < HUGE_VAL))
    throw std::invalid_argument(
        "bounds must be finite, and ordered as (least x, least y, greatest x, greatest y)");
}

// The targets of a lattice on the picture, or only of its rim. NaN beyond a fold.
Matrix invert_lattice(const Mapping& mapping, const Box& picture, bool only_rim) {
  std::vector<double> points;
  for (Index i = 0; i <= kSteps; ++i) {
    for (Index j = 0; j <= kSteps; j += only_rim && i % kSteps != 0 ? kSteps : 1) {
      const Point point =
          picture.least + (picture.most - picture.least) *
                              Point(static_cast<double>(i), static_cast<double>(j)) / kSteps;
      points.insert(points.end(), {point[0], point[1]});
    }
  }
  Matrix targets(points.size() / 2, 2);
  to_target(mapping, row_major(points.data(), targets.rows(), 2), targets.data(),
            Missing::kGiveNan);
  return targets;
}

// Pixels are square, unless that would shrink one axis by more than the root of 2.
Point own_resolution(LocalMap& map, const Mapping& mapping, const Box& picture) {
  const Point centre = (picture.least + picture.most) / 2;
  Point target;
  to_target(mapping, row_major(centre.data(), 1, 2), target.data(), Missing::kGiveNan);
  map.linearise(target.allFinite() ? target : Point(mapping.anchors[0], mapping.anchors[1]));
  const Eigen::Matrix2d j = map.jacobian();
  const Point size(1 / std::hypot(j(0, 0), j(1, 0)), 1 / std::hypot(j(0, 1), j(1, 1)));
  return size.maxCoeff() > 2 * size.minCoeff() ? size : Point::Constant(size.sqrt().prod());
}

}  // namespace

TargetGrid covering_grid(const Mapping& mapping, Index height, Index width,
                         const GridOptions& options) {
  require_options(options);
  if (height < 1 || width < 1) throw std::invalid_argument("image must have at least one pixel");
  const Box picture = picture_box(mapping, height, width);
  TargetGrid grid;
  Box cover{Point::Constant(HUGE_VAL), Point::Constant(-HUGE_VAL)};
  if (const auto& bounds = options.bounds) {
    cover = {{(*bounds)[0], (*bounds)[1]}, {(*bounds)[2], (*bounds)[3]}};
  } else {
    Matrix targets = invert_lattice(mapping, picture, true);
    grid.folds = !targets.allFinite();
    if (grid.folds) targets = invert_lattice(mapping, picture, false);
    for (Index i = 0; i < targets.rows(); ++i) {
      const Point target = targets.row(i);
      if (target.allFinite()) cover = {cover.least.min(target), cover.most.max(target)};
    }
    if (!(cover.least < cover.most).all()) {
      throw std::invalid_argument(
          "the mapping folds over before it reaches the picture; check that source is in the "
          "picture's pixels, or lower the degree");
    }
  }

  LocalMap map(mapping);
  Point size = options.resolution ? Point(options.resolution->data())
                                  : own_resolution(map, mapping, picture);
  const Point extent = cover.most - cover.least, counts = (extent / size - 1e-4).ceil().max(1.0);
  const double limit =
      options.max_pixels.value_or(std::max(0x1p28, 100 * (picture.most - picture.least).prod()));
  if (!(counts.prod() <= std::min(limit, 0x1p60))) {
    throw std::invalid_argument(
        "the grid would be " + to_text(counts[1]) + " x " + to_text(counts[0]) +
        " pixels, over the limit of " + to_text(limit) +
        "; check the control points and the units of resolution and bounds, or raise max_pixels");
  }
  if (options.bounds && !options.resolution) size = extent / counts;
  grid.width = static_cast<Index>(counts[0]);
  grid.height = static_cast<Index>(counts[1]);
  grid.geotransform = {cover.least[0],
                       size[0],
                       0,
                       map.mirrors() ? cover.most[1] : cover.least[1],
                       0,
                       map.mirrors() ? -size[1] : size[1]};
  return grid;
}

}  // namespace lsqcore
