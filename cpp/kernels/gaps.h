// Tables with missing entries.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

inline void find_gaps(const Block& values, double nodata, bool nan_is_gap, double* present,
                      Index present_stride) {
  const Block block = values;
  const Pack of_nan = nan_is_gap ? 0.0 : 1.0;
  for (Index k = 0; k < block.cols; ++k) {
    double* out = present + k * present_stride;
    for (Index i = 0; i < block.rows; i += kLanes) {
      const Pack value = Pack::load(block.data + k * block.stride + i);
      Pack mark = choose_at_most(value, value, 1.0, of_nan);
      mark = choose_at_most(value, nodata, choose_at_most(nodata, value, 0.0, mark), mark);
      (present_stride == 0 && k > 0 ? mark * Pack::load(out + i) : mark).store(out + i);
    }
  }
}

inline void clear_gaps(const Block& values, const double* present, Index present_stride) {
  const Block block = values;
  for (Index k = 0; k < block.cols; ++k) {
    double* column = block.data + k * block.stride;
    for (Index i = 0; i < block.rows; i += kLanes)
      where_less(0.0, Pack::load(present + k * present_stride + i), Pack::load(column + i))
          .store(column + i);
  }
}

// Cholesky's method, with one system in each lane. The diagonal is left holding reciprocals. A
// pivot that is lost in rounding gives its unknown the value 0.
inline void solve_small_systems(const Block& triangles, const Block& sides) {
  const Block a = triangles, b = sides;
  for (Index i = 0; i < b.rows; i += kLanes) {
    const auto entry = [&](Index r, Index c) {
      return a.data + (r * (r + 1) / 2 + c) * a.stride + i;
    };
    const auto side = [&](Index r) { return b.data + r * b.stride + i; };
    for (Index r = 0; r < b.cols; ++r) {
      const Pack diagonal = Pack::load(entry(r, r));
      Pack pivot = diagonal, value = Pack::load(side(r));
      for (Index c = 0; c < r; ++c) {
        Pack sum = Pack::load(entry(r, c));
        for (Index k = 0; k < c; ++k)
          sum = multiply_add(-Pack::load(entry(r, k)), Pack::load(entry(c, k)), sum);
        sum = sum * Pack::load(entry(c, c));
        sum.store(entry(r, c));
        pivot = multiply_add(-sum, sum, pivot);
        value = multiply_add(-sum, Pack::load(side(c)), value);
      }
      const Pack inverse = where_less(diagonal * 1e-15, pivot, Pack(1.0) / sqrt(pivot));
      inverse.store(entry(r, r));
      (value * inverse).store(side(r));
    }
    for (Index r = b.cols - 1; r >= 0; --r) {
      Pack value = Pack::load(side(r));
      for (Index c = r + 1; c < b.cols; ++c)
        value = multiply_add(-Pack::load(entry(c, r)), Pack::load(side(c)), value);
      (value * Pack::load(entry(r, r))).store(side(r));
    }
  }
}

}  // namespace lsqcore::LSQCORE_ISA
