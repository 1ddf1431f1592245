// Products of blocks, with each tile of the result held in registers.
#pragma once
#include "kernels/fetcher.h"

namespace lsqcore::LSQCORE_ISA {

// The sums over the lanes of kLanes products come from one transposition.
template <int Cols>
LSQCORE_INLINE void cross_tile(const Block a, Index first, const double* b, Index b_stride,
                               double* out, Index out_stride) {
  const double* columns[kLanes];
  Pack sums[Cols][kLanes];
  LSQCORE_UNROLL
  for (int u = 0; u < kLanes; ++u) {
    columns[u] = a.data + lesser(first + u, a.cols - 1) * a.stride;
    LSQCORE_UNROLL
    for (int j = 0; j < Cols; ++j) sums[j][u] = 0.0;
  }
  LSQCORE_UNROLL
  for (int j = 0; j < Cols; ++j)
    prefetch(reinterpret_cast<const char*>(out + j * out_stride + first));
  for (Index i = 0; i < a.rows; i += kLanes) {
    Pack right[Cols];
    LSQCORE_UNROLL
    for (int j = 0; j < Cols; ++j) right[j] = Pack::load(b + j * b_stride + i);
    LSQCORE_UNROLL
    for (int u = 0; u < kLanes; ++u) {
      Pack left = Pack::load(columns[u] + i);
      keep_in_register(left);
      LSQCORE_UNROLL
      for (int j = 0; j < Cols; ++j) sums[j][u] = multiply_add(left, right[j], sums[j][u]);
    }
  }
  constexpr double kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  LSQCORE_UNROLL
  for (int j = 0; j < Cols; ++j) {
    double* to = out + j * out_stride + first;
    (Pack::load(to) +
     where_less(Pack::load(kNumbers), static_cast<double>(a.cols - first), sum_each(sums[j])))
        .store(to);
  }
}

// A band of `a` stays in the first-level cache while `b` passes by.
inline void add_cross(const Block& a, const Block& b, bool upper, const Block& out,
                      Lookahead& lookahead) {
  const Index band = (2304 / (a.rows + 1) / 8 + 1) * 8;
  for (Index start = 0; start < a.cols; start += band) {
    for (Index j = upper ? start : 0; j < b.cols; j += 3) {
      const Index end = lesser(start + band, upper ? lesser(j + 3, a.cols) : a.cols);
      for (Index first = start; first < end; first += kLanes) {
        if (lookahead.next != lookahead.end) {
          const Index lines = lookahead.pace / 64 + 1;
          Fetcher fetcher(lookahead, a.data, lines);
          for (Index line = 0; line < lines; ++line) fetcher.fetch();
        }
        with_constant<3>(b.cols - j, [&](auto cols) {
          cross_tile<cols>(a, first, b.data + j * b.stride, b.stride, out.data + j * out.stride,
                           out.stride);
        });
      }
    }
  }
}

inline void dots(const Block& block, const double* v, double* out) {
  const Block a = block;
  for (Index first = 0; first < a.cols; first += 4) {
    with_constant<4>(a.cols - first, [&](auto count) {
      constexpr int kCount = count;
      const double* columns = a.data + first * a.stride;
      Pack sums[kCount][2];
      LSQCORE_UNROLL
      for (int k = 0; k < kCount; ++k) sums[k][0] = sums[k][1] = 0.0;
      for (Index i = 0; i < a.rows; i += 2 * kLanes) {
        LSQCORE_UNROLL
        for (int e = 0; e < 2 * kCount; ++e) {
          const Index at = i + e % 2 * kLanes;
          sums[e / 2][e % 2] = multiply_add(Pack::load(columns + e / 2 * a.stride + at),
                                            Pack::load(v + at), sums[e / 2][e % 2]);
        }
      }
      LSQCORE_UNROLL
      for (int k = 0; k < kCount; ++k) out[first + k] = sum(sums[k][0] + sums[k][1]);
    });
  }
}

// For each column k and row i, out[i] = add(entry, number(k), i, out[i]).
template <class Number, class Add>
LSQCORE_INLINE void add_over_columns(const Block a, double* out, Number number, Add add) {
  for (Index first = 0; first < a.cols; first += 4) {
    with_constant<4>(a.cols - first, [&](auto count) {
      constexpr int kCount = count;
      const double* columns = a.data + first * a.stride;
      Pack numbers[kCount];
      LSQCORE_UNROLL
      for (int k = 0; k < kCount; ++k) numbers[k] = number(first + k);
      for (Index i = 0; i < a.rows; i += kLanes) {
        Pack total = Pack::load(out + i);
        LSQCORE_UNROLL
        for (int k = 0; k < kCount; ++k)
          total = add(Pack::load(columns + k * a.stride + i), numbers[k], i, total);
        total.store(out + i);
      }
    });
  }
}

inline void add_combination(const Block& a, const double* multiples, double* out) {
  add_over_columns(
      a, out, [=](Index k) { return multiples[k]; },
      [](Pack entry, Pack multiple, Index, Pack total) {
        return multiply_add(entry, multiple, total);
      });
}

inline void add_squared_deviations(const Block& a, const double* mean, double* out) {
  add_over_columns(
      a, out, [&](Index k) { return -a.data[k * a.stride]; },
      [=](Pack entry, Pack minus_first, Index i, Pack total) {
        const Pack deviation = multiply_add(Pack::load(mean + i), minus_first, entry);
        return multiply_add(deviation, deviation, total);
      });
}

template <int Cols, int Packs>
LSQCORE_INLINE void product_tile(const Block a, Index i, const double* b, Index b_stride, bool adds,
                                 double* out, Index out_stride) {
  Pack sums[Cols][Packs];
  LSQCORE_UNROLL
  for (int j = 0; j < Cols; ++j) {
    LSQCORE_UNROLL
    for (int u = 0; u < Packs; ++u)
      sums[j][u] = adds ? Pack::load(out + j * out_stride + i + u * kLanes) : 0.0;
  }
  for (Index k = 0; k < a.cols; ++k) {
    Pack left[Packs];
    LSQCORE_UNROLL
    for (int u = 0; u < Packs; ++u) left[u] = Pack::load(a.data + k * a.stride + i + u * kLanes);
    LSQCORE_UNROLL
    for (int j = 0; j < Cols; ++j) {
      const Pack right = b[j * b_stride + k];
      LSQCORE_UNROLL
      for (int u = 0; u < Packs; ++u) sums[j][u] = multiply_add(left[u], right, sums[j][u]);
    }
  }
  LSQCORE_UNROLL
  for (int j = 0; j < Cols; ++j) {
    LSQCORE_UNROLL
    for (int u = 0; u < Packs; ++u) sums[j][u].store(out + j * out_stride + i + u * kLanes);
  }
}

template <int Cols, int Packs>
void product_by_tiles(const Block& a, const double* b, Index b_stride, bool adds,
                      const Block& out) {
  constexpr Index kDepth = 96;  // So that a strip of `a` stays in the first-level cache.
  for (Index k = 0; k == 0 || k < a.cols; k += kDepth) {
    const Block part{a.data + k * a.stride, a.rows, lesser(kDepth, a.cols - k), a.stride};
    for (Index i = 0; i < a.rows; i += Packs * kLanes) {
      if (a.stride > 256 && a.cols > kDepth) {  // Too far apart for the processor to foresee.
        const Index next = i + Packs * kLanes < a.rows ? i + Packs * kLanes : kDepth * a.stride;
        for (Index c = 0; c < part.cols; ++c) {
          for (int u = 0; u < Packs * kLanes; u += 8)
            __builtin_prefetch(part.data + next + c * a.stride + u, 0, 2);
        }
      }
      for (Index j = 0; j < out.cols; j += Cols) {
        with_constant<Cols>(out.cols - j, [&](auto cols) {
          product_tile<cols, Packs>(part, i, b + j * b_stride + k, b_stride, adds || k > 0,
                                    out.data + j * out.stride, out.stride);
        });
      }
    }
  }
}

// A narrow result needs taller tiles, to have enough sums under way.
inline void product(const Block& a, const double* b, Index b_stride, bool adds, const Block& out) {
  if (kRegisters == 16 && out.cols <= 2)
    return product_by_tiles<2, kPacksPerStep>(a, b, b_stride, adds, out);
  product_by_tiles<6, kRegisters / 8>(a, b, b_stride, adds, out);
}

}  // namespace lsqcore::LSQCORE_ISA
