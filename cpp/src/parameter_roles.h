// What the form of a model says about the values that its parameters are likely to have.
#pragma once
#include "src/curve_source.h"

namespace lsqcore {

struct Role {
  // The natural size of the parameter is exp(log_size) times the size of y to the power y_power.
  double log_size = 0, y_power = 0;

  // If it is added to a variable or compared with one: values of it that fall among the data.
  std::vector<double> places;
  bool is_added = false;

  double frequency_power = 0;  // Its power in a factor of the variable under a sine or cosine.
  bool is_phase = false;
};

// By dimensional analysis: terms of a sum are of one size, the arguments of exp, sin and the like
// are near 1, and the result is as large as y. So the sizes follow any change of units.
std::vector<Role> infer_roles(const Formula& formula, const Indices& rows);

// The most that could be found of the `free` parameters in which the model is jointly linear.
// `typical` holds plausible values, where a function is probed.
Indices linear_parameters(const CurveModel& model, const Box& box, const Indices& free,
                          const Vector& typical);

}  // namespace lsqcore
