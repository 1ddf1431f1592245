#include "src/tile_warper.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// A tile's window of the source. The side keeps positions in float right to 2e-4 pixel.
constexpr double kMostWindowSide = 600;
constexpr double kMostWindowArea = 36'000;
constexpr double kMargin = 0.01;  // For the rounding of those positions.

constexpr double kAliasingShrink = 2 - 1e-6;
constexpr Index kMostFootprints = 4096;  // At once.
// Repeats of the picture could need any amount of work, so they are averaged only up to this.
constexpr double kMostShrinkOutside = 16;

Point as_point(Index x, Index y) { return {static_cast<double>(x), static_cast<double>(y)}; }

// The steps from a tile's centre pixel to its furthest.
Point reach_of(const Rectangle& part) { return as_point(part.width / 2, part.height / 2); }

double power_of_two_above(double value) {
  double power = 1;
  while (power < value) power *= 2;
  return power;
}

double largest_singular_value(const Eigen::Matrix2d& m) {
  return (std::hypot(m(0, 0) + m(1, 1), m(0, 1) - m(1, 0)) +
          std::hypot(m(0, 0) - m(1, 1), m(0, 1) + m(1, 0))) /
         2;
}

// Calls visit(i, j, coefficient) for every term of one source coordinate.
template <class Visit>
void for_each_term(LocalMap& map, int axis, Visit visit) {
  for (int i = 0; i <= map.degree(); ++i) {
    for (int j = 0; i + j <= map.degree(); ++j) visit(i, j, map.at(axis, i, j));
  }
}

// A mapping within rounding of whole or simple fractional steps gets them exactly. That is what
// makes an identity warp exact, and breaks all the ties of a half-pixel shift the same way.
void snap(LocalMap& map, int axis, const Point& half, double tolerance) {
  const auto tidy = [&](int i, int j, double value) {
    const double unit = (i == 1 ? half[0] : j == 1 ? half[1] : 1) / 64;
    return i + j > 1 ? 0 : std::rint(value / unit) * unit;
  };
  bool is_near = true;
  for_each_term(map, axis, [&](int i, int j, double value) {
    is_near = is_near && std::abs(value - tidy(i, j, value)) <= tolerance;
  });
  if (is_near)
    for_each_term(map, axis, [&](int i, int j, double& value) { value = tidy(i, j, value); });
}

// An image in `memory` that the kernel can take, planar unless `like` has adjacent channels.
template <class Pointer>
OutputImage packed_like(const Image<Pointer>& like, Index height, Index width,
                        std::vector<char>& memory) {
  const Index size = element_size(like.scalar);
  const bool planar =
      like.channels == 1 || std::abs(like.channel_stride) > std::abs(like.col_stride);
  const Index pixel = planar ? size : size * like.channels;
  // An odd number of cache lines, so that the rows use all the cache's sets.
  const Index row = (ceil_div(width * pixel + kOverread, 64) | 1) * 64;
  const auto bytes = static_cast<std::size_t>(row * height * (planar ? like.channels : 1));
  if (memory.size() < bytes) memory.resize(bytes);
  return {memory.data(), height, width, like.channels, row, pixel, planar ? row * height : size,
          like.scalar,   false};
}

template <class Pointer>
bool suits_kernel(const Image<Pointer>& image) {
  return !image.byte_swapped && (is_planar(image) || is_interleaved(image));
}

TilePixels<char> tile_pixels(const OutputImage& image) {
  return {static_cast<char*>(image.data), image.row_stride, image.channel_stride, is_planar(image)};
}

}  // namespace

TileWarper::TileWarper(const Mapping& mapping, const Lattice& lattice, const WarpOptions& options,
                       const PixelFormat& format)
    : map_(mapping),
      first_centre_(mapping.first_centre),
      lattice_(lattice),
      options_(options),
      format_(format),
      scratch_(kWarpScratch) {}

void TileWarper::warp(const ImageView& image, const OutputImage& out, const Rectangle& part) {
  image_ = image, out_ = out;
  picture_ = {Point::Constant(-0.5), as_point(image.width, image.height) - 0.5};
  render({WarpTile::kResample, static_cast<int>(options_.interpolation), lattice_}, part);
}

// Leaves the map in pixel indices, with s and t counting `half` steps from the centre pixel.
void TileWarper::expand(const Pass& pass, const Rectangle& part, const Point& half) {
  const Point centre =
      pass.lattice.origin + (as_point(part.column, part.row) + reach_of(part)) * pass.lattice.step;
  const Point span = half * pass.lattice.step;
  map_.expand(centre, span);
  const Point rounding = map_.jacobian().cwiseAbs() * (centre / span).abs().matrix();
  for (int axis = 0; axis < 2; ++axis) {
    map_.at(axis, 0, 0) -= first_centre_;
    snap(map_, axis, half, 32 * kEpsilon * (rounding[axis] + picture_.most.sum()));
  }
}

// Cuts the side that is longer in the source.
void TileWarper::halve(const Pass& pass, const Rectangle& part, const Point& half) {
  const Point reach = reach_of(part) / half;
  const auto length = [&](const Point& along) {
    const Box range = map_.range(along);
    return (range.most - range.least).sum();
  };
  const double wide = length({reach[0], 0}), high = length({0, reach[1]});
  const bool by_columns =
      part.height == 1 ||
      (part.width > 1 && (wide > high || (!(high > wide) && part.width > part.height)));
  Rectangle first = part, second = part;
  Index& size = by_columns ? first.width : first.height;
  size = static_cast<Index>(power_of_two_above(static_cast<double>(size) / 2));
  (by_columns ? second.column : second.row) += size;
  (by_columns ? second.width : second.height) -= size;
  render(pass, first);
  render(pass, second);
}

void TileWarper::render(const Pass& pass, const Rectangle& part) {
  checkpoint();
  const Point steps = reach_of(part),
              half(power_of_two_above(steps[0]), power_of_two_above(steps[1]));
  expand(pass, part, half);
  Box range = map_.range(steps / half);
  const bool is_lost = !map_.value().allFinite();
  if (is_lost || (options_.border == Border::kConstant && range.least.allFinite() &&
                  !range.touches(picture_))) {
    if (pass.job != WarpTile::kAccumulate) fill_pixels(crop(out_, part, 0, out_.channels), format_);
    return;
  }
  for (int axis = 0; axis < 2 && options_.border != Border::kConstant; ++axis) {
    const double size = picture_.most[axis] + 0.5;
    if (options_.border == Border::kEdge &&
        (range.most[axis] < -3 || range.least[axis] > size + 2)) {
      const double edge = range.most[axis] < 0 ? 0 : size - 1;
      for_each_term(map_, axis,
                    [&](int i, int j, double& value) { value = i + j == 0 ? edge : 0; });
    }
  }
  if (pass.job == WarpTile::kResample && pass.taps > 1 && options_.antialias &&
      averages(pass, part, half))
    return;
  for (int axis = 0; axis < 2 && options_.border == Border::kReflect; ++axis)
    map_.at(axis, 0, 0) = std::fmod(map_.at(axis, 0, 0), 2 * picture_.most[axis] + 1);

  range = map_.range(steps / half);
  const Point sides = range.most - range.least;
  const bool fits = (sides <= kMostWindowSide).all() && (sides + 6).prod() <= kMostWindowArea &&
                    part.width <= kTileWidth && part.height <= kTileHeight;
  fits ? run_kernel(pass, part, half, range) : halve(pass, part, half);
}

// Returns false if the tile needs no averaging. Otherwise each pixel becomes the mean of a block of
// samples that lie at most one source pixel apart.
bool TileWarper::averages(const Pass& pass, const Rectangle& part, const Point& half) {
  const Point reach = (reach_of(part) + 0.5) / half;
  const auto per_step = half.inverse().matrix().asDiagonal().toDenseMatrix().eval();
  const Eigen::Matrix2d jacobian = map_.jacobian() * per_step,
                        slack = map_.jacobian_slack(reach) * per_step;
  const double shrink = largest_singular_value(jacobian), doubt = slack.norm();
  if (shrink + doubt < kAliasingShrink) return false;
  const Box range = map_.range(reach);
  const bool is_costly = options_.border != Border::kConstant && !(shrink <= kMostShrinkOutside);
  if (is_costly && !range.touches(picture_)) return false;

  const Index pixels = part.width * part.height;
  const bool is_uneven = !(doubt <= shrink * (shrink - doubt < kAliasingShrink ? 0.01 : 0.25));
  if (pixels > kMostFootprints || (is_uneven && pixels > 16) ||
      (is_costly && !picture_.holds(range) && pixels > 1)) {
    halve(pass, part, half);
    return true;
  }
  Point samples = (jacobian.colwise().norm() + slack.colwise().norm()).array() - 1e-6;
  if (!(samples < 1e100).all()) return false;
  const double most = 4 * (picture_.most + 0.5).prod() + 256;  // More would only find the border.
  samples = samples.max(1.0).min(most);
  samples = (samples * std::min(1.0, std::sqrt(most / samples.prod()))).ceil();

  totals_.assign(2 * pixels * out_.channels, 0.0);
  footprints_ = {
      totals_.data(), totals_.data() + totals_.size() / 2, part.width,
      part.height,    static_cast<Index>(samples[0]),      static_cast<Index>(samples[1])};
  const Point step = pass.lattice.step / samples,
              origin = pass.lattice.origin +
                       (as_point(part.column, part.row) - 0.5) * pass.lattice.step + step / 2;
  render({WarpTile::kAccumulate, pass.taps, {origin, step}},
         {0, 0, part.width * footprints_.across, part.height * footprints_.down});
  render({WarpTile::kAverage, 1, pass.lattice, part.column, part.row}, part);
  return true;
}

TilePixels<const char> TileWarper::source_pixels(const Rectangle& window) {
  const Index right = image_.width - window.column - window.width,
              below = image_.height - window.row - window.height;
  const bool rows_adjoin = image_.row_stride == image_.width * image_.col_stride;
  const bool is_inside =
      std::min({window.column, window.row, right, below}) >= 0 &&
      (right + (rows_adjoin ? below * image_.width : 0)) * image_.col_stride >= kOverread;
  // Rows a power of two apart share cache sets, and a steep line of taps would keep evicting them.
  const bool thrashes = image_.row_stride % 2048 == 0 && std::abs(map_.at(1, 1, 0)) > 16;
  ImageView pixels;
  if (is_inside && !thrashes && suits_kernel(image_) &&
      std::abs(image_.row_stride) < (Index{1} << 30) / window.height) {
    pixels = crop(image_, window, 0, image_.channels);
  } else {
    const OutputImage copy = packed_like(image_, window.height, window.width, window_);
    copy_window(image_, window, options_.border == Border::kReflect, copy);
    pixels = read_only(copy);
  }
  return {static_cast<const char*>(pixels.data), pixels.row_stride, pixels.channel_stride,
          is_planar(pixels)};
}

void TileWarper::run_kernel(const Pass& pass, const Rectangle& part, const Point& half,
                            const Box& range) {
  // From a position to that of its first tap, before rounding down.
  const double lead = pass.taps == 1 ? 0.5 : 1 - pass.taps / 2;
  Point first = (range.least + lead - kMargin).floor(),
        last = (range.most + lead + kMargin).floor();
  if (options_.border == Border::kConstant) {  // Positions outside the picture read nothing.
    const Point least = (picture_.least + lead).floor(), most = (picture_.most + lead).ceil() - 1;
    first = first.max(least).min(most), last = last.max(least).min(most);
  }
  const Point size = last - first + pass.taps;
  WarpTile tile{};
  tile.job = pass.job, tile.format = &format_, tile.taps = pass.taps;
  tile.channels = static_cast<int>(out_.channels);
  tile.width = static_cast<int>(part.width), tile.height = static_cast<int>(part.height);
  tile.degree = map_.degree(), tile.polynomial = map_.coefficients();
  tile.is_clipped = options_.border == Border::kConstant &&
                    !picture_.holds({range.least - kMargin, range.most + kMargin});
  for (int axis = 0; axis < 2; ++axis) {
    const double shift = lead - first[axis];
    // Along a side of one pixel the terms are unbounded, and would spoil a product with zero.
    for_each_term(map_, axis, [&](int i, int j, double& value) {
      if ((i > 0 && part.width == 1) || (j > 0 && part.height == 1)) value = 0;
    });
    map_.at(axis, 0, 0) += shift;
    tile.step[axis] = 1 / half[axis];
    tile.least[axis] = picture_.least[axis] + shift, tile.most[axis] = picture_.most[axis] + shift;
  }
  const Eigen::Array<Index, 2, 1> corner = first.cast<Index>(), sides = size.cast<Index>();
  tile.source = source_pixels({corner[0], corner[1], sides[0], sides[1]});
  if (tile.source.row_stride == image_.row_stride) {
    const Point next = (map_.jacobian().col(0).array() * (tile.width / half[0])).max(-1e4).min(1e4);
    tile.ahead = std::lrint(next[0]) * image_.col_stride + std::lrint(next[1]) * image_.row_stride;
  }
  tile.footprints = &footprints_, tile.scratch = scratch_.data();
  tile.column = part.column - pass.column, tile.row = part.row - pass.row;
  if (pass.job == WarpTile::kAccumulate) return kernels().warp(tile);

  const OutputImage out = crop(out_, part, 0, out_.channels);
  const OutputImage staged =
      suits_kernel(out) ? out : packed_like(out, part.height, part.width, staged_);
  tile.out = tile_pixels(staged);
  kernels().warp(tile);
  if (staged.data != out.data) copy_pixels(read_only(staged), out);
}

}  // namespace lsqcore
