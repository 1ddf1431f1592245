#include "src/triangle.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// With `upper`, the right-hand sides are upper triangular, so each needs only a leading part of R.
void substitute(decltype(Kernels::solve) kernel, const Triangle<double>& r, Matrix& columns,
                bool upper = false) {
  const Index lanes = kernels().lanes, count = columns.cols(), packs = ceil_div(count, lanes);
  if (r.size == 0 || count == 0) return;
  const double work = 4.0 * static_cast<double>(r.size * (r.size + 8)) * static_cast<double>(count);
  const Index pieces = piece_count(work, packs);
  parallel(pieces, [&](Tasks& tasks) {
    const Buffer scratch(r.size * lanes);
    double* x = scratch.data();
    while (const auto piece = tasks.next()) {
      const Index end = std::min(count, piece_start(*piece + 1, pieces, packs) * lanes);
      for (Index first = piece_start(*piece, pieces, packs) * lanes; first < end; first += lanes) {
        const Index used = std::min(lanes, end - first);
        const Index size = upper ? first + used : r.size;
        std::fill_n(x, size * lanes, 0.0);
        for (Index lane = 0; lane < used; ++lane) {
          for (Index i = 0; i < size; ++i) x[i * lanes + lane] = columns(i, first + lane);
        }
        kernel({r.data, size, r.stride}, x);
        for (Index lane = 0; lane < used; ++lane) {
          for (Index i = 0; i < size; ++i) columns(i, first + lane) = x[i * lanes + lane];
        }
      }
    }
  });
}

}  // namespace

void solve_triangle(const Triangle<double>& r, Matrix& columns) {
  substitute(kernels().solve, r, columns);
}

void solve_transposed_triangle(const Triangle<double>& r, Matrix& columns) {
  substitute(kernels().solve_transposed, r, columns);
}

double estimate_condition(const Triangle<double>& r) {
  if (r.size == 0) return 1;
  const Buffer scratch(r.size * (kProbes + 3));
  double *norms = scratch.data() + r.size * (kProbes + 1), *sensitivity = norms + r.size;
  for (Index k = 0; k < r.size; ++k)
    norms[k] = Eigen::Map<const Vector>(r.data + k * r.stride, k + 1).norm();
  const Spectrum<double> spectrum = kernels().estimate(r, norms, sensitivity, scratch.data());
  return spectrum.norm * spectrum.inverse_norm;
}

Matrix invert_triangle(const Triangle<double>& r) {
  Matrix inverse = Matrix::Identity(r.size, r.size);
  substitute(kernels().solve, r, inverse, true);
  return inverse;
}

}  // namespace lsqcore
