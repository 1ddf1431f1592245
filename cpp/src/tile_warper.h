// Cuts a part of the output into tiles that the kernel can take, and feeds them to it. The cuts
// depend on the geometry alone, so layout and threads change no bit.
#pragma once
#include "src/image_blocks.h"
#include "src/local_map.h"

namespace lsqcore {

constexpr Index kTileHeight = 64;

// The target points of a lattice: that of [row, column] is origin + (column, row) step.
struct Lattice {
  Point origin, step;
};

// One thread's memory for that.
class TileWarper {
 public:
  TileWarper(const Mapping& mapping, const Lattice& lattice, const WarpOptions& options,
             const PixelFormat& format);

  // For up to kTileChannels channels.
  void warp(const ImageView& image, const OutputImage& out, const Rectangle& part);

 private:
  struct Pass {
    WarpTile::Job job;
    int taps;
    Lattice lattice;
    Index column = 0, row = 0;  // Where the footprints start.
  };

  void render(const Pass& pass, const Rectangle& part);
  void halve(const Pass& pass, const Rectangle& part, const Point& half);
  void expand(const Pass& pass, const Rectangle& part, const Point& half);
  bool averages(const Pass& pass, const Rectangle& part, const Point& half);
  void run_kernel(const Pass& pass, const Rectangle& part, const Point& half, const Box& range);
  TilePixels<const char> source_pixels(const Rectangle& window);

  LocalMap map_;
  const double first_centre_;
  const Lattice lattice_;
  const WarpOptions& options_;
  const PixelFormat& format_;
  ImageView image_;
  OutputImage out_;
  Box picture_;
  Footprints footprints_{};
  Buffer scratch_;
  std::vector<char> window_, staged_;
  std::vector<double> totals_;
};

}  // namespace lsqcore
