#include "src/sample_scores.h"

#include <atomic>

#include "src/bad_values.h"

namespace lsqcore {

Samples new_samples(const GridView& x, const Gaps& gaps, const std::vector<double>& mean,
                    const std::vector<double>& scale) {
  require_view("X", x, x.rows());
  if (x.cols() != static_cast<Index>(mean.size()))
    throw std::invalid_argument("X must have " + std::to_string(mean.size()) +
                                " variables, as in the fit, got " + std::to_string(x.cols()));
  return {x, gaps, false, as_vector(mean),
          as_vector(scale).isOnes(0) ? Vector() : Vector(as_vector(scale).cwiseInverse())};
}

void write_block(const SampleBlock& block, const Block& values, bool marks_gaps, double* out,
                 Index n) {
  for (Index k = 0; k < values.cols; ++k) {
    Eigen::Map<Eigen::ArrayXd> to(out + k * n + block.row, block.count);
    const Eigen::Map<Eigen::ArrayXd> from(values.data + k * values.stride, block.count),
        present(block.present.data, block.count);
    marks_gaps ? to = from / present : to = from;  // Such rows hold 0, and 0 / 0 is NaN.
  }
}

void write_scores(const Samples& samples, const Panel& forward, const Matrix& back,
                  const GappyRows* gappy, double* scores, double* distances,
                  const double* offsets) {
  const Index n = samples.x.rows(), axes = forward.cols();
  const bool marks_gaps = gappy == nullptr && samples.may_have_gaps();
  std::atomic<bool> finite{true};
  samples.pass(
      {8.0 + 4.0 * static_cast<double>(axes), gappy != nullptr ? gappy->spare_columns() : axes + 1},
      [&](const SampleBlock& block, const Block&) {
        const Block u = columns_of(block.spare, 0, axes);
        gappy != nullptr ? gappy->fit(block)
                         : kernels().product(block.values, forward.block().data,
                                             forward.block().stride, false, u);
        if (!is_finite(axes > 0 ? columns_of(u, 0, 1) : block.values)) finite.store(false);
        write_block(block, u, marks_gaps, scores, n);
        for (Index k = 0; offsets != nullptr && k < axes; ++k)
          Eigen::Map<Eigen::ArrayXd>(scores + k * n + block.row, block.count) += offsets[k];
        if (distances == nullptr) return;
        if (gappy == nullptr) kernels().product(u, back.data(), axes, true, block.values);
        for (Index i = 0; i < block.count; ++i)
          u.data[i] = row_norm(block.values.data + i, block.values.cols, block.values.stride);
        write_block(block, columns_of(u, 0, 1), marks_gaps, distances, n);
      });
  if (finite.load()) return;
  samples.require_finite();
  throw std::range_error("the scores are beyond float64; rescale X");
}

}  // namespace lsqcore
