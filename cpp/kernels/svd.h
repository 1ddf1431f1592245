// The loops of the singular value and symmetric eigenvalue decompositions that take cubic time.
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
      prefetch(reinterpret_cast<const char*>(column + s.columns.stride + i));
      if (j >= s.skipped) multiply_add(entry, top, Pack::load(s.image + i)).store(s.image + i);
    }
  }
}

// The squares of kLanes x kLanes along the diagonal are kept whole. An entry below them also stands
// for its mirror image.
template <int Cols>
LSQCORE_INLINE void reduce_symmetric_columns(const SymmetricStep s, Index j) {
  Pack minus_old_v[Cols], minus_w[Cols], v[Cols], dots[Cols];
  LSQCORE_UNROLL
  for (int u = 0; u < Cols; ++u)
    minus_old_v[u] = -s.old_v[j + u], minus_w[u] = -s.w[j + u], v[u] = s.v[j + u], dots[u] = 0.0;
  const auto visit = [&](Index i, bool is_mirrored) {
    const Pack old_v = Pack::load(s.old_v + i), w = Pack::load(s.w + i),
               v_here = Pack::load(s.v + i);
    Pack image = Pack::load(s.image + i);
    LSQCORE_UNROLL
    for (int u = 0; u < Cols; ++u) {
      double* at = s.matrix.data + (j + u) * s.matrix.stride + i;
      const Pack entry =
          multiply_add(old_v, minus_w[u], multiply_add(w, minus_old_v[u], Pack::load(at)));
      entry.store(at);
      dots[u] = multiply_add(entry, v_here, dots[u]);
      image = multiply_add(entry, v[u], image);
    }
    if (is_mirrored) image.store(s.image + i);
  };
  const Index top = j / kLanes * kLanes;
  visit(top, false);
  for (Index i = top + kLanes; i < s.matrix.cols; i += kLanes) visit(i, true);
  LSQCORE_UNROLL
  for (int u = 0; u < Cols; ++u) s.image[j + u] += sum(dots[u]);
}

inline void reduce_symmetric(const SymmetricStep& step) {
  constexpr int kCols = kLanes == 8 ? 4 : 2;
  for (Index j = step.first, count = 0; j < step.end; j += count) {
    count = lesser(kCols - j % kCols, step.end - j);
    with_constant<kCols>(count, [&](auto cols) { reduce_symmetric_columns<cols>(step, j); });
  }
}

// Each pass finishes one reflection and takes the products for the next.
inline void reflect_strip(const Block& reflectors, const double* taus, bool undoes, double* strip) {
  const Index n = reflectors.cols;
  Pack multiples[kPacksPerStep] = {0.0, 0.0, 0.0, 0.0};
  const double* last = reflectors.data;
  for (Index done = 0; done < n; ++done) {
    // The last column holds only zeros, so it serves to finish.
    const Index k = undoes && done < n - 1 ? n - 2 - done : done;
    const double* v = reflectors.data + k * reflectors.stride;
    Pack dots[kPacksPerStep] = {0.0, 0.0, 0.0, 0.0};
    for (Index i = undoes ? n - 1 - done : done; i < n; ++i) {
      LSQCORE_UNROLL
      for (int u = 0; u < kPacksPerStep; ++u) {
        double* at = strip + i * kStep + u * kLanes;
        const Pack entry = multiply_add(multiples[u], last[i], Pack::load(at));
        entry.store(at);
        dots[u] = multiply_add(entry, v[i], dots[u]);
      }
    }
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) multiples[u] = dots[u] * -taus[k];
    last = v;
  }
}

// A sweep passes one column on from each rotation to the next, so that one stays in registers.
inline void rotate(const Rotation* rotations, Index count, bool undoes, double* strip) {
  Index current = 0;
  Pack held[kPacksPerStep];
  const auto each = [](auto body) {
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) body(u, u * kLanes);
  };
  each([&](int u, int i) { held[u] = Pack::load(strip + i); });
  for (Index r = 0; r < count; ++r) {
    Rotation rotation = rotations[undoes ? count - 1 - r : r];
    if (undoes) rotation = {rotation.second, rotation.first, rotation.cosine, rotation.sine};
    double *first = strip + rotation.first * kStep, *second = strip + rotation.second * kStep;
    if (rotation.first != current) {
      each([&](int u, int i) {
        held[u].store(strip + current * kStep + i);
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
  each([&](int u, int i) { held[u].store(strip + current * kStep + i); });
}

}  // namespace lsqcore::LSQCORE_ISA
