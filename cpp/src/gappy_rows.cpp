#include "src/gappy_rows.h"

#include "runtime/pool.h"
#include "src/row_source.h"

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

Index rows_with_values(const Samples& samples) {
  const Vector ones = Vector::Ones(samples.cols());
  const Panel total = samples.pass({8, 1, 1, 1}, [&](const SampleBlock& block, const Block& out) {
    kernels().product(block.present, ones.data(), 0, false, block.spare);
    out.data[0] += Eigen::Map<Eigen::ArrayXd>(block.spare.data, block.count).min(1.0).sum();
  });
  return static_cast<Index>(total.matrix()(0, 0));
}

// The first few rows usually join them all.
void require_linked_columns(const Samples& samples) {
  const Index p = samples.cols();
  Indices leader = first_indices(p);
  const auto leader_of = [&](Index k) {
    while (leader[k] != k) k = leader[k] = leader[leader[k]];
    return k;
  };
  Vector row(p);
  Index groups = p;
  const double nodata = samples.stored_nodata();
  for (Index i = 0; i < samples.x.rows() && groups > 1; ++i) {
    load_grid(samples.x, i, 0, {row.data(), 1, p, 1});
    for (Index k = 0, first = -1; k < p; ++k) {
      if (std::isnan(row[k]) || row[k] == nodata) continue;
      if (first < 0) first = leader_of(k);
      const Index other = leader_of(k);
      groups -= other != first, leader[other] = first;
    }
    if (i % 64 == 63) checkpoint();
  }
  for (Index k = 1; k < p; ++k) {
    if (leader_of(k) == leader_of(0)) continue;
    throw TooFewPoints(
        "no row of X links column " + std::to_string(k) +
        " with column 0, even through other columns; fit the groups of columns separately");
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
