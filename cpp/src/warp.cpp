// The public warp: argument checks, and bands of tiles shared out among the threads.
#include "runtime/pool.h"
#include "src/tile_warper.h"

namespace lsqcore {
namespace {

constexpr Index kMostPixelBytes = 64;  // At once, which bounds the memory of a window.
constexpr Index kTilesPerTask = 16;

void require_images(const ImageView& image, const OutputImage& out) {
  if (image.data == nullptr || std::min({image.height, image.width, image.channels}) < 1)
    throw std::invalid_argument("image must have at least one pixel and one channel");
  if (out.data == nullptr || std::min(out.height, out.width) < 1)
    throw std::invalid_argument("the output must have at least one pixel");
  if (out.scalar != image.scalar || out.channels != image.channels)
    throw std::invalid_argument("out must have the type and the channels of image");
}

Lattice lattice_of(const Mapping& mapping, const std::optional<Geotransform>& geotransform) {
  if (!geotransform) return {Point::Constant(mapping.first_centre), Point::Ones()};
  const Geotransform& g = *geotransform;
  const Point corner(g[0], g[3]), step(g[1], g[5]);
  if (g[2] != 0 || g[4] != 0 || (step == 0).any() || !(corner + step).allFinite()) {
    throw std::invalid_argument(
        "geotransform must be finite and in GDAL's order, (x, pixel width, 0, y, 0, pixel height)");
  }
  return {corner + step / 2, step};
}

}  // namespace

bool warp(const ImageView& image, const Mapping& mapping, const OutputImage& out,
          const WarpOptions& options) {
  require_images(image, out);
  const PixelFormat format = pixel_format(image.scalar, options);
  const Lattice lattice = lattice_of(mapping, options.geotransform);
  const Index group = std::min<Index>(kTileChannels, kMostPixelBytes / element_size(image.scalar));
  const Index span = kTilesPerTask * kTileWidth, across = ceil_div(out.width, span);
  const double work = 40.0 *
                      static_cast<double>(out.height * out.width + image.height * image.width / 4) *
                      static_cast<double>(out.channels);
  const Index count = across * ceil_div(out.height, kTileHeight);
  Progress progress(count);
  parallel(count, piece_count(work, count), [&](Tasks& tasks) {
    TileWarper warper(mapping, lattice, options, format);
    while (const auto task = tasks.next()) {
      const Index row = *task / across * kTileHeight, start = *task % across * span;
      for (Index column = start; column < std::min(start + span, out.width); column += kTileWidth) {
        for (Index channel = 0; channel < out.channels; channel += group) {
          const Index channels = std::min(group, out.channels - channel);
          warper.warp(crop(image, {0, 0, image.width, image.height}, channel, channels),
                      crop(out, {0, 0, out.width, out.height}, channel, channels),
                      {column, row, std::min<Index>(kTileWidth, out.width - column),
                       std::min(kTileHeight, out.height - row)});
        }
      }
      progress.add(1);
    }
  });

  const Point first = lattice.origin - lattice.step / 2,
              last = first + lattice.step * Point(static_cast<double>(out.width),
                                                  static_cast<double>(out.height));
  LocalMap map(mapping);
  return folds_within(map, {first.min(last), first.max(last)},
                      picture_box(mapping, image.height, image.width));
}

}  // namespace lsqcore
