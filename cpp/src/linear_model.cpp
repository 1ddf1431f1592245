// The public entry points: argument checks and error messages.
#include "lsqcore/linear_model.h"

#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/bases.h"
#include "src/conversion.h"
#include "src/degree_table.h"
#include "src/model_fit.h"
#include "src/model_values.h"

namespace lsqcore {
namespace {

void require_points(const char* name, const Points& x) {
  if (x.empty()) throw std::invalid_argument(name + std::string(" needs at least one view"));
  for (const GridView& view : x) require_view(name, view, x.front().rows());
}

void require_finite_points(const char* name, const Points& x, const ValueRule& rule) {
  for (std::size_t v = 0; v < x.size(); ++v) {
    require_finite(x.size() == 1 ? name : name + ("[" + std::to_string(v) + "]"), x[v], rule);
  }
}

// Runs fit(weights), and explains any bad value that it meets.
template <class Fit>
auto checked(const char* x_name, const Observations& data, Fit fit) {
  require_points(x_name, data.x);
  const Index n = data.x.front().rows();
  require_view("y", data.y, n);
  if (data.weights) require_weights_view(*data.weights, n);
  const MatrixView weights = data.weights.value_or(MatrixView{});
  try {
    return fit(scan_weights(weights, n));
  } catch (const BadValue&) {
    require_valid_weights(weights, "");
    const ValueRule rule{weights, "", "pass nan_policy=\"omit\" to leave such rows out",
                         "drop that row"};
    require_finite_points(x_name, data.x, rule);
    require_finite("y", data.y, rule);
    throw std::range_error("the spread of the data is beyond float64; rescale them");
  }
}

LinearModel finish(FactoredModel factored, const Observations& data, const Weights& weights,
                   const RowOutputs& outputs) {
  LinearModel model = finish_model(std::move(factored), data, weights);
  if (outputs.fitted != nullptr || outputs.residuals != nullptr) {
    evaluate(model, data.x, &data.y, outputs);
  }
  return model;
}

// Runs pass(), which says whether all went finite, and explains it if not.
template <class Pass>
void at_points(const LinearModel& model, const Points& x, Missing missing, Pass pass) {
  const char* name = model.basis.powers.empty() ? "X" : "x";
  require_points(name, x);
  if (variable_count(x) != model.basis.variables) {
    throw std::invalid_argument(name + (" must have the " + std::to_string(model.basis.variables)) +
                                " variables of the fit, got " + std::to_string(variable_count(x)));
  }
  if (pass()) return;
  const char* if_nan = "drop that row, or fit with nan_policy=\"omit\" to get NaN there";
  require_finite_points(name, x,
                        {{}, "", missing == Missing::kThrow ? if_nan : nullptr, "drop that row"});
  if (missing == Missing::kThrow)
    throw std::range_error(name +
                           std::string(" lies so far out that the result overflows float64"));
}

}  // namespace

LinearModel ols(const Observations& data, bool intercept, const RowOutputs& outputs) {
  return checked("X", data, [&](const Weights& weights) {
    LinearModel model = finish(factor_affine(data, weights, intercept), data, weights, outputs);
    for (const double coefficient : model.coefficients) {
      if (std::isnan(coefficient))
        throw std::range_error("the coefficients are beyond the range of float64; rescale X or y");
    }
    return model;
  });
}

LinearModel polyfit(const Observations& data, const Degrees& degrees, const RowOutputs& outputs) {
  return checked("x", data, [&](const Weights& weights) {
    return finish(factor_polynomial(data, weights, degrees), data, weights, outputs);
  });
}

DegreeTable degree_table(const Observations& data, const Degrees& degrees) {
  if (data.y.cols() != 1)
    throw std::invalid_argument("y must have one column, got " + std::to_string(data.y.cols()));
  return checked("x", data,
                 [&](const Weights& weights) { return tabulate_degrees(data, weights, degrees); });
}

void predict(const LinearModel& model, const Points& x, double* out, Missing missing) {
  at_points(model, x, missing, [&] { return evaluate(model, x, nullptr, {out, nullptr}); });
}

void leverage(const LinearModel& model, const Points& x, double* out, Missing missing) {
  at_points(model, x, missing, [&] { return evaluate_leverage(model, x, out); });
}

std::vector<double> covariance_root(const LinearModel& model) {
  const Index terms = model.basis.terms(), rank = model.rank;
  const Matrix inverse = invert_triangle({model.triangle.data(), rank, rank});
  std::vector<int> exponents(model.exponents.begin(), model.exponents.begin() + terms);
  for (Index k = 0; k < rank; ++k) exponents[model.triangle_terms[k]] = model.triangle_exponents[k];
  const Conversion conversion(model.basis, exponents.data());

  std::vector<double> root(terms * rank);
  const Index pieces = piece_count(200.0 * static_cast<double>(terms * rank), rank);
  parallel_for(pieces, [&](Index piece) {
    std::vector<Precise> column;
    for (Index j = piece_start(piece, pieces, rank); j < piece_start(piece + 1, pieces, rank);
         ++j) {
      column.assign(terms, {0, 0});
      for (Index k = 0; k <= j; ++k) column[model.triangle_terms[k]].high = inverse(k, j);
      conversion.apply(column.data());
      for (Index k = 0; k < terms; ++k)
        root[j * terms + k] = times_power_of_two(column[k].high, -conversion.exponent(k));
      for (const int term : model.aliased) root[j * terms + term] = NAN;
    }
  });
  return root;
}

std::vector<double> standard_errors(const LinearModel& model) {
  const Index terms = model.basis.terms(), dof = model.observations - model.rank;
  std::vector<double> errors(terms * model.responses, NAN);
  if (dof == 0 || model.rank == 0) return errors;
  const std::vector<double> root = covariance_root(model);
  const Eigen::Map<const Matrix> rows(root.data(), terms, model.rank);
  for (Index k = 0; k < terms; ++k) {
    const double largest = rows.row(k).cwiseAbs().maxCoeff();  // Keeps the squares in range.
    const double norm =
        largest * (rows.row(k) / largest).norm() / std::sqrt(static_cast<double>(dof));
    for (Index j = 0; j < model.responses; ++j)
      errors[j * terms + k] = norm * model.residual_norms[j];
  }
  return errors;
}

}  // namespace lsqcore
