// Fits to more rows than memory holds: they arrive in chunks, and only their factor is kept. Errors
// are as in linear_model.h.
#pragma once
#include "lsqcore/latent.h"
#include "lsqcore/subspace.h"

namespace lsqcore {

// Plain data. It is empty until the first chunk, which sets its width.
struct Accumulator {
  Index variables = 0, responses = 0;
  Index samples = 0;           // Rows of positive weight.
  std::vector<double> shifts;  // Near the means of X and Y.
  // Column-major, and the lesser of `samples` and width() high. These rows have the cross products
  // of sqrt(W) [1 | X - shifts | Y - shifts]. If they are square they are triangular.
  std::vector<double> rows;
  double lightest = 1, heaviest = 1;  // Of the positive weights.

  Index width() const { return 1 + variables + responses; }
  Index height() const { return samples < width() ? samples : width(); }
};

// `y` may have no columns. If these throw, the accumulator is as it was.
void update(Accumulator& accumulator, const Observations& chunk);
void merge(Accumulator& accumulator, const Accumulator& other);

// As if only that response had been given, or none.
Accumulator with_response(const Accumulator& accumulator, std::optional<Index> response);

// There is no second pass to refine by, so the error is that of Householder QR on centred data.
// It throws if weights so unequal that they act as constraints have spoilt that.
LinearModel ols(const Accumulator& accumulator, bool intercept = true);

// In these, weights count as if their mean were 1.
Subspace pca(const Accumulator& accumulator, std::optional<Index> axes = {},
             bool standardise = false);
LatentModel latent_fit(const Accumulator& accumulator, const LatentOptions& options = {});

}  // namespace lsqcore
