// From the coefficients of a basis to those that the caller sees: the intercept of unshifted
// variables, or plain powers. The sums cancel heavily, so they are done in double-double
// arithmetic.
#pragma once
#include "kernels/double_double.h"
#include "lsqcore/linear_model.h"
#include "src/dense.h"

namespace lsqcore {

using Precise = host::DoubleDouble<double>;

class Conversion {
 public:
  // Term k is held divided by 2^exponents[k].
  Conversion(const Basis& basis, const int* exponents);

  // Converts in place. Afterwards coefficient k is values[k] 2^-exponent(k).
  void apply(Precise* values) const { transform(values, false); }

  // Converts columns of plain doubles in place, to the caller's units. `constant` is first added to
  // the constant term.
  void report(double* columns, Index count, double constant = 0) const;

  // Converts bounds on the errors of the coefficients.
  void apply_to_errors(Precise* errors) const { transform(errors, true); }

  int exponent(Index k) const { return reported_exponents_[k]; }

 private:
  void transform(Precise* values, bool absolute) const;
  void prepare_polynomials();

  const Basis& basis_;
  const int* exponents_;
  const Index terms_;
  std::vector<int> reported_exponents_;
  // For each variable, row k holds the k + 1 coefficients of Q[k] in powers of a scaled variable.
  std::vector<Precise> tables_;
  std::vector<int> lower_;  // terms x variables: the term with one power fewer of that variable.
};

}  // namespace lsqcore
