// Resamples a picture through a mapping.
#pragma once
#include <array>

#include "lsqcore/mapping.h"

namespace lsqcore {

// Strides count bytes, and may be negative or unaligned. The scalar is bool, an integer of up to 32
// bits, float or double.
template <class Pointer>
struct Image {
  Pointer data = nullptr;
  Index height = 0, width = 0, channels = 1;
  Index row_stride = 0, col_stride = 0, channel_stride = 0;
  Scalar scalar = Scalar::kUint8;
  bool byte_swapped = false;
};
using ImageView = Image<const void*>;
using OutputImage = Image<void*>;

// Rows of pixels whose channels lie together.
template <class T>
auto interleaved(T* data, Index height, Index width, Index channels = 1) {
  using View = std::conditional_t<std::is_const_v<T>, ImageView, OutputImage>;
  constexpr auto size = static_cast<Index>(sizeof(T));
  return View{data,
              height,
              width,
              channels,
              width * channels * size,
              channels * size,
              size,
              scalar_of<std::remove_const_t<T>>(),
              false};
}

// In GDAL's order. The outer corner of pixel [row, column] is the target point
// (g[0] + column g[1] + row g[2], g[3] + column g[4] + row g[5]). g[2] and g[4] must be zero.
using Geotransform = std::array<double, 6>;

// Each value is the number of source pixels along one axis that a result depends on.
enum class Interpolation { kNearest = 1, kLinear = 2, kCubic = 4, kLanczos = 6 };

// What lies beyond the outer edge of the picture's pixels.
enum class Border { kConstant, kEdge, kReflect };

struct WarpOptions {
  Interpolation interpolation = Interpolation::kLinear;
  Border border = Border::kConstant;
  std::optional<double> nodata;  // Marks invalid values, as NaN always does.
  std::optional<double> fill;    // For kConstant. By default `nodata`, or else zero.
  bool antialias = true;         // Average where the mapping shrinks by 2 or more, unless kNearest.
  std::optional<Geotransform> geotransform;  // By default the target is in output pixels.
};

// `out` has the scalar and channels of `image`, and does not overlap it. Returns whether the
// mapping folds over in the part of the picture that the output shows.
bool warp(const ImageView& image, const Mapping& mapping, const OutputImage& out,
          const WarpOptions& options = {});

struct GridOptions {
  std::optional<std::array<double, 2>> resolution;  // The width and height of a pixel.
  std::optional<std::array<double, 4>> bounds;      // Least x and y, then greatest x and y.
  std::optional<double> max_pixels;  // By default 2^28, or 100 times the picture if that is more.
};

struct TargetGrid {
  Index height = 0, width = 0;
  Geotransform geotransform{};
  bool folds = false;  // Whether a fold keeps the mapping from reaching part of the picture.
};

// A grid that covers a picture of this size at about its own resolution, and does not mirror it.
TargetGrid covering_grid(const Mapping& mapping, Index height, Index width,
                         const GridOptions& options = {});

}  // namespace lsqcore
