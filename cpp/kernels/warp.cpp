// Resamples a tile one row at a time, in short passes over lines that stay in the first-level
// cache: locate the taps, blend them down the columns, blend across, mend gaps, and store.
#include "kernels/pixels.h"
#include "kernels/whole_pixels.h"

namespace lsqcore::LSQCORE_ISA {
namespace {

template <class T>
class Warper {
  using Real = typename Pixels<T>::Real;
  using Word = typename Pixels<T>::Word;
  using Reals = Vec<Real>;
  using Whole = Vec<int, Pixels<T>::kCount * sizeof(int)>;
  static constexpr int kCount = Pixels<T>::kCount;

 public:
  explicit Warper(const WarpTile& tile)
      : tile_(tile),
        pixels_(*tile.format),
        nodata_(static_cast<Real>(tile.format->nodata)),
        has_nodata_(nodata_ == nodata_),
        width_(tile.width),
        together_(tile.source.is_planar ? 1 : tile.channels),
        lines_(reinterpret_cast<Real*>(tile.scratch)),
        offsets_(reinterpret_cast<int*>(line(kOffsets))),
        values_(line(kValues)),
        columns_(line(kValues + tile.channels)) {
    for (int i = 0; i < width_ + kCount; ++i)  // Spare lanes repeat the last pixel.
      line(kS)[i] = static_cast<Real>((lesser(i, width_ - 1) - width_ / 2) * tile.step[0]);
  }

  template <int Taps>
  void run() {
    bool is_whole = suits_whole_pixels(Taps);
    if (is_whole && tile_.is_clipped) store_fill();
    for (int row = 0; row < tile_.height; ++row) {
      locate<Taps>(row);
      // A gap needs mending. It seldom comes alone, so the later rows do not try.
      is_whole = is_whole && resample_whole_pixels<Taps>(row);
      if (is_whole) continue;
      for (int channel = 0; channel < tile_.channels; channel += together_) {
        const char* source = tile_.source.data + channel * tile_.source.plane_stride;
        Real* values = values_ + channel * kLineLength;
        fetch_ahead(source, row);
        blend_down<Taps>(source, Taps * together_, Taps == 1 ? values : columns_);
        if constexpr (Taps > 1) {
          if (!blend_across<Taps>(values))
            mend(source + kAnchor<Taps> * (tile_.source.row_stride + together_ * Index{sizeof(T)}),
                 values);
        }
      }
      if (tile_.job == WarpTile::kAverage) take_means(row);
      if (tile_.is_clipped) clip();
      tile_.job == WarpTile::kAccumulate ? accumulate(row) : write(row);
    }
  }

 private:
  // The weights of each axis have room for 6 taps.
  enum Line { kOutside, kFill, kFractions, kWeights = 4, kS = 16, kOffsets, kValues };

  Real* line(int number) const { return lines_ + number * kLineLength; }
  static LSQCORE_INLINE Reals at(const Real* lines, int number, int i) {
    return load_vector<Reals>(lines + number * kLineLength + i);
  }
  static LSQCORE_INLINE void put(Real* lines, int number, int i, Reals value) {
    store_vector(lines + number * kLineLength + i, value);
  }

  template <int Taps>
  void locate(int row) {
    const int degree = tile_.degree, width = width_;
    const double t = (row - tile_.height / 2) * tile_.step[1];
    Real along[2][kMostMappingDegree + 1];
    for (int axis = 0; axis < 2; ++axis) {
      for (int i = 0; i <= degree; ++i) {
        const double* in_t = tile_.polynomial + (axis * (degree + 1) + i) * (degree + 1);
        double sum = 0;
        for (int j = degree - i; j >= 0; --j) sum = sum * t + in_t[j];
        along[axis][i] = static_cast<Real>(sum);
      }
    }
    const int strides[2] = {together_ * int{sizeof(T)}, static_cast<int>(tile_.source.row_stride)};
    Real* const lines = lines_;
    int* const offsets = offsets_;
    const bool is_clipped = tile_.is_clipped;
    const Real least[2] = {Real(tile_.least[0]), Real(tile_.least[1])},
               most[2] = {Real(tile_.most[0]), Real(tile_.most[1])};
    for (int i = 0; i < width; i += kCount) {
      const Reals s = at(lines, kS, i);
      Reals position[2] = {all(along[0][degree]), all(along[1][degree])};
      for (int k = degree - 1; k >= 0; --k) {
        position[0] = multiply_add(position[0], s, all(along[0][k]));
        position[1] = multiply_add(position[1], s, all(along[1][k]));
      }
      if (is_clipped) {  // The source need not reach further than the picture.
        const auto inside = (position[0] >= least[0]) & (position[0] < most[0]) &
                            (position[1] >= least[1]) & (position[1] < most[1]);
        put(lines, kOutside, i, (Reals)~inside);
        for (Reals& along_axis : position) along_axis = inside ? along_axis : 0;
      }
      Whole offset{};
      LSQCORE_UNROLL
      for (int axis = 0; axis < 2; ++axis) {
        const Whole whole = __builtin_convertvector(position[axis], Whole);
        offset += whole * strides[axis];
        if constexpr (Taps > 1) {
          const Reals fraction = position[axis] - __builtin_convertvector(whole, Reals);
          put(lines, kFractions + axis, i, fraction);
          Reals weights[Taps];
          tap_weights<Real>(fraction, weights);
          LSQCORE_UNROLL
          for (int k = 0; k < Taps; ++k) {
            if (Taps > 2 && k != kAnchor<Taps>) put(lines, kWeights + 6 * axis + k, i, weights[k]);
          }
        }
      }
      store_vector(offsets + i, offset);
    }
  }

  // A tile's rows are too short for the processor to learn that the next tile continues them.
  // Starting at another pixel in each row reaches all the cache lines of a rotated tile as well.
  void fetch_ahead(const char* source, int row) const {
    const int step = 1 + 47 / (together_ * int{sizeof(T)});
    const int* offsets = offsets_;
    source += tile_.ahead;
    for (int i = row % step, width = tile_.ahead != 0 ? width_ : 0; i < width; i += step)
      __builtin_prefetch(source + offsets[i], 0, 2);
  }

  template <int Taps>
  static constexpr int weight_line(int axis, int k) {
    return Taps == 2 ? kFractions + axis : kWeights + 6 * axis + k;
  }

  bool suits_whole_pixels(int taps) const {
    const bool is_wide = 8 * together_ * int{sizeof(T)} >= 3 * kRegisterBytes && together_ > 1;
    return tile_.job == WarpTile::kResample && tile_.source.is_planar == tile_.out.is_planar &&
           (taps == 1 || (!Pixels<T>::kIsInteger && is_wide && !has_nodata_));
  }

  void store_fill() const {
    for (int channel = 0; channel < together_; ++channel)
      put(values_, channel, 0, all(static_cast<Real>(tile_.format->fill)));
    pixels_.write(values_, together_, 1, reinterpret_cast<char*>(line(kFill)),
                  reinterpret_cast<Word*>(columns_));
  }

  template <int Taps>
  bool resample_whole_pixels(int row) const {
    for (int channel = 0; channel < tile_.channels; channel += together_) {
      const PixelRow<Real> pixels{tile_.source.data + channel * tile_.source.plane_stride,
                                  tile_.source.row_stride,
                                  together_ * int{sizeof(T)},
                                  width_,
                                  offsets_,
                                  tile_.is_clipped ? line(kOutside) : nullptr,
                                  reinterpret_cast<const char*>(line(kFill)),
                                  out_row(row, channel, together_)};
      fetch_ahead(pixels.source, row);
      if constexpr (Taps == 1) {
        move_pixels(pixels);
      } else if constexpr (!Pixels<T>::kIsInteger) {
        const auto weight = [lines = lines_](int axis, int k, Index i) {
          return lines[weight_line<Taps>(axis, k) * kLineLength + i];
        };
        if (!blend_pixels<Taps>(pixels, weight)) return false;
      }
    }
    return true;
  }

  // A row of taps is `count` adjacent values, whatever the channels. This blends each of them with
  // those below it. Unless there is only one tap, nodata becomes NaN.
  template <int Taps, int Values = 16 / sizeof(T)>
  void blend_down(const char* source, int count, Real* out) const {
    for (; 2 * count > Values;
         count -= Values, source += Values * sizeof(T), out += Values * kLineLength)
      blend_values<Taps, Values>(source, out);
    if constexpr (Values > 1) {
      if (count > 0) blend_down<Taps, Values / 2>(source, count, out);
    }
  }

  template <int Taps, int Values>
  LSQCORE_OUT_OF_LINE void blend_values(const char* source, Real* out) const {
    constexpr int kPerWord = Pixels<T>::kPerWord, kWords = (Values + kPerWord - 1) / kPerWord;
    const Warper self = *this;
    const Index stride = tile_.source.row_stride;
    for (int i = 0; i < self.width_; i += kCount) {
      Vec<Word> words[Taps][kWords];
      Reals weights[Taps];
      LSQCORE_UNROLL
      for (int k = 0; k < Taps; ++k) {
        fetch_records<Word>(source + k * stride, self.offsets_ + i, words[k]);
        weights[k] = at(self.lines_, weight_line<Taps>(1, k), i);
      }
      LSQCORE_UNROLL
      for (int e = 0; e < Values; ++e) {
        Reals taps[Taps];
        LSQCORE_UNROLL
        for (int k = 0; k < Taps; ++k)
          taps[k] = self.pixels_.unpack(words[k][e / kPerWord], e % kPerWord);
        Reals sum = blend<Taps>([&](int k) { return weights[k]; }, [&](int k) { return taps[k]; });
        if (Taps > 1 && self.has_nodata_) {
          LSQCORE_UNROLL
          for (int k = 0; k < Taps; ++k) sum = taps[k] == self.nodata_ ? Real(NAN) : sum;
        }
        put(out, e, i, sum);
      }
    }
  }

  // Returns whether every result is finite.
  template <int Taps>
  bool blend_across(Real* values) const {
    const Warper self = *this;
    Vec<Word> flaws{};
    for (int channel = 0; channel < self.together_; ++channel) {
      for (int i = 0; i < self.width_; i += kCount) {
        const Reals sum =
            blend<Taps>([&](int k) { return at(self.lines_, weight_line<Taps>(0, k), i); },
                        [&](int k) { return at(self.columns_, k * self.together_ + channel, i); });
        flaws |= (Vec<Word>)(sum - sum);
        put(values, channel, i, self.avoid_nodata(sum));
      }
    }
    Word any = 0;
    for (int k = 0; k < kCount && (has_nodata_ || !Pixels<T>::kIsInteger); ++k) any |= flaws[k];
    return any == 0;
  }

  LSQCORE_INLINE Reals avoid_nodata(Reals value) const {
    if (!has_nodata_) return value;
    constexpr Real kRadius = Pixels<T>::kIsInteger ? 0.5 : 0;
    const Reals gap = pixels_.saturate(value) - nodata_;
    const Reals other = gap < 0 ? all<Real>(tile_.format->below) : all<Real>(tile_.format->above);
    return (gap < 0 ? -gap : gap) <= kRadius ? other : value;
  }

  // Zero for an invalid value, and otherwise `then`.
  LSQCORE_INLINE Reals if_valid(Reals value, Reals then) const {
    then = value == nodata_ ? 0 : then;
    return value == value ? then : 0;
  }

  // A result that is not finite becomes its nearest pixel if that is invalid, and otherwise
  // bilinear over the valid ones of the four around it. `source` is the first of those.
  void mend(const char* source, Real* values) const {
    const Warper self = *this;
    const int row = 2 * together_;
    blend_down<1>(source, row, columns_);
    blend_down<1>(source + tile_.source.row_stride, row, columns_ + row * kLineLength);
    for (int channel = 0; channel < self.together_; ++channel) {
      for (int i = 0; i < self.width_; i += kCount) {
        const Reals x = at(self.lines_, kFractions, i), y = at(self.lines_, kFractions + 1, i);
        Reals taps[4], sum{}, total{};
        LSQCORE_UNROLL
        for (int k = 0; k < 4; ++k) taps[k] = at(self.columns_, k * self.together_ + channel, i);
        const Reals nearest = y < Real(0.5) ? (x < Real(0.5) ? taps[0] : taps[1])
                                            : (x < Real(0.5) ? taps[2] : taps[3]);
        // Halves, whose differences cannot overflow.
        const Reals anchor = nearest - nearest == 0 ? nearest : 0, half = Real(0.5) * anchor;
        LSQCORE_UNROLL
        for (int k = 0; k < 4; ++k) {
          const Reals share =
              self.if_valid(taps[k], (k % 2 == 1 ? x : 1 - x) * (k > 1 ? y : 1 - y));
          total += share;
          sum += share > 0 ? share * (Real(0.5) * taps[k] - half) : 0;
        }
        sum /= total;
        const Reals mended = self.if_valid(nearest, all<Real>(1)) > 0
                                 ? self.avoid_nodata(anchor + sum + sum)
                                 : nearest;
        const Reals value = at(values, channel, i);
        put(values, channel, i, value - value == 0 ? value : mended);
      }
    }
  }

  void clip() const {
    const Warper self = *this;
    const Real fill =
        tile_.job == WarpTile::kAccumulate ? NAN : static_cast<Real>(tile_.format->fill);
    for (int channel = 0, channels = tile_.channels; channel < channels; ++channel) {
      for (int i = 0; i < self.width_; i += kCount) {
        const auto outside = (Vec<Word>)at(self.lines_, kOutside, i);
        put(self.values_, channel, i, outside != 0 ? fill : at(self.values_, channel, i));
      }
    }
  }

  // Sums down the columns of samples, and across only when a row of footprints ends.
  void accumulate(int row) const {
    const Warper self = *this;
    const Footprints to = *tile_.footprints;
    const Index depth = (tile_.row + row) % to.down;
    const bool starts = row == 0 || depth == 0,
               ends = row + 1 == tile_.height || depth + 1 == to.down;
    // A tile has fewer than 1 / kShrink rows, so the sums cannot overflow.
    constexpr Real kShrink = 0x1p-8;
    for (int channel = 0; channel < tile_.channels; ++channel) {
      Real* totals = line(kValues + 7 * tile_.channels + 8 + 2 * channel);
      for (int i = 0; i < self.width_; i += kCount) {
        const Reals value = at(self.values_, channel, i), zero{};
        put(totals, 0, i,
            (starts ? zero : at(totals, 0, i)) + self.if_valid(value, kShrink * value));
        put(totals, 1, i, (starts ? zero : at(totals, 1, i)) + self.if_valid(value, all(kShrink)));
      }
      if (!ends) continue;
      const double share = 1 / static_cast<double>(to.across * to.down);
      Index pixel =
          (channel * to.height + (tile_.row + row) / to.down) * to.width + tile_.column / to.across;
      for (Index i = 0, end = to.across - tile_.column % to.across; i < self.width_;
           end += to.across, ++pixel) {
        double sum = 0, count = 0;
        for (const Index last = lesser(end, self.width_); i < last; ++i)
          sum += totals[i] * share, count += totals[kLineLength + i] * share;
        to.sums[pixel] += sum, to.counts[pixel] += count;
      }
    }
  }

  void take_means(int row) const {
    const Footprints from = *tile_.footprints;
    for (int channel = 0; channel < tile_.channels; ++channel) {
      const Index first = (channel * from.height + tile_.row + row) * from.width + tile_.column;
      for (int i = 0; i < width_; ++i)
        columns_[i] = static_cast<Real>(from.sums[first + i] / from.counts[first + i]);
      for (int i = 0; i < width_; i += kCount) {
        const Reals value = at(values_, channel, i), mean = at(columns_, 0, i);
        const Reals result = mean == mean ? avoid_nodata(mean) : value;
        put(values_, channel, i, if_valid(value, all<Real>(1)) > 0 ? result : value);
      }
    }
  }

  // Also fetches a later row, to be written.
  char* out_row(int row, int channel, int together) const {
    char* out = tile_.out.data + row * tile_.out.row_stride + channel * tile_.out.plane_stride;
    for (Index byte = 0, end = width_ * together * Index{sizeof(T)}; byte < end; byte += 64)
      __builtin_prefetch(out + 2 * tile_.out.row_stride + byte, 1);
    return out;
  }

  void write(int row) const {
    const int together = tile_.out.is_planar ? 1 : tile_.channels;
    for (int channel = 0; channel < tile_.channels; channel += together) {
      pixels_.write(values_ + channel * kLineLength, together, width_,
                    out_row(row, channel, together), reinterpret_cast<Word*>(columns_));
    }
  }

  const WarpTile& tile_;
  const Pixels<T> pixels_;
  const Real nodata_;
  const bool has_nodata_;
  const int width_;
  const int together_;  // Channels that are adjacent in the source.
  Real* const lines_;
  int* const offsets_;
  Real* const values_;   // A line for each channel.
  Real* const columns_;  // Up to 6 lines for each channel, and 8 more.
};

template <class T>
void warp_as(const WarpTile& tile) {
  Warper<T> warper(tile);
  if (tile.taps == 1) warper.template run<1>();
  if (tile.taps == 2) warper.template run<2>();
  if (tile.taps == 4) warper.template run<4>();
  if (tile.taps == 6) warper.template run<6>();
}

}  // namespace

void warp(const WarpTile& tile) {
  // In the order of Element.
  static constexpr decltype(&warp_as<float>) kWarpers[] = {
      warp_as<std::uint8_t>, warp_as<std::uint16_t>, warp_as<std::uint32_t>, warp_as<float>,
      warp_as<double>};
  kWarpers[static_cast<int>(tile.format->element)](tile);
}

}  // namespace lsqcore::LSQCORE_ISA
