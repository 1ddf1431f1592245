#include "src/robust_basis.h"

#include "src/bases.h"
#include "src/model_rows.h"
#include "src/random.h"

namespace lsqcore {
namespace {

constexpr double kFar = 12;  // Median distances.

}  // namespace

Indices spread_rows(const double* roots, Index rows, Index count, Index most) {
  const Index size = std::min(count, most);
  Indices chosen(size);
  Random random(0, 0);  // Evenly spaced rows could all meet outliers that come periodically.
  for (Index k = 0; k < size; ++k) {
    const Index start = piece_start(k, size, count);
    chosen[k] = size == count ? k : start + random.below(piece_start(k + 1, size, count) - start);
  }
  for (Index row = 0, seen = 0, k = 0; count < rows && k < size; ++row) {
    if (roots[row] > 0 && seen++ == chosen[k]) chosen[k++] = row;
  }
  return chosen;
}

Basis bulk_affine(const Points& x, bool intercept, const Indices& rows) {
  Basis basis;
  basis.variables = variable_count(x);
  basis.has_constant = intercept;
  if (intercept) basis.shifts = typical_values(x, rows);
  return basis;
}

Basis bulk_polynomial(const Points& x, const Degrees& degrees, const Weights& weights,
                      const Indices& rows) {
  Basis basis = polynomial_terms(variable_count(x), degrees, weights.count);
  const std::vector<double> medians = typical_values(x, rows);
  std::vector<double> values(rows.size()), distances(rows.size());
  for (Index v = 0; v < basis.variables; ++v) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      load_points(x, rows[i], v, {&values[i], 1, 1, 1});
      distances[i] = std::abs(values[i] - medians[v]);
    }
    // The median of the distances that are not zero, for a variable that is mostly one value.
    const auto zeros =
        std::partition(distances.begin(), distances.end(), [](double d) { return d > 0; });
    const auto middle = distances.begin() + std::max<Index>(zeros - distances.begin() - 1, 0) / 2;
    std::nth_element(distances.begin(), middle, zeros);
    Range range;
    for (const double value : values) {
      if (std::abs(value - medians[v]) <= kFar * *middle) range.cover(value, value);
    }
    append_chebyshev(basis, v, range.least < range.most ? range : range_of(x, v, weights));
  }
  return basis;
}

}  // namespace lsqcore
