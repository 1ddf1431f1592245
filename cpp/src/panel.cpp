#include "src/panel.h"

#include "runtime/pool.h"
#include "src/factor.h"
#include "src/random.h"
#include "src/triangle.h"

namespace lsqcore {

Panel product(const Block& from, Index height, const Eigen::Ref<const Matrix>& b) {
  constexpr Index kRows = 64;
  Panel out(height, b.cols());
  const Block to = out.block();
  const Index strips = ceil_div(from.rows, kRows);
  parallel(strips, piece_count(static_cast<double>(from.rows * b.size()), strips),
           [&](Tasks& tasks) {
             while (const auto strip = tasks.next()) {
               const Index row = *strip * kRows, rows = std::min(kRows, from.rows - row);
               kernels().product({from.data + row, rows, b.rows(), from.stride}, b.data(),
                                 b.outerStride(), false, {to.data + row, rows, to.cols, to.stride});
             }
           });
  return out;
}

Panel cross(const Block& a, const Block& b) {
  Panel out(a.cols, b.cols);
  const Index bands = ceil_div(a.cols, 8);
  const Index pieces = piece_count(static_cast<double>(a.rows * a.cols * b.cols), bands);
  parallel_for(pieces, [&](Index piece) {
    const Index first = 8 * piece_start(piece, pieces, bands),
                count = std::min(8 * piece_start(piece + 1, pieces, bands), a.cols) - first;
    Lookahead none{};
    kernels().add_cross(columns_of(a, first, count), b, false,
                        {out.block().data + first, 0, b.cols, out.block().stride}, none);
  });
  return out;
}

// A inv(R) is orthonormal to about the condition times the rounding, so a few rounds settle it.
void orthonormalise(Panel& columns) {
  if (!is_finite(columns.block())) throw std::range_error("the axes are beyond float64; rescale X");
  for (int round = 0; round < 12; ++round) {
    const ArrayRows rows(columns.view());
    Factor factor = factorize({rows, unit_weights(columns.rows())}, columns.cols());
    const Eigen::ArrayXd sines = factor.r.diagonal().array() / factor.square_norms.array().sqrt();
    if (!(sines > 1e-13).all()) {
      const Panel others = random_panel(columns.rows(), columns.cols(), round);
      for (Index k = 0; k < columns.cols(); ++k) {
        if (!(sines[k] > 1e-13)) columns.matrix().col(k) = others.matrix().col(k);
      }
      continue;
    }
    for (Index k = 0; k < columns.cols(); ++k)
      scale_by_power_of_two(&columns.matrix()(0, k), columns.rows(), -factor.exponents[k]);
    columns = product(columns, invert_triangle(leading_triangle(factor.r, columns.cols())));
    if ((1 - sines.square()).sum() < 0.25) return;
  }
  throw std::range_error("the axes could not be made orthogonal");
}

Panel random_panel(Index rows, Index cols, std::uint64_t seed) {
  Panel panel(rows, cols);
  Random random(seed, rows);
  for (double& entry : panel.matrix().reshaped()) entry = random.uniform() - 0.5;
  return panel;
}

}  // namespace lsqcore
