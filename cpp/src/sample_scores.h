// The scores of new samples, for every model that has them.
#pragma once
#include "src/gappy_rows.h"

namespace lsqcore {

inline Eigen::Map<const Vector> as_vector(const std::vector<double>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

// Checks that x has the model's variables. `scale` may be empty.
Samples new_samples(const GridView& x, const Gaps& gaps, const std::vector<double>& mean,
                    const std::vector<double>& scale);

// Writes the samples times `forward`, or else what `gappy` makes of them. Unless null, `distances`
// takes the length of each sample plus its scores times `back`. Rows that are left out get NaN.
// Unless null, `offsets` are added to the columns of the scores.
void write_scores(const Samples& samples, const Panel& forward, const Matrix& back,
                  const GappyRows* gappy, double* scores, double* distances,
                  const double* offsets = nullptr);

// To a column-major array of n rows.
void write_block(const SampleBlock& block, const Block& values, bool marks_gaps, double* out,
                 Index n);

}  // namespace lsqcore
