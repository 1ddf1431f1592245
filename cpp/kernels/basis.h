// Builds the columns of a linear model from its variables, and combines them into fitted values.
// Each kernel can also give the low words that make its result good to double-double precision.
#pragma once
#include "kernels/double_double.h"
#include "kernels/fetcher.h"

namespace lsqcore::LSQCORE_ISA {

inline void shift_columns(const Block& block, double* low, const double* shifts) {
  const Index rows = block.rows;
  for (Index k = 0; k < block.cols; ++k) {
    double* column = block.data + k * block.stride;
    const Pack minus_shift = -shifts[k];
    if (low == nullptr) {
      for (Index i = 0; i < rows; i += kLanes)
        (Pack::load(column + i) + minus_shift).store(column + i);
      continue;
    }
    double* column_low = low + k * block.stride;
    for (Index i = 0; i < rows; i += kLanes) {
      const auto difference = exact_sum(Pack::load(column + i), minus_shift);
      difference.high.store(column + i);
      difference.low.store(column_low + i);
    }
  }
}

inline Extremes extremes(const double* values, Index rows) {
  Pack most[2] = {-HUGE_VAL, -HUGE_VAL}, minus_least[2] = {-HUGE_VAL, -HUGE_VAL},
       poison[2] = {0.0, 0.0};
  for (Index i = 0; i < rows; i += 2 * kLanes) {
    LSQCORE_UNROLL
    for (int u = 0; u < 2; ++u) {
      const Pack value = Pack::load(values + i + u * kLanes);
      most[u] = max(most[u], value);
      minus_least[u] = max(minus_least[u], -value);
      poison[u] = multiply_add(value, 0.0, poison[u]);
    }
  }
  return {-greatest(max(minus_least[0], minus_least[1])), greatest(max(most[0], most[1])),
          sum(poison[0] + poison[1]) == 0};
}

// With Exact, the high words follow the plain recurrence and the low words track its rounding
// errors.
template <bool Exact>
void run_recurrence(const double* x, const Recurrence& recurrence, const Block& table,
                    double* low) {
  constexpr int kChains = Exact && kRegisters == 16 ? 2 : kPacksPerStep;
  const Block out = table;
  const Recurrence by = recurrence;
  for (Index i = 0; i < out.rows; i += kChains * kLanes) {
    DoubleDouble<Pack> factor[kChains], current[kChains], previous[kChains];
    LSQCORE_UNROLL
    for (int u = 0; u < kChains; ++u) factor[u] = previous[u] = {0.0, 0.0}, current[u] = {1.0, 0.0};
    for (Index k = 0;; ++k) {
      LSQCORE_UNROLL
      for (int u = 0; u < kChains; ++u) {
        current[u].high.store(out.data + k * out.stride + i + u * kLanes);
        if constexpr (Exact) current[u].low.store(low + k * out.stride + i + u * kLanes);
      }
      if (k + 1 == out.cols) break;
      if (k < by.distinct_factors) {
        const Pack minus_centre = -by.centres[k], scale = by.scales[k];
        LSQCORE_UNROLL
        for (int u = 0; u < kChains; ++u) {
          factor[u] = exact_sum(Pack::load(x + i + u * kLanes), minus_centre) * scale;
        }
      }
      const Pack minus_carry = -by.carries[k];
      LSQCORE_UNROLL
      for (int u = 0; u < kChains; ++u) {
        DoubleDouble<Pack> next = factor[u];
        if (k > 0) {
          const auto product = factor[u] * current[u];
          next = exact_sum(product.high, previous[u].high * minus_carry);
          next.low = next.low + multiply_add(previous[u].low, minus_carry, product.low);
        }
        previous[u] = current[u];
        current[u] = next;
      }
    }
  }
}

inline void polynomials(const double* x, const Recurrence& recurrence, const Block& table,
                        double* low) {
  low != nullptr ? run_recurrence<true>(x, recurrence, table, low)
                 : run_recurrence<false>(x, recurrence, table, low);
}

inline void multiply(Words a, Words b, Index rows, Words out) {
  if (out.low == nullptr) {
    for (Index i = 0; i < rows; i += kLanes) {
      (Pack::load(a.high + i) * Pack::load(b.high + i)).store(out.high + i);
    }
    return;
  }
  for (Index i = 0; i < rows; i += kLanes) {
    const auto product = DoubleDouble<Pack>{Pack::load(a.high + i), Pack::load(a.low + i)} *
                         DoubleDouble<Pack>{Pack::load(b.high + i), Pack::load(b.low + i)};
    product.high.store(out.high + i);
    product.low.store(out.low + i);
  }
}

// Each row is summed on its own, with no bound shared across the block: a wild row harms no other.
template <bool Exact, int Chains>
LSQCORE_INLINE void combine_rows(const Block a, const double* a_low, const double* x,
                                 const double* x_low, Index i, Words out, Lookahead& lookahead) {
  Fetcher fetcher(lookahead, out.high, (a.cols + 1) * Chains / 2);
  DoubleDouble<Pack> sums[Chains];
  LSQCORE_UNROLL
  for (int u = 0; u < Chains; ++u) sums[u] = {0.0, 0.0};
  for (Index k = 0; k < a.cols; ++k) {
    const Pack multiple = x[k];
    LSQCORE_UNROLL
    for (int u = 0; u < Chains; ++u) {
      const Index at = k * a.stride + i + u * kLanes;
      const Pack entry = Pack::load(a.data + at);
      if (u % 2 == 0) fetcher.fetch();
      if constexpr (Exact) {
        const auto term =
            DoubleDouble<Pack>{entry, a_low != nullptr ? Pack::load(a_low + at) : Pack(0.0)} *
            DoubleDouble<Pack>{multiple, x_low[k]};
        const auto sum = exact_sum(sums[u].high, term.high);
        sums[u] = {sum.high, sums[u].low + (sum.low + term.low)};
      } else {
        sums[u].high = multiply_add(entry, multiple, sums[u].high);
      }
    }
  }
  LSQCORE_UNROLL
  for (int u = 0; u < Chains; ++u) {
    if constexpr (Exact) {
      sums[u] = exact_sum(sums[u].high, sums[u].low);
      sums[u].low.store(out.low + i + u * kLanes);
    }
    sums[u].high.store(out.high + i + u * kLanes);
  }
}

inline void combine(const Block& a, const double* a_low, const double* x, const double* x_low,
                    Words out, Lookahead& lookahead) {
  Index i = 0;
  if (out.low != nullptr) {
    for (; i < a.rows; i += 2 * kLanes)
      combine_rows<true, 2>(a, a_low, x, x_low, i, out, lookahead);
    return;
  }
  for (; i + 2 * kStep <= a.rows; i += 2 * kStep)
    combine_rows<false, 2 * kPacksPerStep>(a, a_low, x, x_low, i, out, lookahead);
  if (i < a.rows) combine_rows<false, kPacksPerStep>(a, a_low, x, x_low, i, out, lookahead);
}

// One multiply-add a term, where forming each term's column would take a product and a store as
// well.
inline void combine_nested(const Block& outer, const Block& inner, const int* lengths,
                           const double* x, double* out) {
  const Block factors = outer, table = inner;
  for (Index i = 0; i < factors.rows; i += kStep) {
    Pack totals[kPacksPerStep] = {0.0, 0.0, 0.0, 0.0};
    const double* next = x;
    for (Index g = 0; g < factors.cols; ++g) {
      Pack sums[kPacksPerStep] = {*next, *next, *next, *next};
      const Index length = lengths[g];
      for (Index k = 1; k < length; ++k) {
        const Pack multiple = next[k];
        LSQCORE_UNROLL
        for (int u = 0; u < kPacksPerStep; ++u) {
          sums[u] = multiply_add(Pack::load(table.data + k * table.stride + i + u * kLanes),
                                 multiple, sums[u]);
        }
      }
      next += length;
      LSQCORE_UNROLL
      for (int u = 0; u < kPacksPerStep; ++u) {
        totals[u] = multiply_add(Pack::load(factors.data + g * factors.stride + i + u * kLanes),
                                 sums[u], totals[u]);
      }
    }
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) totals[u].store(out + i + u * kLanes);
  }
}

}  // namespace lsqcore::LSQCORE_ISA
