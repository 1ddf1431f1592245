// The public entry points: argument checks and error messages.
#include "lsqcore/linear_model.h"

#include "runtime/pool.h"

#include "src/bases.h"
#include "src/conversion.h"
#include "src/degree_table.h"
#include "src/model_checks.h"
#include "src/model_fit.h"
#include "src/model_values.h"
#include "src/svd.h"

namespace lsqcore {
namespace {

LinearModel finish(FactoredModel factored, const Observations& data, const Weights& weights,
                   const RowOutputs& outputs) {
  LinearModel model = finish_model(std::move(factored), data, weights);
  if (outputs.fitted != nullptr || outputs.residuals != nullptr) {
    evaluate(model, data.x, &data.y, outputs);
  }
  return model;
}

}  // namespace

LinearModel ols(const Observations& data, bool intercept, const RowOutputs& outputs) {
  return checked("X", data, false, [&](const Weights& weights) {
    LinearModel model = finish(factor_affine(data, weights, intercept), data, weights, outputs);
    require_in_range(model.coefficients.data(), static_cast<Index>(model.coefficients.size()));
    return model;
  });
}

LinearModel polyfit(const Observations& data, const Degrees& degrees, const RowOutputs& outputs) {
  return checked("x", data, false, [&](const Weights& weights) {
    return finish(factor_polynomial(data, weights, degrees), data, weights, outputs);
  });
}

std::vector<int> polynomial_powers(Index variables, const Degrees& degrees) {
  return polynomial_terms(variables, degrees, kMaxTerms).powers;
}

DegreeTable degree_table(const Observations& data, const Degrees& degrees) {
  if (data.y.cols() != 1)
    throw std::invalid_argument("y must have one column, got " + std::to_string(data.y.cols()));
  return checked("x", data, false,
                 [&](const Weights& weights) { return tabulate_degrees(data, weights, degrees); });
}

void predict(const LinearModel& model, const Points& x, double* out, Missing missing) {
  at_points(model.basis, x, missing, [&] { return evaluate(model, x, nullptr, {out, nullptr}); });
}

void leverage(const LinearModel& model, const Points& x, double* out, Missing missing) {
  at_points(model.basis, x, missing, [&] { return evaluate_leverage(model, x, out); });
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
    for (Index j = piece_start(piece, pieces, rank); j < piece_start(piece + 1, pieces, rank);
         ++j) {
      for (Index k = 0; k <= j; ++k) root[j * terms + model.triangle_terms[k]] = inverse(k, j);
      conversion.report(&root[j * terms], 1);
      for (const int term : model.aliased) root[j * terms + term] = NAN;
    }
  });
  return root;
}

// Dependent terms are combinations of the triangle's columns. Its first row holds the means.
std::vector<double> singular_values(const LinearModel& model) {
  const Index terms = model.basis.terms(), rank = model.rank, skip = model.basis.has_constant;
  if (rank <= skip) return {};
  Matrix root = Matrix::Zero(rank, terms);
  for (Index k = 0; k < rank; ++k) {
    double* column = root.col(model.triangle_terms[k]).data();
    std::copy_n(&model.triangle[k * rank], k + 1, column);
    scale_by_power_of_two(column, rank, model.triangle_exponents[k]);
  }
  for (Index j = rank; j < terms; ++j) {
    const int term = model.dependency_order[j];
    for (Index k = 0; k < rank; ++k) {
      const int other = model.dependency_order[k];
      root.col(term) +=
          root.col(other) * times_power_of_two(model.dependencies[(j - rank) * rank + k],
                                               model.exponents[term] - model.exponents[other]);
    }
  }
  if (!root.allFinite()) throw std::range_error("the singular values are beyond float64");
  const Vector values =
      right_svd(Panel(root.bottomRightCorner(rank - skip, terms - skip).transpose()), 0).values;
  return {values.begin(), values.end()};
}

Conditioning conditioning(const LinearModel& model) {
  const Index rank = model.rank, skip = model.basis.has_constant;
  if (rank <= skip) return {};
  const Triangle<double> centred{&model.triangle[skip * (rank + 1)], rank - skip, rank};
  double least = HUGE_VAL, most = 0;
  for (Index k = 0; k < centred.size; ++k) {
    const double norm =
        times_power_of_two(Eigen::Map<const Vector>(centred.data + k * rank, k + 1).norm(),
                           model.triangle_exponents[skip + k]);
    least = std::min(least, norm), most = std::max(most, norm);
  }
  return {estimate_condition(centred), most / least};
}

std::vector<double> standard_errors(const LinearModel& model) {
  const Index terms = model.basis.terms(), dof = model.observations - model.rank;
  std::vector<double> errors(terms * model.responses, NAN);
  if (dof == 0 || model.rank == 0) return errors;
  const std::vector<double> root = covariance_root(model);

  for (Index k = 0; k < terms; ++k) {
    const double norm = row_norm(&root[k], model.rank, terms) / std::sqrt(static_cast<double>(dof));
    for (Index j = 0; j < model.responses; ++j)
      errors[j * terms + k] = norm * model.residual_norms[j];
  }
  return errors;
}

}  // namespace lsqcore
