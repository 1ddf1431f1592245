// What a descent does where slopes alone cannot tell whether it has reached a minimum.
#include "src/descent.h"

namespace lsqcore {

// Whether the loss rises that way from the minimum, at every distance down to where it hardly
// changes. A bound counts as a rise.
bool Descent::loses(const CurveData& data, const Vector& parameters, Index k, double direction) {
  const Index j = free_[k];
  const double norm = here_.residual_norm(), slight = 1e-4 / static_cast<double>(data.count);
  const double most = 1e10 * std::max(1.0, std::abs(parameters[j]));
  double step = std::min(std::sqrt(slight) * norm / here_.norms[k], most);
  trial_ = parameters;
  bool has_shrunk = false;
  for (int tries = 0; tries < 600 && step <= most; ++tries) {
    trial_[j] = box_.clamp(j, parameters[j] + direction * step);
    const double rise = pass_.residual_norm(data, trial_.data()) / norm - 1;
    if (rise > 100 * slight) {
      step /= 4, has_shrunk = true;
    } else if (trial_[j] == (direction > 0 ? box_.upper[j] : box_.lower[j])) {
      return rise > -1e-2 * slight;
    } else if (has_shrunk || std::abs(rise) > 1e-6 * slight) {
      return rise > 1e-6 * slight;
    } else {
      step *= 4;
    }
  }
  return false;
}

// A broken line often has its minimum just where the corner meets a data point, and a width that is
// squared may have it at zero. The slope jumps or vanishes there, so steps fail. It is a minimum if
// the other parameters converge with that one pinned, and moving it either way then loses.
CurveStatus Descent::settle_on_kink(const CurveData& data, Vector& parameters,
                                    const DescentPlan& plan) {
  const auto descend = [&](Index pinned) {
    restart();
    pinned_ = pinned;
    const CurveStatus status = iterate(data, parameters, plan, nullptr);
    pinned_ = -1;
    return status;
  };
  const double enough = kCloseEnough * kCloseEnough / static_cast<double>(data.count);
  for (Index k = 0; k < size_ && steps_ < plan.max_steps; ++k) {
    if (descend(k) != CurveStatus::kConverged || !begin(data, parameters)) continue;
    const double norm = here_.residual_norm();
    const CurveStatus status = descend(-1);
    if (status != CurveStatus::kStuck) return status;
    if (here_.residual_norm() < norm * (1 - enough)) {
      k = -1, ++steps_;  // It got further, to another crease.
    } else if (loses(data, parameters, k, 1) && loses(data, parameters, k, -1)) {
      return CurveStatus::kConverged;
    }
  }
  return CurveStatus::kStuck;
}

// A parameter with no slope may sit on a saddle, as c does at 0 in c^2. This takes the first move
// of it that shows, if that is a gain.
bool Descent::leave_flat_spot(const CurveData& data, Vector& parameters) {
  if (here_.residual_norm() == 0 || here_.norms.minCoeff() > 0) return false;
  const double norm = pass_.residual_norm(data, parameters.data());
  for (Index k = 0; k < size_; ++k) {
    const Index j = free_[k];
    for (const double direction : {1, -1}) {
      const double size = std::isnormal(parameters[j]) ? std::abs(parameters[j]) : 0;
      const double most = size > 0 ? size : 1e15;
      trial_ = parameters;
      for (double step = size > 0 ? 1e-4 * size : 1e-15; here_.norms[k] == 0 && step < most;
           step *= 8) {
        trial_[j] = box_.clamp(j, parameters[j] + direction * step);
        const double change = pass_.residual_norm(data, trial_.data()) / norm - 1;
        if (change < -1e-6) return parameters = trial_, true;
        if (change > 1e-6) break;
      }
    }
  }
  return false;
}

CurveStatus Descent::resolve(const CurveData& data, Vector& parameters, const DescentPlan& plan,
                             CurveStatus status) {
  const auto again = [&] {
    radius_ = 0, ++steps_;
    return begin(data, parameters) ? iterate(data, parameters, plan, nullptr) : CurveStatus::kStuck;
  };
  while (status == CurveStatus::kConverged && steps_ < plan.max_steps &&
         leave_flat_spot(data, parameters))
    status = again();
  if (status == CurveStatus::kStuck && noise_ == 0) status = settle_on_kink(data, parameters, plan);
  // An ODE solver or a step in single precision leaves noise, which swamps narrow differences.
  for (const double noise : {1e-10, 1e-7, 1e-5}) {
    if (status != CurveStatus::kStuck || noise <= noise_ || !pass_.reader().assume_noise(noise))
      continue;
    noise_ = noise;
    status = again();
  }
  return status;
}

}  // namespace lsqcore
