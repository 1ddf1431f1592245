// Rectangles of an image in any layout, and what its values mean.
#pragma once
#include "kernels/warp_tile.h"
#include "lsqcore/warp.h"

namespace lsqcore {

struct Rectangle {
  Index column, row, width, height;
};

Index element_size(Scalar scalar);

// Throws for a scalar that cannot be warped, or a fill or nodata that it cannot hold.
PixelFormat pixel_format(Scalar scalar, const WarpOptions& options);

template <class Pointer>
Image<Pointer> crop(Image<Pointer> image, const Rectangle& part, Index channel, Index channels) {
  using Byte = std::conditional_t<std::is_same_v<Pointer, void*>, char, const char>;
  image.data = static_cast<Byte*>(image.data) + part.row * image.row_stride +
               part.column * image.col_stride + channel * image.channel_stride;
  image.height = part.height, image.width = part.width, image.channels = channels;
  return image;
}

template <class Pointer>
bool is_planar(const Image<Pointer>& image) {
  return image.col_stride == element_size(image.scalar);
}

template <class Pointer>
bool is_interleaved(const Image<Pointer>& image) {
  const Index size = element_size(image.scalar);
  return image.channel_stride == size && image.col_stride == image.channels * size;
}

inline ImageView read_only(const OutputImage& image) {
  return {image.data,       image.height,         image.width,  image.channels,    image.row_stride,
          image.col_stride, image.channel_stride, image.scalar, image.byte_swapped};
}

// Both have the same shape and scalar.
void copy_pixels(const ImageView& from, const OutputImage& to);

// Copies a rectangle that may reach beyond the image, which is reflected or else has its edge
// repeated.
void copy_window(const ImageView& from, const Rectangle& window, bool reflects,
                 const OutputImage& to);

void fill_pixels(const OutputImage& to, const PixelFormat& format);

}  // namespace lsqcore
