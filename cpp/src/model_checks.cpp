#include "src/model_checks.h"

#include "src/bases.h"

namespace lsqcore {
namespace {

const char* name_of_points(const Basis& basis) { return basis.powers.empty() ? "X" : "x"; }

void require_points(const char* name, const Points& x) {
  if (x.empty()) throw std::invalid_argument(name + std::string(" needs at least one view"));
  for (const GridView& view : x) require_view(name, view, x.front().rows());
}

}  // namespace

void require_observations(const char* x_name, const Observations& data) {
  require_points(x_name, data.x);
  const Index n = data.x.front().rows();
  require_view("y", data.y, n);
  if (data.weights) require_weights_view(*data.weights, n);
}

void require_some_row(const Weights& weights) {
  if (weights.count == 0)
    throw TooFewPoints("there is no row to fit: each is missing or has weight 0, or X is empty");
}

void require_in_range(const double* coefficients, Index count) {
  if (std::any_of(coefficients, coefficients + count, [](double c) { return !std::isfinite(c); }))
    throw std::range_error("the coefficients are beyond the range of float64; rescale X or y");
}

ValueRule fit_value_rule(const MatrixView& weights) {
  return {weights, "", "pass nan_policy=\"omit\" to leave such rows out", "drop that row"};
}

void require_finite_points(const char* name, const Points& x, const ValueRule& rule) {
  for (std::size_t v = 0; v < x.size(); ++v) {
    require_finite(x.size() == 1 ? name : name + ("[" + std::to_string(v) + "]"), x[v], rule);
  }
}

void explain_bad_value(const char* x_name, const Observations& data, bool y_has_gaps) {
  ValueRule rule = fit_value_rule(data.weights.value_or(MatrixView{}));
  require_valid_weights(rule.weights, "");
  require_finite_points(x_name, data.x, rule);
  if (y_has_gaps) rule.if_nan = nullptr;
  require_finite("y", data.y, rule);
  throw std::range_error("the spread of the data is beyond float64; rescale them");
}

void require_new_points(const Basis& basis, const Points& x) {
  const char* name = name_of_points(basis);
  require_points(name, x);
  if (variable_count(x) != basis.variables) {
    throw std::invalid_argument(name + (" must have the " + std::to_string(basis.variables)) +
                                " variables of the fit, got " + std::to_string(variable_count(x)));
  }
}

void explain_bad_point(const Basis& basis, const Points& x, Missing missing) {
  const char* name = name_of_points(basis);
  const char* if_nan = "drop that row, or fit with nan_policy=\"omit\" to get NaN there";
  require_finite_points(name, x,
                        {{}, "", missing == Missing::kThrow ? if_nan : nullptr, "drop that row"});
  if (missing == Missing::kThrow)
    throw std::range_error(name +
                           std::string(" lies so far out that the result overflows float64"));
}

}  // namespace lsqcore
