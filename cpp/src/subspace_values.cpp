// From samples to scores, and back.
#include <atomic>

#include "src/bad_values.h"
#include "src/gappy_rows.h"

namespace lsqcore {
namespace {

Eigen::Map<const Vector> as_vector(const std::vector<double>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

void require_fitted_axes(const Subspace& subspace, Index axes) {
  if (axes < 1 || axes > subspace.axes()) {
    throw std::invalid_argument("the number of axes must be from 1 to " +
                                std::to_string(subspace.axes()) + ", as fitted, got " +
                                std::to_string(axes));
  }
}

Panel first_axes(const Subspace& subspace, Index axes) {
  require_fitted_axes(subspace, axes);
  return Panel(Eigen::Map<const Matrix>(subspace.components.data(), subspace.variables(), axes));
}

// Rows that are not present become NaN.
void write(const SampleBlock& block, const Block& values, bool marks_gaps, double* out, Index n) {
  for (Index k = 0; k < values.cols; ++k) {
    Eigen::Map<Eigen::ArrayXd> to(out + k * n + block.row, block.count);
    const Eigen::Map<Eigen::ArrayXd> from(values.data + k * values.stride, block.count),
        present(block.present.data, block.count);
    marks_gaps ? to = from / present : to = from;  // Such rows hold 0, and 0 / 0 is NaN.
  }
}

}  // namespace

void keep_axes(Subspace& subspace, Index axes) {
  require_fitted_axes(subspace, axes);
  for (Index k = subspace.axes() - 1; k >= axes; --k)
    subspace.residual_deviation =
        std::hypot(subspace.residual_deviation, subspace.axis_deviations[k]);
  subspace.axis_deviations.resize(axes);
  subspace.components.resize(axes * subspace.variables());
  subspace.components.shrink_to_fit();
}

void transform(const Subspace& subspace, const GridView& x, Index axes, const Gaps& gaps,
               double* scores, double* distances) {
  const Index n = x.rows(), p = subspace.variables();
  require_view("X", x, n);
  if (x.cols() != p)
    throw std::invalid_argument("X must have " + std::to_string(p) +
                                " variables, as in the fit, got " + std::to_string(x.cols()));
  const Panel v = first_axes(subspace, axes);
  const Matrix back = -v.matrix().transpose();
  Samples samples{x, gaps, !subspace.ridges.empty(), as_vector(subspace.mean)};
  if (!as_vector(subspace.scale).isOnes(0))
    samples.factors = as_vector(subspace.scale).cwiseInverse();
  std::optional<GappyRows> gappy;
  if (samples.by_entry && moments_of(samples, false).counts.minCoeff() < static_cast<double>(n)) {
    gappy.emplace(v, as_vector(subspace.ridges), true);
  } else if (samples.by_entry) {
    samples.gaps = {}, samples.by_entry = false;
  }
  const bool marks_gaps = !gappy && samples.may_have_gaps();
  std::atomic<bool> finite{true};
  samples.pass({8.0 + 4.0 * static_cast<double>(axes), gappy ? gappy->spare_columns() : axes},
               [&](const SampleBlock& block, const Block&) {
                 const Block u = columns_of(block.spare, 0, axes);
                 gappy
                     ? gappy->fit(block)
                     : kernels().product(block.values, v.block().data, v.block().stride, false, u);
                 if (!is_finite(columns_of(u, 0, 1))) finite.store(false);
                 write(block, u, marks_gaps, scores, n);
                 if (distances == nullptr) return;
                 if (!gappy) kernels().product(u, back.data(), axes, true, block.values);
                 for (Index i = 0; i < block.count; ++i)
                   u.data[i] = row_norm(block.values.data + i, p, block.values.stride);
                 write(block, columns_of(u, 0, 1), marks_gaps, distances, n);
               });
  if (finite.load()) return;
  samples.require_finite();
  throw std::range_error("the scores are beyond float64; rescale X");
}

void inverse_transform(const Subspace& subspace, const GridView& scores, double* out) {
  const Index n = scores.rows(), p = subspace.variables(), axes = scores.cols();
  require_view("scores", scores, n);
  Matrix back(axes + 1, p);  // The column of ones that follows the scores brings in the mean.
  back << first_axes(subspace, axes).matrix().transpose() * as_vector(subspace.scale).asDiagonal(),
      as_vector(subspace.mean).transpose();
  Samples{scores, {}}.pass({8.0 + 4.0 * static_cast<double>(p), p},
                           [&](const SampleBlock& block, const Block&) {
                             kernels().product(columns_of(block.values, 0, axes + 1), back.data(),
                                               axes + 1, false, block.spare);
                             write(block, block.spare, false, out, n);
                           });
}

}  // namespace lsqcore
