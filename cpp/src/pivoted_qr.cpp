#include "src/pivoted_qr.h"

#include "runtime/pool.h"

namespace lsqcore {

PivotedQr::PivotedQr(Matrix& matrix, const Vector& units, Index most_steps, double tolerance,
                     Vector row_noise)
    : matrix_(matrix), order_(first_indices(units.size())) {
  const Index rows = matrix.rows(), candidates = units.size();
  Vector squares(matrix.cols());
  for (Index k = 0; k < candidates; ++k) squares[k] = matrix.col(k).squaredNorm();
  for (Index j = 0; j < std::min({most_steps, rows, candidates}); ++j) {
    Index pivot = -1;
    double best = tolerance, norm = 0;
    for (Index k = j; k < candidates; ++k) {
      const double unit = units[order_[k]],
                   remaining = safe_norm(&matrix(j, k), rows - j, squares[k]);
      if (unit > 0 && remaining / unit > best) pivot = k, best = remaining / unit, norm = remaining;
    }
    if (pivot < 0) break;
    matrix.col(j).swap(matrix.col(pivot));
    std::swap(order_[j], order_[pivot]);

    auto v = matrix.col(j).tail(rows - j);
    Index swap = 0;
    v.cwiseAbs().maxCoeff(&swap);
    std::swap(v[0], v[swap]);
    const double alpha = v[0], beta = -std::copysign(norm, alpha);
    v /= alpha - beta;
    v[0] = beta;
    reflections_.push_back({(beta - alpha) / beta, swap});
    reflect(j, swap, matrix, j + 1, squares.data());

    if (row_noise.size() == 0) continue;
    std::swap(row_noise[j], row_noise[j + swap]);
    for (Index k = j + 1; k < candidates; ++k) {
      auto rest = matrix.col(k).tail(rows - j - 1).array();
      rest = (rest.abs() > row_noise.tail(rows - j - 1).array()).select(rest, 0);
      squares[k] = rest.square().sum();
    }
  }
}

void PivotedQr::reflect(Index step, Index swap, Matrix& columns, Index first,
                        double* squares) const {
  const Index length = matrix_.rows() - step, count = columns.cols() - first;
  if (count == 0) return;
  const Index pieces =
      piece_count(12.0 * static_cast<double>(length * count), std::min<Index>(count, 64));
  parallel_for(pieces, [&](Index piece) {
    const Index begin = first + piece_start(piece, pieces, count);
    const Index end = first + piece_start(piece + 1, pieces, count);
    kernels().reflect(&matrix_(step, step), reflections_[step].tau, swap,
                      {&columns(step, begin), length, end - begin, columns.rows()},
                      squares + begin);
  });
  checkpoint();
}

void PivotedQr::apply_q(Matrix& columns) const {
  Vector unused(columns.cols());
  for (Index j = steps() - 1; j >= 0; --j) {
    reflect(j, 0, columns, 0, unused.data());
    columns.row(j).swap(columns.row(j + reflections_[j].swap));
  }
}

void PivotedQr::discard_q() {
  for (Index j = 0; j < steps(); ++j) matrix_.col(j).tail(matrix_.rows() - j - 1).setZero();
}

}  // namespace lsqcore
