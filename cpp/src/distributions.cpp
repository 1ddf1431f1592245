#include "lsqcore/distributions.h"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace lsqcore {

double f_tail(double statistic, double numerator_dof, double denominator_dof) {
  if (!(statistic >= 0 && numerator_dof > 0 && denominator_dof > 0)) return NAN;
  const double odds = statistic * numerator_dof / denominator_dof;
  const double a = denominator_dof / 2, b = numerator_dof / 2;
  // The tail is I(1 / (1 + odds); a, b). Where it is large, that argument is too near 1 to hold the
  // odds.
  if (statistic < 1) return 1 - Eigen::numext::betainc(b, a, odds / (1 + odds));
  return Eigen::numext::betainc(a, b, 1 / (1 + odds));
}

double t_critical(double level, double dof) {
  if (!(level > 0 && level < 1 && dof > 0)) return NAN;
  double below = 1e-17, above = 1e17;  // Enough for any such level once dof >= 1.
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = std::sqrt(below * above);
    (f_tail(middle * middle, 1, dof) > 1 - level ? below : above) = middle;
  }
  return above;
}

}  // namespace lsqcore
