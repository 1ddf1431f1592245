// The passes of a robust fit over its residuals. NaN stands for a row that is left out or for
// padding. It counts as infinitely far: no weight, and never below a pivot.
#pragma once
#include "kernels/columns.h"
#include "kernels/fetcher.h"

namespace lsqcore::LSQCORE_ISA {

// A loss gives its weight w and the slope of psi(u) = u w, at a finite u >= 0.
struct Curve {
  Pack weight, slope;
};

LSQCORE_INLINE Pack biweight_root(Pack u) { return where_less(u, 1.0, multiply_add(-u, u, 1.0)); }

template <class At>
LSQCORE_INLINE double weigh_by(const double* residuals, Index rows, double cutoff, double* weights,
                               double* slopes, At at) {
  return sum_over_rows<double>(rows, [=](Index i, Pack kept) {
    const Pack u = abs(Pack::load(residuals + i)) / cutoff;
    const Curve curve = at(u);
    const Pack weight = where_less(u, HUGE_VAL, curve.weight);
    weight.store(weights + i);
    if (slopes != nullptr) where_less(u, HUGE_VAL, curve.slope).store(slopes + i);
    return kept + where_less(0.0, weight, 1.0);
  });
}

inline double weigh(Loss loss, const double* residuals, Index rows, double cutoff, double* weights,
                    double* slopes) {
  const auto by = [&](auto at) { return weigh_by(residuals, rows, cutoff, weights, slopes, at); };
  if (loss == Loss::kBiweight) {
    return by([](Pack u) {
      const Pack root = biweight_root(u);
      return Curve{root * root, root * multiply_add(root, 5.0, -4.0)};
    });
  }
  if (loss == Loss::kHuber) {
    return by([](Pack u) { return Curve{Pack(1.0) / max(u, 1.0), where_less(u, 1.0, 1.0)}; });
  }
  return by([](Pack u) {
    const Pack weight = Pack(1.0) / multiply_add(u, u, 1.0);
    return Curve{weight, weight * multiply_add(weight, 2.0, -1.0)};
  });
}

inline BiweightSums biweight_sums(const double* residuals, Index rows, double cutoff) {
  const Pack inverse = 1 / cutoff;
  Pack squares[2] = {0.0, 0.0}, cubes[2] = {0.0, 0.0};
  for (Index i = 0; i < rows; i += 2 * kLanes) {
    LSQCORE_UNROLL
    for (int u = 0; u < 2; ++u) {
      const Pack root = biweight_root(abs(Pack::load(residuals + i + u * kLanes)) * inverse);
      const Pack square = root * root;
      squares[u] = squares[u] + square;
      cubes[u] = multiply_add(square, root, cubes[u]);
    }
  }
  return {sum(squares[0] + squares[1]), sum(cubes[0] + cubes[1])};
}

inline Split split(const double* values, Index rows, double pivot) {
  Pack below = 0.0, under[2] = {0.0, 0.0}, over[2] = {HUGE_VAL, HUGE_VAL};
  for (Index i = 0; i < rows; i += 2 * kLanes) {
    Pack counts[2];
    LSQCORE_UNROLL
    for (int u = 0; u < 2; ++u) {
      const Pack size = abs(Pack::load(values + i + u * kLanes));
      counts[u] = where_less(size, pivot, 1.0);
      under[u] = max(under[u], where_less(size, pivot, size));
      over[u] = min(over[u], choose_at_most(pivot, size, size, HUGE_VAL));
    }
    below = below + (counts[0] + counts[1]);
  }
  return {static_cast<Index>(sum(below)), greatest(max(under[0], under[1])),
          -greatest(-min(over[0], over[1]))};
}

inline double renew_residuals(const double* from, const double* fit, Index rows, double scale,
                              double* residuals) {
  Pack most = 0.0;
  for (Index i = 0; i < rows; i += kLanes) {
    const Pack before = Pack::load(residuals + i),
               after = Pack::load(from + i) - Pack::load(fit + i);
    after.store(residuals + i);
    const Pack change = abs(after - before) / (min(abs(before), abs(after)) + scale);
    most = max(most, where_less(0.0, change, change));
  }
  return greatest(most);
}

inline void correlate(const Block& a, const double* weights, const double* residuals, double unit,
                      double* scratch, double* sums, Lookahead& lookahead) {
  const Index rows = a.rows, stride = a.stride;
  const Pack inverse = 1 / unit;
  for (Index i = 0; i < rows; i += kLanes) {
    const Pack weight = Pack::load(weights + i);
    where_less(0.0, abs(weight), weight * Pack::load(residuals + i) * inverse).store(scratch + i);
  }
  for (Index first = 0; first < a.cols; first += 6) {
    with_constant<6>(a.cols - first, [&](auto count) {
      constexpr int kCount = decltype(count)::value;
      const double* columns = a.data + first * stride;
      Fetcher fetcher(lookahead, scratch, 2 * rows / kLanes);
      Pack partial[kCount];
      LSQCORE_UNROLL
      for (int k = 0; k < kCount; ++k) partial[k] = 0.0;
      for (Index i = 0; i < rows; i += kLanes) {
        const Pack pull = Pack::load(scratch + i);
        fetcher.fetch();
        fetcher.fetch();
        LSQCORE_UNROLL
        for (int k = 0; k < kCount; ++k) {  // The terms of a rejected row may have overflowed.
          const Pack entry = where_less(0.0, abs(pull), Pack::load(columns + k * stride + i));
          partial[k] = multiply_add(entry, pull, partial[k]);
        }
      }
      LSQCORE_UNROLL
      for (int k = 0; k < kCount; ++k) sums[first + k] += sum(partial[k]);
    });
  }
}

}  // namespace lsqcore::LSQCORE_ISA
