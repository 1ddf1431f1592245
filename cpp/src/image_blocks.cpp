#include "src/image_blocks.h"

#include <cfloat>
#include <cstring>

#include "src/bad_values.h"

namespace lsqcore {
namespace {

// `value` as the Element that would hold it.
double stored(const char* name, double value, const PixelFormat& format) {
  if (format.element == Element::kDouble) return value;
  if (format.element == Element::kFloat) {
    // The usual spellings of the lowest float are rounded outwards.
    if (!std::isfinite(value) || std::abs(value) <= FLT_MAX * (1 + 1e-5))
      return std::isfinite(value) ? static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX))
                                  : value;
    throw std::invalid_argument(name + (" must fit the image's float32, got " + to_text(value)));
  }
  const double least = format.is_signed ? -(format.most + 1) / 2 : 0;
  if (value == std::floor(value) && value >= least && value <= least + format.most)
    return value - least;
  const auto whole = [](double number) {
    return std::to_string(static_cast<std::int64_t>(number));
  };
  throw std::invalid_argument(name + (" must be a whole number from " + whole(least)) + " to " +
                              whole(least + format.most) + " for this image, got " +
                              to_text(value) + "; choose another, or convert the image to float");
}

template <class T>
void copy_run(const char* from, Index from_step, char* to, Index to_step, Index count, bool swaps) {
  for (Index i = 0; i < count; ++i, from += from_step, to += to_step) {
    T value;
    std::memcpy(&value, from, sizeof(T));
    if (swaps) value = static_cast<T>(__builtin_bswap64(value) >> (64 - 8 * sizeof(T)));
    std::memcpy(to, &value, sizeof(T));
  }
}

// A stretch of a window's axis that maps to evenly spaced pixels.
struct Run {
  Index first, step, count;
};

Run run_from(Index position, Index most, Index size, bool reflects) {
  if (reflects) position = (position % (2 * size) + 2 * size) % (2 * size);
  if (position < 0) return {0, 0, std::min(most, -position)};
  if (position < size) return {position, 1, std::min(most, size - position)};
  if (!reflects) return {size - 1, 0, most};
  return {2 * size - 1 - position, -1, std::min(most, 2 * size - position)};
}

}  // namespace

Index element_size(Scalar scalar) {
  constexpr Index kSizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, sizeof(long double)};
  return kSizes[static_cast<int>(scalar)];
}

PixelFormat pixel_format(Scalar scalar, const WarpOptions& options) {
  const Index size = element_size(scalar);
  const bool is_float = scalar == Scalar::kFloat32 || scalar == Scalar::kFloat64;
  if (!is_float && (size > 4 || scalar == Scalar::kFloat16))
    throw std::invalid_argument("image must hold bool, integers of up to 32 bits, float or double");
  PixelFormat format{};
  format.element =
      is_float ? (size == 4 ? Element::kFloat : Element::kDouble) : static_cast<Element>(size / 2);
  format.is_signed = scalar >= Scalar::kInt8 && scalar <= Scalar::kInt32;
  format.most = scalar == Scalar::kBool ? 1 : std::ldexp(1.0, static_cast<int>(8 * size)) - 1;
  format.nodata = options.nodata ? stored("nodata", *options.nodata, format) : NAN;
  format.fill = stored("fill", options.fill.value_or(options.nodata.value_or(0)), format);
  const double nodata = format.nodata;
  if (is_float) {  // Only equality matters, and then the step is towards zero if there is one.
    const float goal = nodata == 0;
    format.below = format.above = size == 4 ? std::nextafter(static_cast<float>(nodata), goal)
                                            : std::nextafter(nodata, double{goal});
  } else {
    format.below = nodata > 0 ? nodata - 1 : 1;
    format.above = nodata < format.most ? nodata + 1 : nodata - 1;
  }
  return format;
}

void copy_pixels(const ImageView& from, const OutputImage& to) {
  const Index size = element_size(to.scalar);
  const bool swaps = from.byte_swapped != to.byte_swapped;
  struct Axis {
    Index count, from, to;
  };
  Axis axes[] = {{to.channels, from.channel_stride, to.channel_stride},
                 {to.height, from.row_stride, to.row_stride},
                 {to.width, from.col_stride, to.col_stride}};
  if (is_interleaved(from) && is_interleaved(to))
    axes[2] = {to.width * to.channels, size, size}, axes[0].count = 1;
  // The innermost loop should be long, and read adjacent memory if it can.
  for (Axis& axis : axes) {
    if (axes[2].count < 4
            ? axis.count > axes[2].count
            : axis.count >= 8 && axis.from != 0 && std::abs(axis.from) < std::abs(axes[2].from))
      std::swap(axis, axes[2]);
  }
  if (axes[0].count > axes[1].count || std::abs(axes[0].from) < std::abs(axes[1].from))
    std::swap(axes[0], axes[1]);
  const auto copy = size == 1   ? copy_run<std::uint8_t>
                    : size == 2 ? copy_run<std::uint16_t>
                    : size == 4 ? copy_run<std::uint32_t>
                                : copy_run<std::uint64_t>;
  const auto [outer, middle, inner] = axes;
  for (Index i = 0; i < outer.count; ++i) {
    for (Index j = 0; j < middle.count; ++j) {
      const char* in = static_cast<const char*>(from.data) + i * outer.from + j * middle.from;
      char* out = static_cast<char*>(to.data) + i * outer.to + j * middle.to;
      if (inner.from == size && inner.to == size && !swaps) {
        std::memcpy(out, in, inner.count * size);
      } else {
        copy(in, inner.from, out, inner.to, inner.count, swaps);
      }
    }
  }
}

void copy_window(const ImageView& from, const Rectangle& window, bool reflects,
                 const OutputImage& to) {
  for (Index row = 0; row < window.height;) {
    const Run down = run_from(window.row + row, window.height - row, from.height, reflects);
    for (Index column = 0; column < window.width;) {
      const Run across =
          run_from(window.column + column, window.width - column, from.width, reflects);
      ImageView part =
          crop(from, {across.first, down.first, across.count, down.count}, 0, from.channels);
      part.row_stride *= down.step, part.col_stride *= across.step;
      copy_pixels(part, crop(to, {column, row, across.count, down.count}, 0, to.channels));
      column += across.count;
    }
    row += down.count;
  }
}

void fill_pixels(const OutputImage& to, const PixelFormat& format) {
  const auto single = static_cast<float>(format.fill);
  const bool is_integer = format.element < Element::kFloat;
  const auto whole = static_cast<std::int64_t>(
      is_integer ? format.fill - format.is_signed * (format.most + 1) / 2 : 0);
  const void* value = is_integer                          ? static_cast<const void*>(&whole)
                      : format.element == Element::kFloat ? static_cast<const void*>(&single)
                                                          : &format.fill;
  // The first row, value by value, and then copies of it.
  const OutputImage first = crop(to, {0, 0, to.width, 1}, 0, to.channels);
  copy_pixels({value, 1, to.width, to.channels, 0, 0, 0, to.scalar, false}, first);
  ImageView copies = read_only(first);
  copies.row_stride = 0;
  if (to.height > 1) copy_pixels(copies, crop(to, {0, 1, to.width, to.height - 1}, 0, to.channels));
}

}  // namespace lsqcore
