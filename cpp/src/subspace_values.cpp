// From samples to scores, and back.
#include "src/bad_values.h"
#include "src/sample_scores.h"

namespace lsqcore {
namespace {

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
  Samples samples = new_samples(x, gaps, subspace.mean, subspace.scale);
  const Panel v = first_axes(subspace, axes);
  std::optional<GappyRows> gappy;
  samples.by_entry = !subspace.ridges.empty();
  if (samples.by_entry &&
      moments_of(samples, false).counts.minCoeff() < static_cast<double>(x.rows())) {
    gappy.emplace(v, as_vector(subspace.ridges), true);
  } else if (samples.by_entry) {
    samples.gaps = {}, samples.by_entry = false;
  }
  write_scores(samples, v, distances != nullptr ? Matrix(-v.matrix().transpose()) : Matrix(),
               gappy ? &*gappy : nullptr, scores, distances);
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
                             write_block(block, block.spare, false, out, n);
                           });
}

}  // namespace lsqcore
