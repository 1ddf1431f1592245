// The two loops of the singular value decomposition that take cubic time.
#pragma once
#include "kernels/columns.h"

namespace lsqcore::LSQCORE_ISA {

inline void reduce_columns(const ReductionStep& step) {
  const ReductionStep s = step;
  for (Index j = 0; j < s.columns.cols; ++j) {
    double* column = s.columns.data + j * s.columns.stride;
    const Pack pending = -s.row[j];
    const double dot = sum_over_rows<double>(s.columns.rows, [=](Index i, Pack partial) {
      const Pack entry = multiply_add(Pack::load(s.pending + i), pending, Pack::load(column + i));
      entry.store(column + i);
      return multiply_add(entry, Pack::load(s.v + i), partial);
    });
    const Pack multiple = -s.tau * dot, top = s.row[j] = column[s.top] - s.tau * dot;
    for (Index i = 0; i < s.columns.rows; i += kLanes) {
      const Pack entry = multiply_add(Pack::load(s.v + i), multiple, Pack::load(column + i));
      entry.store(column + i);
      if (j > 0) multiply_add(entry, top, Pack::load(s.image + i)).store(s.image + i);
    }
  }
}

// A sweep passes one column on from each rotation to the next, so that one stays in registers.
inline void rotate(const Rotation* rotations, Index count, double* strip, Index stride) {
  Index current = 0;
  Pack held[kPacksPerStep];
  const auto each = [](auto body) {
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) body(u, u * kLanes);
  };
  each([&](int u, int i) { held[u] = Pack::load(strip + i); });
  for (Index r = 0; r < count; ++r) {
    const Rotation rotation = rotations[r];
    double *first = strip + rotation.first * stride, *second = strip + rotation.second * stride;
    if (rotation.first != current) {
      each([&](int u, int i) {
        held[u].store(strip + current * stride + i);
        held[u] = Pack::load(first + i);
      });
    }
    const Pack cosine = rotation.cosine, sine = rotation.sine, minus_sine = -rotation.sine;
    each([&](int u, int i) {
      const Pack other = Pack::load(second + i);
      multiply_add(held[u], cosine, other * sine).store(first + i);
      held[u] = multiply_add(held[u], minus_sine, other * cosine);
    });
    current = rotation.second;
  }
  each([&](int u, int i) { held[u].store(strip + current * stride + i); });
}

}  // namespace lsqcore::LSQCORE_ISA
