// The two sums that iterative refinement needs in more than double precision: r = b - A x and A' W
// r.
#pragma once
#include "kernels/columns.h"
#include "kernels/double_double.h"
#include "kernels/fetcher.h"

namespace lsqcore::LSQCORE_ISA {

// Accumulates A x - b, so that x is used as it is stored.
template <bool HasLow, bool XHasLow, class Entry>
void subtract_fit(const ResidualStep<Entry>& step) {
  const Block a = step.a;
  Entry bound = sqrt(square_norm<Entry>(step.r, a.rows));
  for (Index k = 0; k < a.cols; ++k) bound = multiply_add(step.norms[k], abs(step.x[k]), bound);
  const Pack offset = bound * Entry(4.0);
  Fetcher fetcher(*step.lookahead, step.r, a.rows / kStep * a.cols, a.cols);
  for (Index i = 0; i < a.rows; i += kStep) {
    OffsetSum sums[kPacksPerStep];
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) {
      sums[u] = OffsetSum(offset);
      const Index row = i + u * kLanes;
      sums[u].add_product(-1.0, Pack::load(step.r + row), Pack::load(step.r_low + row));
    }
    for (Index k = 0; k < a.cols; ++k) {
      fetcher.fetch();
      const Pack x = step.x[k];
      LSQCORE_UNROLL
      for (int u = 0; u < kPacksPerStep; ++u) {
        const Index at = k * a.stride + i + u * kLanes;
        const Pack entry = Pack::load(a.data + at);
        XHasLow ? sums[u].add_product(entry, x, step.x_low[k]) : sums[u].add_product(entry, x);
        if constexpr (HasLow) sums[u].add_small_product(Pack::load(step.a_low + at), x);
      }
    }
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) {
      const auto r = exact_sum(-sums[u].high(offset), -sums[u].low());
      r.high.store(step.r + i + u * kLanes);
      r.low.store(step.r_low + i + u * kLanes);
    }
  }
}

// Multiplies r by the weights and returns r' W r.
template <class Entry>
Entry weigh_residual(const ResidualStep<Entry>& step) {
  return sum_over_rows<Entry>(step.a.rows, [&](Index i, Pack sum) {
    const Pack r = Pack::load(step.r + i), weight = Pack::load(step.weights + i);
    const auto weighted = exact_product(r, weight);
    weighted.high.store(step.r + i);
    multiply_add(Pack::load(step.r_low + i), weight, weighted.low).store(step.r_low + i);
    return multiply_add(r, weighted.high, sum);
  });
}

template <class Real>
LSQCORE_INLINE void add_to(Real& high, Real& low, DoubleDouble<Real> term) {
  const auto sum = DoubleDouble<Real>{high, low} + term;
  high = sum.high, low = sum.low;
}

// Columns share the loads of r. Fewer than three are each summed in several chains.
template <bool HasLow, int Cols, class Entry>
LSQCORE_INLINE void add_gradient(const ResidualStep<Entry>& step, Index first, Entry r_bound) {
  constexpr int kChains = Cols < 3 ? kPacksPerStep / Cols : 1;
  const Block a = step.a;
  const double *r = step.r, *r_low = step.r_low;
  const auto offset = [&](int k) -> Pack {  // By Cauchy-Schwarz.
    return step.norms[first + k] * r_bound * Entry(4.0);
  };
  OffsetSum sums[Cols * kChains];
  LSQCORE_UNROLL
  for (int e = 0; e < Cols * kChains; ++e) sums[e] = OffsetSum(offset(e % Cols));
  Fetcher fetcher(*step.lookahead, r, a.rows / (kChains * kLanes), Cols);
  for (Index i = 0; i < a.rows; i += kChains * kLanes) {
    fetcher.fetch();
    LSQCORE_UNROLL
    for (int u = 0; u < kChains; ++u) {
      const Index row = i + u * kLanes;
      Pack residual = Pack::load(r + row), residual_low = Pack::load(r_low + row);
      keep_in_register(residual), keep_in_register(residual_low);
      LSQCORE_UNROLL
      for (int k = 0; k < Cols; ++k) {
        const Index at = (first + k) * a.stride + row;
        Pack entry = Pack::load(a.data + at);
        keep_in_register(entry);
        sums[u * Cols + k].add_product(entry, residual, residual_low);
        if constexpr (HasLow)
          sums[u * Cols + k].add_small_product(Pack::load(step.a_low + at), residual);
      }
    }
  }
  Pack highs[Cols], lows[Cols];
  LSQCORE_UNROLL
  for (int e = 0; e < Cols * kChains; ++e) {
    const int k = e % Cols;
    highs[k] = e < Cols ? sums[e].high(offset(k)) : highs[k] + sums[e].high(offset(k));
    lows[k] = e < Cols ? sums[e].low() : lows[k] + sums[e].low();
  }
  Entry *to = step.gradient + first, *to_low = step.gradient_low + first;
  if constexpr (kOneProblem<Entry> && Cols == kLanes) {
    Pack high = Pack::load(to), low = Pack::load(to_low);
    add_to(high, low, {sum_each(highs), sum_each(lows)});
    high.store(to), low.store(to_low);
  } else {
    LSQCORE_UNROLL
    for (int k = 0; k < Cols; ++k)
      add_to(to[k], to_low[k], {total<Entry>(highs[k]), total<Entry>(lows[k])});
  }
}

template <bool HasLow, class Entry>
void add_gradient(const ResidualStep<Entry>& step, Entry r_bound) {
  constexpr int kCols = kLanes > 4 ? kLanes : 4;
  Index k = 0;
  for (; k + kCols <= step.a.cols; k += kCols) add_gradient<HasLow, kCols>(step, k, r_bound);
  for (; k < step.a.cols; k += 4)
    with_constant<4>(step.a.cols - k,
                     [&](auto cols) { add_gradient<HasLow, cols>(step, k, r_bound); });
}

template <class Entry>
void residual(const ResidualStep<Entry>& step) {
  const bool has_low = step.a_low != nullptr, weighted = step.weights != nullptr;
  if (step.x_low != nullptr) {
    has_low ? subtract_fit<true, true>(step) : subtract_fit<false, true>(step);
  } else {
    has_low ? subtract_fit<true, false>(step) : subtract_fit<false, false>(step);
  }
  const Entry square = weighted ? weigh_residual(step) : square_norm<Entry>(step.r, step.a.rows);
  *step.square_sum = *step.square_sum + square;
  const Entry r_bound = sqrt(square) * Entry(weighted ? 2.0 : 1.0);
  has_low ? add_gradient<true>(step, r_bound) : add_gradient<false>(step, r_bound);
}

}  // namespace lsqcore::LSQCORE_ISA
