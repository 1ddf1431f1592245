#include "src/gappy_rows.h"

namespace lsqcore {

void multiply_pairs(const Block& columns, const Block& out) {
  const auto column = [](const Block& block, Index k) {
    return Words{block.data + k * block.stride, nullptr};
  };
  for (Index r = 0; r < columns.cols; ++r) {
    for (Index c = 0; c <= r; ++c)
      kernels().multiply(column(columns, r), column(columns, c), columns.rows,
                         column(out, pair_count(r) + c));
  }
}

GappyRows::GappyRows(const Panel& basis, Vector ridges, bool spares_whole_rows)
    : basis_(basis),
      ridges_(std::move(ridges)),
      spares_whole_rows_(spares_whole_rows),
      back_(-basis.matrix().transpose()),
      pairs_(basis.rows(), pair_count(basis.cols()) + 1) {
  multiply_pairs(basis.block(), pairs_.block());
  pairs_.matrix().rightCols(1).setOnes();
}

void GappyRows::fit(const SampleBlock& block) const {
  const Kernels& kernel = kernels();
  const Index k = basis_.cols();
  const Block scores = columns_of(block.spare, 0, k),
              normal = columns_of(block.spare, k, pairs_.cols());
  kernel.product(block.values, basis_.block().data, basis_.block().stride, false, scores);
  kernel.product(block.present, pairs_.block().data, pairs_.block().stride, false, normal);
  const auto line = [&](Index j) {
    return Eigen::Map<Eigen::ArrayXd>(normal.data + j * normal.stride, normal.rows);
  };
  auto is_ridged = line(normal.cols - 1);
  is_ridged = (static_cast<double>(basis_.rows() + !spares_whole_rows_) - is_ridged).min(1.0);
  for (Index r = 0; r < k; ++r) line(pair_count(r + 1) - 1) += ridges_[r] * is_ridged;
  kernel.solve_small_systems(normal, scores);
  kernel.product(scores, back_.data(), k, true, block.values);
  kernel.clear_gaps(block.values, block.present.data, block.present.stride);
}

}  // namespace lsqcore
