// Stored pixel values, to and from the floating-point type that resamples them. They move as words
// of that type's size, each of which holds one or more values.
#pragma once
#include "kernels/vectors.h"
#include "kernels/warp_tile.h"

namespace lsqcore::LSQCORE_ISA {

constexpr int kLineLength = kTileWidth + 16;  // Not a power of two, so lines share no cache sets.

template <class T>
class Pixels {
 public:
  static constexpr bool kIsInteger = std::is_integral_v<T>;
  using Real = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;
  using Word = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  using Reals = Vec<Real>;
  using Words = Vec<Word>;
  static constexpr int kCount = kRegisterBytes / sizeof(Real);
  static constexpr int kPerWord = sizeof(Word) / sizeof(T);

  explicit Pixels(const PixelFormat& format)
      : flip_(format.is_signed ? ~Word{0} / kMask * (kMask / 2 + 1) : 0),
        most_(static_cast<Real>(format.most)) {}

  LSQCORE_INLINE Reals unpack(Words words, int k) const {
    if constexpr (kIsInteger) {
      const Words value = (words ^ flip_) >> (kBits * k) & kMask;
      if constexpr (sizeof(Real) == 4) return __builtin_convertvector((Vec<int>)value, Reals);
      return (Reals)(value | (Words)all(kWhole)) - kWhole;
    }
    return (Reals)words;
  }

  LSQCORE_INLINE Reals saturate(Reals value) const {
    if constexpr (kIsInteger) {
      value = value < 0 ? 0 : value;
      return value > most_ ? most_ : value;
    }
    return value;
  }

  // Writes `width` pixels from one line of values for each channel. Needs 8 lines of scratch.
  void write(const Real* lines, int channels, int width, char* out, Word* scratch) const {
    const int pixel = channels * sizeof(T), words = (channels + kPerWord - 1) / kPerWord;
    // The last word may spill into the next pixel, so the words before it are written later.
    for (int first = (words - 1) / 4 * 4; first >= 0; first -= 4) {
      const int count = lesser(4, words - first), skipped = first * sizeof(Word);
      for (int w = 0; w < count; ++w) {
        const int channel = (first + w) * kPerWord;
        with_constant<kPerWord>(channels - channel, [&](auto values) {
          pack<values>(lines + channel * kLineLength, width, scratch + w * kLineLength);
        });
      }
      if (channels == 1)
        return interleave<std::conditional_t<kIsInteger, T, Word>, 1>(scratch, width, out);
      with_constant<4>(count, [&](auto constant) {
        constexpr int kWords = constant, kSize = kWords * sizeof(Word);
        if (pixel == kSize) return interleave<Word, kWords>(scratch, width, out);
        char* records = reinterpret_cast<char*>(scratch + (kWords > 1 ? 4 * kLineLength : 0));
        if (kWords > 1) interleave<Word, kWords>(scratch, width, records);
        scatter<kSize>(records, width, pixel, lesser(kSize, pixel - skipped), out + skipped);
      });
    }
  }

 private:
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr Word kMask = ~Word{0} >> (8 * sizeof(Word) - kBits);
  // Adding this rounds to a whole number, ties to even, which is then the low bits.
  static constexpr Real kWhole = sizeof(Real) == 4 ? 0x1p23 : 0x1p52;

  template <int Values>
  void pack(const Real* lines, int width, Word* out) const {
    const Pixels self = *this;
    for (int i = 0; i < width; i += kCount) {
      Words words{};
      LSQCORE_UNROLL
      for (int k = 0; k < Values; ++k) {
        const auto value = load_vector<Reals>(lines + k * kLineLength + i);
        words |= kIsInteger ? ((Words)(self.saturate(value) + kWhole) & kMask) << (kBits * k)
                            : (Words)value;
      }
      store_vector(out + i, words ^ self.flip_);
    }
  }

  template <class Stored, int Count>
  static void interleave(const Word* __restrict lines, int width, char* __restrict out) {
    for (Index i = 0; i < width; ++i) {
      LSQCORE_UNROLL
      for (int w = 0; w < Count; ++w)
        store_vector(out + (i * Count + w) * sizeof(Stored),
                     static_cast<Stored>(lines[w * kLineLength + i]));
    }
  }

  template <int Size>
  static void scatter(const char* records, int width, Index stride, int exact, char* out) {
    LSQCORE_UNROLL
    for (int i = 1; i < width; ++i, records += Size, out += stride) std::memcpy(out, records, Size);
    std::memcpy(out, records, exact);
  }

  Word flip_;
  Real most_;
};

}  // namespace lsqcore::LSQCORE_ISA
