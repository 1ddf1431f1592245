#include "src/curve_report.h"

namespace lsqcore {

// The inverse of the independent columns' triangle is a generalised inverse for all of them, which
// is right for whatever the data determine.
Index invert_slopes(const Linearisation& at, const CurveSource& source, Index parameters,
                    StepModel& scratch, double* root, int* inseparable) {
  const Index size = at.size();
  scratch.reset(at);
  scratch.solve_undamped();
  Matrix inverse = Matrix::Identity(size, size);
  const Matrix& r = scratch.triangle();
  Index rank = 0;
  for (Index k = 0; k < size; ++k) {
    if (scratch.is_dependent(k)) {
      inverse(k, k) = 0;
      continue;
    }
    ++rank;
    for (Index j = k; j >= 0; --j) {
      const double entry = inverse(j, k) /= r(j, j);
      for (Index i = 0; i < j; ++i) inverse(i, k) -= r(i, j) * entry;
      if (entry != 0) root[source.free[k] * parameters + source.free[j]] = entry / at.norms[j];
    }
  }

  // Each dependent column is a combination of the others. Those that take a real part are named.
  const auto slopes = at.triangle.topLeftCorner(size, size);
  for (Index k = 0; k < size; ++k) {
    if (!scratch.is_dependent(k)) continue;
    inseparable[source.free[k]] = 2;
    double* null = root + source.free[k] * parameters;
    null[source.free[k]] = at.norms[k] > 0 ? 1 / at.norms[k] : 1;
    Vector shares = Vector::Zero(size);
    for (int pass = 0; pass < 2; ++pass) {
      const Vector gap = slopes.col(k) - slopes.lazyProduct(shares);
      const Vector pull = slopes.transpose().lazyProduct(gap);
      shares += inverse.lazyProduct(Vector(inverse.transpose().lazyProduct(pull)));
    }
    for (Index j = 0; j < size; ++j) {
      const double doubt = std::min(4 * at.error * inverse.row(j).norm(), 0.01);
      if (!(std::abs(shares[j]) > doubt)) continue;
      inseparable[source.free[j]] = 1;
      null[source.free[j]] = -shares[j] / at.norms[j];
    }
  }
  return rank;
}

}  // namespace lsqcore
