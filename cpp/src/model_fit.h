// From checked observations to a LinearModel.
#pragma once
#include "lsqcore/linear_model.h"
#include "src/solve.h"

namespace lsqcore {

// A model with its basis and shifts chosen, and the factor of the data in that basis.
struct FactoredModel {
  LinearModel model;
  RankedFactor ranked;
};

RankRule rank_rule(const Basis& basis, const Weights& weights);

// These throw BadValue and TooFewPoints.
FactoredModel factor_affine(const Observations& data, const Weights& weights, bool intercept);
FactoredModel factor_polynomial(const Observations& data, const Weights& weights,
                                const Degrees& degrees);

// Solves, refines, converts to the caller's coefficients and keeps what later statistics need.
LinearModel finish_model(FactoredModel factored, const Observations& data, const Weights& weights);
// The same on any rows [terms | responses], of which so many have rounding errors of their own.
LinearModel finish_model(FactoredModel factored, const WeightedRows& rows, double independent_rows);

// Copies the triangle of the weighted rows into the model.
void keep_triangle(LinearModel& model, const Matrix& r, const Indices& order,
                   const std::vector<int>& exponents);

}  // namespace lsqcore
