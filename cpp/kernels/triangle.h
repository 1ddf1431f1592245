// Substitution and condition estimation on an upper triangle. The lanes of x hold several
// right-hand sides of one problem, or one right-hand side of each lane's problem.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

// Solutions come one pack at a time and are divided. Wider solves serve only estimates, which can
// afford the extra rounding of multiplying by the inverse.
template <int Width, class Entry>
struct Divisor {
  Pack value;
  LSQCORE_INLINE explicit Divisor(Entry diagonal)
      : value(Width == 1 ? diagonal : Entry(1.0) / diagonal) {}
  LSQCORE_INLINE Pack operator()(Pack x) const { return Width == 1 ? x / value : x * value; }
};

// x is row-major with Width packs in a row.
template <int Width = 1, class Entry>
void solve(const Triangle<Entry> r, Pack* x) {
  for (Index k = r.size - 1; k >= 0; --k) {
    const Entry* column = r.data + k * r.stride;
    const Divisor<Width, Entry> divide(column[k]);
    Pack multiples[Width];
    LSQCORE_UNROLL
    for (int u = 0; u < Width; ++u) {
      x[k * Width + u] = divide(x[k * Width + u]);
      multiples[u] = -x[k * Width + u];
    }
    for (Index i = 0; i < k; ++i) {
      const Pack entry = column[i];
      LSQCORE_UNROLL
      for (int u = 0; u < Width; ++u)
        x[i * Width + u] = multiply_add(entry, multiples[u], x[i * Width + u]);
    }
  }
}

template <int Width = 1, class Entry>
void solve_transposed(const Triangle<Entry> r, Pack* x) {
  constexpr int kChains = 4 / Width;  // Independent sums hide the latency.
  for (Index k = 0; k < r.size; ++k) {
    const Entry* column = r.data + k * r.stride;
    Pack sums[kChains * Width];
    LSQCORE_UNROLL
    for (int e = 0; e < kChains * Width; ++e) sums[e] = 0.0;
    Index i = 0;
    for (; i + kChains <= k; i += kChains) {
      LSQCORE_UNROLL
      for (int e = 0; e < kChains * Width; ++e) {
        sums[e] = multiply_add(Pack(column[i + e / Width]), x[i * Width + e], sums[e]);
      }
    }
    LSQCORE_UNROLL
    for (int e = Width; e < kChains * Width; ++e) sums[e % Width] = sums[e % Width] + sums[e];
    for (; i < k; ++i) {
      LSQCORE_UNROLL
      for (int u = 0; u < Width; ++u)
        sums[u] = multiply_add(Pack(column[i]), x[i * Width + u], sums[u]);
    }
    const Divisor<Width, Entry> divide(column[k]);
    LSQCORE_UNROLL
    for (int u = 0; u < Width; ++u) x[k * Width + u] = divide(x[k * Width + u] - sums[u]);
  }
}

// How many packs a row of the probes takes at a time.
template <class Entry>
constexpr int kProbeWidth = kOneProblem<Entry> ? kProbes / kLanes : 4;

// Row i of the probe matrix has this one entry, in column i % kProbes. So up to kProbes rows it is
// the identity. Later rows get scrambled signs and sizes, which no structure in R is likely to
// cancel.
LSQCORE_INLINE double probe_entry(Index i) {
  if (i < kProbes) return 1.0;
  std::uint32_t bits = static_cast<std::uint32_t>(i) * 0x9E3779B1u;
  bits = (bits ^ (bits >> 15)) * 0x85EBCA6Bu;
  return (bits >> 31 ? 1.0 : -1.0) * (0.75 + 0x1p-17 * ((bits >> 12) & 0xFFFF));
}

// With S = R / norms and probes G, the rows of X = inv(S) G have about the norms of the rows of
// inv(S), and |inv(S)' X| / |X| is one step of the power method for |inv(S)|. The longest row of S
// stands for |S|. O(size^2) in all. `row_squares` is scratch for `size` entries, and `x` for
// kProbeWidth times as many.
template <class Entry>
Spectrum<Entry> estimate(const Triangle<Entry>& r, const Entry* norms, Entry* sensitivity, Pack* x,
                         Entry* row_squares) {
  const Index size = r.size;
  for (Index i = 0; i < size; ++i) sensitivity[i] = row_squares[i] = 0.0;
  for (Index k = 0; k < size; ++k) {
    const Entry* column = r.data + k * r.stride;
    const Entry scale = Entry(1.0) / norms[k];
    for (Index i = 0; i <= k; ++i) {
      const Entry entry = column[i] * scale;
      row_squares[i] = multiply_add(entry, entry, row_squares[i]);
    }
  }

  constexpr int kWidth = kProbeWidth<Entry>, kAtOnce = kOneProblem<Entry> ? kProbes : kWidth;
  Pack before = 0.0, after = 0.0;
  for (Index first = 0; first < lesser(size, kProbes); first += kAtOnce) {
    for (Index i = 0; i < size; ++i) {
      LSQCORE_UNROLL
      for (int u = 0; u < kWidth; ++u) x[i * kWidth + u] = 0.0;
      const Index probe = i % kProbes - first;
      if (probe >= 0 && probe < kAtOnce)
        reinterpret_cast<Entry*>(x)[i * kAtOnce + probe] = probe_entry(i);
    }
    solve<kWidth>(r, x);
    for (Index i = 0; i < size; ++i) {
      const Pack norm = norms[i];
      Pack square = 0.0;
      LSQCORE_UNROLL
      for (int u = 0; u < kWidth; ++u) {
        const Pack scaled = x[i * kWidth + u] * norm;
        square = multiply_add(scaled, scaled, square);
        x[i * kWidth + u] = scaled * norm;
      }
      sensitivity[i] = sensitivity[i] + total<Entry>(square);
      before = before + square;
    }
    solve_transposed<kWidth>(r, x);
    for (Index i = 0; i < size; ++i) {
      Pack square = 0.0;
      LSQCORE_UNROLL
      for (int u = 0; u < kWidth; ++u)
        square = multiply_add(x[i * kWidth + u], x[i * kWidth + u], square);
      after = after + square;
    }
  }

  const Entry power_step = total<Entry>(after) / total<Entry>(before);
  Entry longest = 1.0, most_sensitive = 1.0;
  for (Index i = 0; i < size; ++i) {
    const Entry inverse_diagonal = norms[i] / r.data[i * r.stride + i];
    const Entry square = max(sensitivity[i], inverse_diagonal * inverse_diagonal);
    longest = max(longest, row_squares[i]);
    most_sensitive = max(most_sensitive, square);
    sensitivity[i] = sqrt(square);
  }
  // Adding 0 * power_step carries a NaN through, whichever argument `max` prefers.
  return {sqrt(longest), sqrt(max(power_step, most_sensitive)) + Entry(0.0) * power_step};
}

}  // namespace lsqcore::LSQCORE_ISA
