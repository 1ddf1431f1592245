#include "src/descent.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// A parameter's weight in the trust region is the largest effect that it had lately. Otherwise one
// whose effect is fading would be sent further and further, until it had none.
constexpr double kMemory = 0.9;
// A step goes only this share of the way to a bound, until little is left. An amplitude that
// landed on zero at once would leave the rest of its term without slopes.
constexpr double kApproach = 0.9, kNearBound = 0.01;
constexpr double kCloseIn = 1e-4;  // Of the residual norm.
constexpr int kMostRefusals = 60, kMostIdleSteps = 12;
constexpr double kNoisyTolerance = 0.05;  // In standard errors.

}  // namespace

// Calls of a function are dear, and its slopes may be inexact.
double full_tolerance(const CurveSource& source) {
  return source.is_native ? 1e-9
                          : std::clamp(512 * source.slope_precision, 1e-7, kRoughTolerance / 2);
}

Descent::Descent(const CurveSource& source, const Box& box)
    : free_(source.free),
      box_(box),
      size_(static_cast<Index>(free_.size())),
      pass_(source),
      model_(size_),
      taken_(size_),
      weights_(Vector::Zero(size_)),
      metric_(Vector::Ones(size_)),
      least_(size_),
      most_(size_) {}

void Descent::restart(double boldness) {
  radius_ = 0, boldness_ = boldness;
  weights_.setZero();
  if (std::exchange(noise_, 0) > 0) pass_.reader().assume_noise(0);
}

// A start may lie just where a slope is infinite, as 0 does for a square root.
bool Descent::begin(const CurveData& data, Vector& parameters) {
  if (pass_.linearise(data, parameters.data(), here_)) return true;
  if (pass_.residual_norm(data, parameters.data()) == HUGE_VAL) return false;
  for (const double nudge : {1e-8, -1e-8}) {
    trial_ = parameters;
    for (const Index j : free_)
      trial_[j] = box_.clamp(j, trial_[j] + nudge * (trial_[j] == 0 ? 1 : std::abs(trial_[j])));
    if (pass_.linearise(data, trial_.data(), here_)) return parameters = trial_, true;
  }
  return false;
}

const Linearisation& Descent::slopes_near(const CurveData& data, Vector parameters) {
  if (!begin(data, parameters))
    here_ = {Matrix::Zero(size_ + 1, size_ + 1), Vector::Zero(size_ + 1), 0};
  return here_;
}

// Holds the parameters that press against a bound, and finds the undamped step of the others.
double Descent::examine(const Vector& parameters) {
  model_.reset(here_);
  for (Index k = 0; k < size_; ++k) {
    const Index j = free_[k];
    const double bound = model_.gradient()[k] > 0 ? box_.upper[j] : box_.lower[j];
    if (parameters[j] == bound || k == pinned_) model_.hold(k);
  }
  return model_.solve_undamped();
}

void Descent::confine(const Vector& parameters, double approach) {
  for (Index k = 0; k < size_; ++k) {
    const Index j = free_[k];
    const double unit = here_.norms[k] > 0 ? here_.norms[k] / here_.residual_norm() : 1;
    const auto limit = [&](double bound) {
      const double room = (bound - parameters[j]) * unit;
      return std::abs(room) > kNearBound ? approach * room : room * (1 + 8 * kEpsilon);
    };
    least_[k] = limit(box_.lower[j]), most_[k] = limit(box_.upper[j]);
  }
  model_.confine(metric_, least_, most_);
}

// False if the step rounds to nothing.
bool Descent::place_trial(const Vector& parameters) {
  trial_ = parameters;
  bool moves = false;
  for (Index k = 0; k < size_; ++k) {
    const Index j = free_[k];
    const double z = model_.step()[k], unit = here_.residual_norm() / here_.norms[k];
    if (z != 0) trial_[j] = box_.clamp(j, parameters[j] + z * unit);
    taken_[k] = z != 0 ? (trial_[j] - parameters[j]) / unit : 0;
    moves |= trial_[j] != parameters[j];
  }
  return moves;
}

// Returns the gain over the predicted one, and leaves the slopes of a good step in there_.
//
// Near the minimum the gain drowns in the rounding of the two sums of squares, which would cost
// half of the digits. The trapezoid rule on the two gradients has no such cancellation.
double Descent::try_step(const CurveData& data, double predicted, double noise, double* values) {
  if (!(predicted > 0) || !std::isfinite(trial_.sum())) return -HUGE_VAL;
  const auto gain_at = [&](double norm) {
    const double ratio = norm / here_.residual_norm();
    return (1 - ratio) * (1 + ratio);
  };
  const bool is_faint = predicted < noise;
  if (values != nullptr || !pass_.source().is_native) {
    const double gain = gain_at(pass_.residual_norm(data, trial_.data(), values));
    if (gain <= (is_faint ? -noise : 0)) return gain / predicted;
    if (values != nullptr) return is_faint ? 0.5 : gain / predicted;
  }
  if (!pass_.linearise(data, trial_.data(), there_)) return -HUGE_VAL;
  double gain = gain_at(there_.residual_norm());
  if (is_faint && std::abs(gain) < noise) {
    gain = 0;
    for (Index k = 0; k < size_; ++k) {
      if (taken_[k] == 0) continue;
      const double cosine = there_.triangle.col(k).dot(there_.triangle.col(size_));
      gain += taken_[k] * (model_.gradient()[k] + cosine * there_.norms[k] / here_.norms[k]);
    }
  }
  return gain / predicted;
}

CurveStatus Descent::iterate(const CurveData& data, Vector& parameters, const DescentPlan& plan,
                             double* values) {
  const double root_count = std::sqrt(static_cast<double>(data.count));
  const double root_dof = std::sqrt(static_cast<double>(std::max<Index>(data.count - size_, 1)));
  double best_offset = HUGE_VAL, last_offset = 0;
  for (int idle = 0;; ++steps_) {
    const double norm = here_.residual_norm();
    if (norm == 0) return CurveStatus::kConverged;
    double own_size = 0;  // Of the parameters, by their effects.
    for (Index k = 0; k < size_; ++k) {
      own_size += here_.norms[k] * std::abs(parameters[free_[k]]);
      weights_[k] = std::clamp(kMemory * weights_[k], here_.norms[k], 1e8 * here_.norms[k]);
      metric_[k] = here_.norms[k] > 0 ? weights_[k] / here_.norms[k] : 1;
    }
    // As shares of the residual norm: the rounding of one row, and what no step can resolve.
    const double precision = pass_.source().precision;
    const double rounding = precision * (data.size + own_size / root_count) / norm;
    const double floor = 4 * rounding + precision * own_size / norm;
    const double noise = 64 * (rounding + kEpsilon);
    if (radius_ == 0) radius_ = own_size > 0 ? boldness_ * std::min(norm, 0.1 * own_size) : norm;

    const double offset = examine(parameters);
    // One more step is taken in any case. Close in, it shrinks the offset as the last one did.
    const double rate = offset < kCloseIn && offset < last_offset ? offset / last_offset : 1;
    last_offset = offset;
    if (offset * rate <= (noise_ > 0 ? kNoisyTolerance : plan.tolerance) / root_dof ||
        offset <= floor) {
      // Where the slopes are nearly dependent, even a step of so little effect may be too long.
      model_.shorten(metric_, std::max(radius_ / norm, floor));
      confine(parameters, 1);
      const bool is_short = model_.step().norm() < 1e-6 && offset > floor;
      if (place_trial(parameters) && trial_.allFinite() &&
          (is_short || pass_.residual_norm(data, trial_.data()) <= norm * (1 + noise)))
        parameters = trial_;
      return CurveStatus::kConverged;
    }
    if (steps_ >= plan.max_steps) return CurveStatus::kUnfinished;
    if (offset < 0.9 * best_offset) best_offset = offset, idle = 0;

    bool is_taken = false;
    for (int refusals = 0; !is_taken && refusals < kMostRefusals; ++refusals) {
      if (refusals > 0) examine(parameters);
      model_.shorten(metric_, radius_ / norm);
      const double length = metric_.cwiseProduct(model_.step()).norm() * norm;
      confine(parameters, kApproach);
      if (!place_trial(parameters)) break;
      const double predicted = model_.predicted_gain(taken_);
      const double ratio = try_step(data, predicted, noise, values);
      is_taken = ratio > 1e-4;
      if (is_taken) idle = predicted < noise ? idle + 1 : 0;
      if (ratio > 0.75) radius_ = std::max(radius_, 3 * length);
      if (!(ratio > 0.25)) radius_ = length * (refusals > 3 ? 0.1 : is_taken ? 0.5 : 0.25);
      if (pass_.source().rows > 256 || steps_ % 64 == 63) checkpoint();
    }
    if (!is_taken || idle > (pass_.source().is_native ? kMostIdleSteps : kMostIdleSteps / 4)) {
      // Where slopes become dependent at the minimum, only the gradient vanishes there.
      examine(parameters);
      double slope = 0;
      for (Index k = 0; k < size_; ++k)
        slope = std::max(slope, model_.is_held(k) ? 0 : std::abs(model_.gradient()[k]));
      const double enough = std::max(kCloseEnough, plan.tolerance) / root_dof;
      return offset <= std::max(enough, 256 * floor) || slope <= 0.01 * enough
                 ? CurveStatus::kConverged
                 : CurveStatus::kStuck;
    }
    parameters.swap(trial_);
    if (values != nullptr) return ++steps_, CurveStatus::kUnfinished;
    std::swap(here_, there_);
  }
}

CurveStatus Descent::run(const CurveData& data, Vector& parameters, const DescentPlan& plan,
                         double* values) {
  steps_ = 0;
  if (!begin(data, parameters)) return CurveStatus::kNotFinite;
  CurveStatus status = iterate(data, parameters, plan, values);
  if (status == CurveStatus::kUnfinished) return status;
  if (plan.tolerance < kRoughTolerance) status = resolve(data, parameters, plan, status);
  if (values != nullptr) pass_.residual_norm(data, parameters.data(), values);
  return status;
}

double Descent::solve_linear(const CurveData& data, Vector& parameters) {
  if (!pass_.linearise(data, parameters.data(), here_)) return HUGE_VAL;
  if (here_.residual_norm() == 0) return 0;
  examine(parameters);
  confine(parameters, kApproach);
  place_trial(parameters);
  if (!std::isfinite(trial_.sum())) return HUGE_VAL;
  parameters.swap(trial_);
  return here_.residual_norm() * std::sqrt(std::max(1 - model_.predicted_gain(taken_), kEpsilon));
}

}  // namespace lsqcore
