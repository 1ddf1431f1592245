#include "src/model_fit.h"

#include <string>

#include "src/bases.h"
#include "src/model_checks.h"
#include "src/model_rows.h"
#include "src/report.h"

namespace lsqcore {
namespace {

RankedFactor factor_model(const LinearModel& model, const Observations& data,
                          const Weights& weights) {
  const ModelRows source(model, data);
  return reveal_rank(factorize({source, weights}, model.basis.terms()),
                     rank_rule(model.basis, weights), weights.count);
}

// Records the dependencies among the terms, and gives the slopes their least norm.
void resolve_aliases(LinearModel& model, const WeightedRows& rows, Solution& solution) {
  const RankedFactor& ranked = solution.ranked;
  const Index rank = ranked.rank, terms = ranked.factor.pivots;
  Matrix w = shorten(rows, solution);

  const Basis& basis = model.basis;
  std::vector<bool> aliased(terms);
  for (Index j = rank; j < terms; ++j) {
    aliased[ranked.order[j]] = true;
    // The same relation among unshifted variables needs a constant unless these terms cancel.
    double constant = 0, size = 0;
    bool varies = false;
    const auto add = [&](Index k, double multiple) {
      const Index term = ranked.order[k];
      const std::vector<int>& exponents = ranked.factor.exponents;
      const double part =
          multiple *
          (term == 0 ? 1
                     : times_power_of_two(-basis.shifts[term - 1], exponents[0] - exponents[term]));
      constant += part;
      const double doubt =
          1e-13 + ranked.rounding_at(k) + ranked.rounding_at(j);  // Of the multiple.
      size +=
          doubt * std::abs(part) + 1e-9 * std::abs(multiple) * ranked.norms[k] / ranked.norms[0];
    };
    for (Index k = 0; k < rank; ++k) {
      double& multiple = w(k, j - rank);
      multiple *= ranked.norms[j] / ranked.norms[k];  // From unit columns to stored ones.
      if (multiple == 0) continue;
      if (basis.has_constant) add(k, multiple);
      if (k > 0 || !basis.has_constant) aliased[ranked.order[k]] = varies = true;
    }
    if (!basis.has_constant || !varies) continue;
    add(j, -1);
    if (std::abs(constant) > size) aliased[0] = true;
  }
  for (Index term = 0; term < terms; ++term) {
    if (aliased[term]) model.aliased.push_back(static_cast<int>(term));
  }
  model.dependency_order.assign(ranked.order.begin(), ranked.order.end());
  model.dependencies.assign(w.data(), w.data() + w.size());
}

}  // namespace

RankRule rank_rule(const Basis& basis, const Weights& weights) {
  return {rounding_level(weights.count, basis.terms()), basis.has_constant, data_rounding(basis)};
}

FactoredModel factor_affine(const Observations& data, const Weights& weights, bool intercept) {
  require_some_row(weights);
  LinearModel model;
  model.basis.variables = variable_count(data.x);
  model.basis.has_constant = intercept;
  if (intercept) {
    const Indices rows = typical_rows(weights, data.y.rows());
    model.basis.shifts = typical_values(data.x, rows);
    model.response_shifts = typical_values(data.y, rows);
  }
  RankedFactor ranked = factor_model(model, data, weights);
  return {std::move(model), std::move(ranked)};
}

FactoredModel factor_polynomial(const Observations& data, const Weights& weights,
                                const Degrees& degrees) {
  LinearModel model;
  model.basis = polynomial_terms(variable_count(data.x), degrees, weights.count);
  use_chebyshev(model.basis, data.x, weights);
  model.response_shifts = typical_values(data.y, typical_rows(weights, data.y.rows()));
  RankedFactor ranked = factor_model(model, data, weights);
  if (ranked.rank < model.basis.terms() || ranked.condition() > 1e5) {
    LinearModel other = model;
    use_newton(other.basis, data.x, weights);
    RankedFactor second = factor_model(other, data, weights);
    if (second.rank > ranked.rank ||
        (second.rank == ranked.rank && second.condition() < ranked.condition())) {
      return {std::move(other), std::move(second)};
    }
  }
  return {std::move(model), std::move(ranked)};
}

void keep_triangle(LinearModel& model, const Matrix& r, const Indices& order,
                   const std::vector<int>& exponents) {
  const Index rank = model.rank;
  model.triangle.resize(rank * rank);
  Eigen::Map<Matrix>(model.triangle.data(), rank, rank) = r.topLeftCorner(rank, rank);
  model.triangle_terms.assign(order.begin(), order.begin() + rank);
  model.triangle_exponents.resize(rank);
  for (Index k = 0; k < rank; ++k) model.triangle_exponents[k] = exponents[order[k]];
}

LinearModel finish_model(FactoredModel factored, const Observations& data, const Weights& weights) {
  const LinearModel frame = factored.model;
  double independent_rows = weights.effective_count;
  if (!frame.basis.powers.empty()) {  // Computed terms round alike wherever a value repeats.
    const auto terms = static_cast<double>(frame.basis.terms());
    independent_rows =
        std::min(independent_rows, std::max(terms, distinct_values(data.x, frame.basis)));
  }
  return finish_model(std::move(factored), {ModelRows(frame, data), weights}, independent_rows);
}

LinearModel finish_model(FactoredModel factored, const WeightedRows& rows,
                         double independent_rows) {
  LinearModel& model = factored.model;
  const Weights& weights = rows.weights;
  const Index terms = model.basis.terms(), q = rows.source.cols() - terms;
  Solution solution = solve(rows, std::move(factored.ranked), rank_rule(model.basis, weights));
  const RankedFactor& ranked = solution.ranked;
  if (ranked.rank < terms && !model.basis.powers.empty()) {
    throw TooFewPoints(
        "the points determine only " + std::to_string(ranked.rank) + " of the " +
        std::to_string(terms) +
        " terms: too few are distinct, or they lie on or very near a line or curve; lower the "
        "degree, "
        "set max_degrees, or rotate or transform x so that the points fill their box");
  }
  Report report(model, ranked);
  Weights independent = weights;
  independent.effective_count = independent_rows;
  refine({rows.source, independent}, solution,
         [&](Index j, Perturbation error) { return report.falls_short(solution.x, j, error); });
  if (ranked.rank < terms) resolve_aliases(model, rows, solution);

  model.responses = q;
  model.observations = weights.count;
  model.rank = ranked.rank;
  model.coefficients.resize(terms * q);
  model.rss.resize(q);
  model.residual_norms.resize(q);
  model.explained_norms.resize(q);
  const Matrix& r = solution.weighted ? solution.weighted->r : ranked.factor.r;
  const std::vector<int>& exponents =
      solution.weighted ? solution.weighted->exponents : ranked.factor.exponents;
  keep_triangle(model, r, solution.weighted ? solution.weighted->order : ranked.order, exponents);
  for (Index j = 0; j < q; ++j) {
    report.write(solution.x, j, model.coefficients.data() + j * terms);
    model.rss[j] = solution.rss[j].value();
    model.residual_norms[j] = solution.rss[j].root();
    const auto explained =
        r.col(terms + j).head(model.rank).tail(model.rank - model.basis.has_constant);
    model.explained_norms[j] =
        times_power_of_two(safe_norm(explained.data(), explained.size(), explained.squaredNorm()),
                           exponents[terms + j]);
    double parts = 0;
    for (Index k = 0; k < terms; ++k)
      parts += solution.x.high(k, j) * solution.x.high(k, j) * ranked.factor.square_norms[k];
    model.cancels |= parts > 1e4 * ranked.factor.square_norms[terms + j];
  }
  model.exponents = ranked.factor.exponents;
  for (int& exponent : model.exponents) exponent -= weights.exponent;
  model.high.assign(solution.x.high.data(), solution.x.high.data() + terms * q);
  model.low.assign(solution.x.low.data(), solution.x.low.data() + terms * q);
  return std::move(model);
}

}  // namespace lsqcore
