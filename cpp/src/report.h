// The coefficients that the caller sees, and whether they are accurate enough.
#pragma once
#include "src/conversion.h"
#include "src/solve.h"

namespace lsqcore {

// Coefficients x are those of the model's basis, in the stored units of `ranked`.
class Report {
 public:
  Report(const LinearModel& model, const RankedFactor& ranked);

  // Whether this error leaves some reported coefficient of response j less accurate than wanted.
  bool falls_short(const Coefficients& x, Index j, Perturbation error);

  // Coefficients that are zero but for the last noise of refinement become zero, in x too.
  void write(Coefficients& x, Index j, double* out);

 private:
  double size(const Coefficients& x, Index k, Index j) const;
  double largest(const Coefficients& x, Index j) const;
  void convert(const Coefficients& x, Index j);

  const LinearModel& model_;
  const RankedFactor& ranked_;
  const Index terms_;
  const Conversion conversion_;
  std::vector<Precise> values_, errors_;
};

}  // namespace lsqcore
