// The two sums that iterative refinement needs in more than double precision: r = b - A x and A' W
// r.
#pragma once
#include "kernels/columns.h"
#include "kernels/double_double.h"
#include "kernels/fetcher.h"

namespace lsqcore::LSQCORE_ISA {

// Accumulates A x - b, so that x is used as it is stored.
template <bool HasLow, class Entry>
void subtract_fit(const ResidualStep<Entry>& step) {
  const Block a = step.a;
  Entry bound = sqrt(square_norm<Entry>(step.r, a.rows));
  for (Index k = 0; k < a.cols; ++k) bound = multiply_add(step.norms[k], abs(step.x[k]), bound);
  const Pack offset = bound * Entry(4.0);
  Lookahead& lookahead = *step.lookahead;
  const Index pace = lookahead.pace;
  lookahead.pace *= a.cols;  // This one loop covers every column.
  Fetcher fetcher(lookahead, step.r, a.rows / kStep * a.cols);
  lookahead.pace = pace;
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
      const Pack x = step.x[k], x_low = step.x_low[k];
      LSQCORE_UNROLL
      for (int u = 0; u < kPacksPerStep; ++u) {
        const Index at = k * a.stride + i + u * kLanes;
        const Pack entry = Pack::load(a.data + at);
        sums[u].add_product(entry, x, x_low);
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

template <bool HasLow, class Entry>
void add_gradient(const ResidualStep<Entry>& step, Entry r_bound) {
  const Block a = step.a;
  const double *r = step.r, *r_low = step.r_low;
  for (Index k = 0; k < a.cols; ++k) {
    const Pack offset = step.norms[k] * r_bound * Entry(4.0);  // By Cauchy-Schwarz.
    OffsetSum sums[kPacksPerStep];
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) sums[u] = OffsetSum(offset);
    Fetcher fetcher(*step.lookahead, r, a.rows / kStep * 2);
    for (Index i = 0; i < a.rows; i += kStep) {
      LSQCORE_UNROLL
      for (int u = 0; u < kPacksPerStep; ++u) {
        if (u % 2 == 0) fetcher.fetch();
        const Index row = i + u * kLanes, at = k * a.stride + row;
        const Pack entry = Pack::load(a.data + at), residual = Pack::load(r + row);
        sums[u].add_product(entry, residual, Pack::load(r_low + row));
        if constexpr (HasLow) sums[u].add_small_product(Pack::load(step.a_low + at), residual);
      }
    }
    Pack high = 0.0, low = 0.0;
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) {
      high = high + sums[u].high(offset);
      low = low + sums[u].low();
    }
    const auto sum = DoubleDouble<Entry>{step.gradient[k], step.gradient_low[k]} +
                     DoubleDouble<Entry>{total<Entry>(high), total<Entry>(low)};
    step.gradient[k] = sum.high;
    step.gradient_low[k] = sum.low;
  }
}

template <class Entry>
void residual(const ResidualStep<Entry>& step) {
  const bool has_low = step.a_low != nullptr, weighted = step.weights != nullptr;
  has_low ? subtract_fit<true>(step) : subtract_fit<false>(step);
  const Entry square = weighted ? weigh_residual(step) : square_norm<Entry>(step.r, step.a.rows);
  *step.square_sum = *step.square_sum + square;
  const Entry r_bound = sqrt(square) * Entry(weighted ? 2.0 : 1.0);
  has_low ? add_gradient<true>(step, r_bound) : add_gradient<false>(step, r_bound);
}

}  // namespace lsqcore::LSQCORE_ISA
