// Random starts for a nonlinear fit that suit the model, the data and the bounds.
#pragma once
#include "src/parameter_roles.h"
#include "src/random.h"

namespace lsqcore {

class StartGuide {
 public:
  // `rows` are some that have weight, from all over, and `count` is how many the search sees.
  StartGuide(const CurveModel& model, const Box& box, const Indices& free,
             const CurveOptions& options, const Indices& rows, Index count);

  const Indices& linear() const { return linear_; }
  const Indices& nonlinear() const { return nonlinear_; }

  // Whether the loss may have a minimum for every few rows. True of any function.
  bool may_oscillate() const { return may_oscillate_; }

  // A value of parameter j within its bounds, for a curve whose values are about `y_size`.
  double draw(Index j, double y_size, Random& random) const;

  // Values of parameter j that often give the same curve.
  std::vector<double> equivalents(Index j, double value) const;

  // Among parameters that give the same curve, users expect those with the lowest frequencies,
  // positive signs and small phases.
  double awkwardness(const Vector& parameters) const;

 private:
  double draw_unbounded(Index j, double y_size, Random& random) const;
  double draw_blind(double y_size, Random& random) const;
  double draw_radians(Random& random) const;

  const Box& box_;
  const std::vector<std::array<double, 2>>& ranges_;
  const double most_radians_;  // Over the whole range: half a turn from one row to the next.
  std::vector<Role> roles_;    // Empty for a function.
  Indices linear_, nonlinear_;
  bool may_oscillate_;
};

}  // namespace lsqcore
