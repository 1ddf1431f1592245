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
  // Halving finds a bracket in which the logarithm of the tail is nearly straight, and secants end
  // the search. Rounding can throw a secant out of the bracket, and then it is halved instead.
  double below = 1e-17, above = 1e17;  // Enough for any such level once dof >= 1.
  double t = 1, last_t = 0, last_excess = 0;
  for (int step = 0; step < 80 && above > below * (1 + 1e-15); ++step) {
    const double excess = std::log(f_tail(t * t, 1, dof) / (1 - level));
    (excess > 0 ? below : above) = t;
    const double secant = t - excess * (t - last_t) / (excess - last_excess);
    const bool is_near = above < 4 * below && std::isfinite(last_excess);
    if (is_near && std::abs(secant - t) <= 1e-14 * t) return secant;
    last_t = t, last_excess = excess;
    t = is_near && step < 24 && secant > below && secant < above ? secant
                                                                 : std::sqrt(below * above);
  }
  return t;
}

}  // namespace lsqcore
