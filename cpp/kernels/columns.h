// Single passes over the columns of a block.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

// Sums term(i, sum) over i = 0, kLanes, ... in independent chains. `rows` is a multiple of kStep.
template <class Entry, class Term>
LSQCORE_INLINE Entry sum_over_rows(Index rows, Term term) {
  static_assert(kPacksPerStep == 4);
  Pack sums[kPacksPerStep] = {0.0, 0.0, 0.0, 0.0};
  for (Index i = 0; i < rows; i += kStep) {
    LSQCORE_UNROLL
    for (int u = 0; u < kPacksPerStep; ++u) sums[u] = term(i + u * kLanes, sums[u]);
  }
  return total<Entry>((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <class Entry>
LSQCORE_INLINE Entry square_norm(const double* column, Index rows) {
  return sum_over_rows<Entry>(rows, [column](Index i, Pack sum) {
    const Pack x = Pack::load(column + i);
    return multiply_add(x, x, sum);
  });
}

template <class Entry>
void square_norms(const Block& block, Entry* squares) {
  for (Index k = 0; k < block.cols; ++k) {
    squares[k] = square_norm<Entry>(block.data + k * block.stride, block.rows);
  }
}

// Rows with a factor of zero become zero, whatever they hold.
inline void scale_rows(const Block& block, const double* factors, double* out, Index out_stride) {
  const Index rows = block.rows;
  for (Index k = 0; k < block.cols; ++k) {
    const double* column = block.data + k * block.stride;
    for (Index i = 0; i < rows; i += kLanes) {
      const Pack factor = Pack::load(factors + i);
      where_less(0.0, factor, Pack::load(column + i) * factor).store(out + k * out_stride + i);
    }
  }
}

inline void root_weights(const double* weights, Index count, double unit, double* factors,
                         double* leftover) {
  for (Index i = 0; i < count; i += kLanes) {
    const Pack weight = Pack::load(weights + i);
    Pack root = sqrt(weight);
    if (leftover != nullptr) {
      root = power_of_two_floor(root);
      const Pack inverse = Pack(1.0) / root;
      where_less(0.0, weight, weight * inverse * inverse).store(leftover + i);
    }
    (root * unit).store(factors + i);
  }
}

inline void reflect(const double* v, double tau, Index swap, const Block& columns,
                    double* squares) {
  const Index rest = columns.rows - 1, body = rest / kStep * kStep;
  const double* tail = v + 1;  // v[0] stands for 1.
  for (Index k = 0; k < columns.cols; ++k) {
    double* head = columns.data + k * columns.stride;
    double* x = head + 1;
    const double top = head[swap];
    head[swap] = head[0];
    double product = top + sum_over_rows<double>(body, [=](Index i, Pack sum) {
                       return multiply_add(Pack::load(tail + i), Pack::load(x + i), sum);
                     });
    for (Index i = body; i < rest; ++i) product = multiply_add(tail[i], x[i], product);
    const double multiple = -tau * product;
    head[0] = top + multiple;
    double square = sum_over_rows<double>(body, [=](Index i, Pack sum) {
      const Pack y = multiply_add(Pack::load(tail + i), multiple, Pack::load(x + i));
      y.store(x + i);
      return multiply_add(y, y, sum);
    });
    for (Index i = body; i < rest; ++i) {
      x[i] = multiply_add(tail[i], multiple, x[i]);
      square = multiply_add(x[i], x[i], square);
    }
    squares[k] = square;
  }
}

}  // namespace lsqcore::LSQCORE_ISA
