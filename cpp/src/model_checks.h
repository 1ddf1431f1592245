// The argument checks and error messages that the model fits share.
#pragma once
#include "lsqcore/linear_model.h"
#include "src/bad_values.h"
#include "src/weights.h"

namespace lsqcore {

void require_observations(const char* x_name, const Observations& data);
void require_some_row(const Weights& weights);
void require_in_range(const double* coefficients, Index count);

ValueRule fit_value_rule(const MatrixView& weights);
void require_finite_points(const char* name, const Points& x, const ValueRule& rule);
[[noreturn]] void explain_bad_value(const char* x_name, const Observations& data, bool y_has_gaps);

// Runs fit(weights), and explains any bad value that it meets.
template <class Fit>
auto checked(const char* x_name, const Observations& data, bool y_has_gaps, Fit fit) {
  require_observations(x_name, data);
  try {
    return fit(scan_weights(data.weights.value_or(MatrixView{}), data.y.rows()));
  } catch (const BadValue&) {
    explain_bad_value(x_name, data, y_has_gaps);
  }
}

void require_new_points(const Basis& basis, const Points& x);
void explain_bad_point(const Basis& basis, const Points& x, Missing missing);

// Runs pass(), which says whether all went finite, and explains it if not.
template <class Pass>
void at_points(const Basis& basis, const Points& x, Missing missing, Pass pass) {
  require_new_points(basis, x);
  if (!pass()) explain_bad_point(basis, x, missing);
}

}  // namespace lsqcore
