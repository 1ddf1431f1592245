// Starts empty rows of R with rows taken out of the block.
//
// Folding into empty rows would work, but every row of the block would then meet every reflection.
// Moving rows out shortens the block as plain Householder QR does, which saves a third on a square
// matrix.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

struct Seed {
  static constexpr int kSize = kPanelColumns;
  double q[kSize][kSize];  // q[i] is the image of row i under an orthogonal map.

  // Finds, by Givens rotations, the map that makes a square of rows triangular with a diagonal >=
  // 0.
  void make(const double* square, Index stride) {
    double rows[kSize][2 * kSize];  // [square | I]
    for (int i = 0; i < kSize; ++i) {
      for (int k = 0; k < kSize; ++k)
        rows[i][k] = square[k * stride + i], rows[i][kSize + k] = i == k;
    }
    for (int j = 0; j < kSize; ++j) {
      for (int i = j + 1; i < kSize; ++i) {
        const double length_square = rows[j][j] * rows[j][j] + rows[i][j] * rows[i][j];
        if (length_square <= kNegligibleSquare) continue;
        const double length = sqrt(length_square), c = rows[j][j] / length, s = rows[i][j] / length;
        for (int k = 0; k < 2 * kSize; ++k) {
          const double upper = rows[j][k], lower = rows[i][k];
          rows[j][k] = c * upper + s * lower;
          rows[i][k] = c * lower - s * upper;
        }
      }
      const double sign = rows[j][j] < 0 ? -1 : 1;
      for (int i = 0; i < kSize; ++i) q[i][j] = sign * rows[j][kSize + i];
    }
  }

  // Moves kSize entries of a column of the block into R.
  LSQCORE_INLINE void move(double* __restrict from, double* __restrict r) const {
    for (int j = 0; j < kSize; ++j) r[j] = from[0] * q[0][j];
    for (int i = 1; i < kSize; ++i) {
      for (int j = 0; j < kSize; ++j) r[j] = multiply_add(from[i], q[i][j], r[j]);
    }
    for (int i = 0; i < kSize; ++i) from[i] = 0;
  }

  // The same for the panel's own columns, where rounding must not leave anything below the
  // diagonal.
  void start(double* square, Index stride, double* r, Index r_stride) {
    make(square, stride);
    for (int k = 0; k < kSize; ++k, r += r_stride) {
      move(square + k * stride, r);
      r[k] = abs(r[k]);
      for (int j = k + 1; j < kSize; ++j) r[j] = 0;
    }
  }
};

}  // namespace lsqcore::LSQCORE_ISA
