// The tails that tests and intervals need. Arguments out of range give NaN.
#pragma once

namespace lsqcore {

// P(F > statistic). The two-sided tail of Student's t is f_tail(t * t, 1, dof).
double f_tail(double statistic, double numerator_dof, double denominator_dof);

// The t for which P(|T| <= t) = level.
double t_critical(double level, double dof);

}  // namespace lsqcore
