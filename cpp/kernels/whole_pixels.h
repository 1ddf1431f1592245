// Resamples a row with the channels of one pixel in a register, where warp.cpp has one channel of
// many pixels there. It needs no shuffles, which pays if pixels are wide, or are only to be moved.
// The arithmetic is the same, so no bit differs.
#pragma once
#include "kernels/interpolation.h"
#include "kernels/warp_tile.h"

namespace lsqcore::LSQCORE_ISA {

template <class Real>
struct PixelRow {
  const char* source;
  Index row_stride;
  int pixel;  // Its bytes, in the source and in the output.
  int width;
  const int* offsets;   // Of the first taps.
  const Real* outside;  // All bits set where the result is `fill`. May be null.
  const char* fill;
  char* out;
};

// Calls body(size) with the bytes to take at once: the least power of two that holds a pixel, or as
// many as a register and kOverread allow.
template <int Least, class Body>
LSQCORE_INLINE auto with_piece_size(int pixel, Body body) {
  if constexpr (Least < kRegisterBytes && Least <= kOverread) {
    if (pixel > Least) return with_piece_size<2 * Least>(pixel, body);
  }
  return body(std::integral_constant<int, Least>());
}

template <int Count, class Real>
LSQCORE_INLINE bool any_outside(const PixelRow<Real>& row, Index first) {
  if (row.outside == nullptr) return false;
  using Word = std::conditional_t<Count == 1, std::uint32_t, std::uint64_t>;
  Word any = 0;
  LSQCORE_UNROLL
  for (int k = 0; k < Count; k += 8 / sizeof(Real))
    any |= load_vector<Word>(row.outside + first + k);
  return any != 0;
}

// Stores resample(first tap, i) for each piece of each pixel, `Group` pixels at a time. A piece
// that is wider than its pixel spills into the next, which is written later. Of several pieces, the
// last two may overlap.
template <class Piece, int Group, class Real, class Resample>
LSQCORE_INLINE void for_each_piece(const PixelRow<Real> row, Resample resample) {
  constexpr int kSize = sizeof(Piece);
  for (int done = 0; done < row.pixel; done += kSize) {
    const int byte = done == 0 ? 0 : lesser(done, row.pixel - kSize);
    const char* source = row.source + byte;
    const auto fill = load_vector<Piece>(row.fill + byte);
    const auto result = [&](Index i, bool is_outside) __attribute__((always_inline)) {
      return is_outside ? fill : resample(source + row.offsets[i], i);
    };
    char* out = row.out + byte;
    Index i = 0;
    for (; Group > 1 && i + Group < row.width; i += Group) {
      if (any_outside<Group>(row, i)) {
        LSQCORE_UNROLL
        for (int k = 0; k < Group; ++k, out += row.pixel)
          store_vector(out, result(i + k, any_outside<1>(row, i + k)));
      } else {
        LSQCORE_UNROLL
        for (int k = 0; k < Group; ++k, out += row.pixel) store_vector(out, result(i + k, false));
      }
    }
    for (; i + 1 < row.width; ++i, out += row.pixel)
      store_vector(out, result(i, any_outside<1>(row, i)));
    const Piece last = result(i, any_outside<1>(row, i));
    kSize > row.pixel ? void(std::memcpy(out, &last, row.pixel)) : store_vector(out, last);
  }
}

template <class Real>
LSQCORE_OUT_OF_LINE void move_pixels(const PixelRow<Real>& row) {
  with_piece_size<1>(row.pixel, [&](auto size) {
    using Piece = Vec<unsigned char, size>;
    for_each_piece<Piece, 8>(row, [](const char* tap, Index) { return load_vector<Piece>(tap); });
  });
}

// weight(axis, k, i) is that of tap k for pixel i. Returns whether every result is finite.
template <int Taps, class Real, class Weight>
LSQCORE_OUT_OF_LINE bool blend_pixels(const PixelRow<Real>& row, const Weight weight) {
  return with_piece_size<16>(row.pixel, [&](auto size) {
    using Piece = Vec<Real, size>;
    const Index stride = row.row_stride, pixel = row.pixel;
    decltype(Piece{} == 0) flaws{};
    for_each_piece<Piece, 1>(row, [&](const char* taps, Index i) __attribute__((always_inline)) {
      const auto along = [&](int axis) {
        return [&, axis](int k) { return weight(axis, k, i) - Piece{}; };
      };
      const Piece sum = blend<Taps>(along(0), [&](int k) __attribute__((always_inline)) {
        return blend<Taps>(
            along(1), [&](int j) { return load_vector<Piece>(taps + k * pixel + j * stride); });
      });
      flaws |= (decltype(flaws))(sum - sum);
      return sum;
    });
    bool is_finite = true;
    for (Index k = 0; k < lesser(size, pixel) / Index{sizeof(Real)}; ++k)
      is_finite &= flaws[k] == 0;
    return is_finite;
  });
}

}  // namespace lsqcore::LSQCORE_ISA
