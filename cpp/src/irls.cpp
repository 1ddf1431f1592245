// The textbook step solves a weighted least-squares problem, in O(n p^2). Once the weights hardly
// change, the last triangle serves to turn the gradient into nearly the same step, in O(n p). Later
// still, Broyden's method lengthens the steps. Both shortcuts leave the fixed points alone, and
// they wait until the textbook path has settled on one of them.
#include "src/irls.h"

#include "lsqcore/robust.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

// In the units of IrlsModel's moves.
constexpr double kStaleTriangle = 0.3;
// A median of few residuals moves in jerks, which makes for fixed points that lie close together.
double settled_move(Index rows) { return std::clamp(3e-6 * static_cast<double>(rows), 0.003, 0.1); }

constexpr int kTextbookSteps = 5;  // Whoever allows no more than this wants the steps themselves.
constexpr int kPatience = 40;      // After this many steps, a path counts as settled.
// After this many, the scale and the fit are probably chasing each other round their fixed point.
// Plain steps with a sluggish scale spiral into it.
constexpr int kCycling = 100;

double renew_scale(const IrlsModel& model, const IrlsPlan& plan, double scale) {
  return plan.rule == ScaleRule::kMedian
             ? median_scale(model, scale)
             : m_scale(model.residuals(), plan.parameters, model.rounding(), scale);
}

}  // namespace

double median_scale(const IrlsModel& model, double guess) {
  const double median = median_size(model.residuals(), kGaussianMedian * guess);
  return median > model.rounding() ? median / kGaussianMedian : 0;
}

double outlier_weight(Loss loss) {
  alignas(64) double values[kPacksPerStep * 8] = {
      default_tuning(Loss::kBiweight, RobustMethod::kM)};
  kernels().weigh(loss, values, padded(1), default_tuning(loss, RobustMethod::kM), values, nullptr);
  return values[0];
}

Index weigh(Loss loss, const Sample& residuals, double cutoff, double* weights, double* slopes) {
  return static_cast<Index>(sum_over_strips(residuals.rows, [&](Index row, Index count) {
    return kernels().weigh(loss, residuals.values + row, count, cutoff, weights + row,
                           slopes != nullptr ? slopes + row : nullptr);
  }));
}

IrlsOutcome Irls::run(IrlsModel& model, const IrlsPlan& plan, double scale) {
  const Sample residuals = model.residuals();
  GradientSteps* shortcuts = plan.max_iterations > kTextbookSteps ? model.shortcuts() : nullptr;
  double moved = HUGE_VAL, drift = HUGE_VAL, unit = 0;
  Index kept = residuals.count;
  for (int done = 0;; ++done) {
    if (plan.rule != ScaleRule::kFixed) {
      const double before = std::exchange(scale, renew_scale(model, plan, scale));
      if (scale == 0) return {IrlsOutcome::kExact, 0, done, kept};
      if (done > kCycling) scale = before + (scale - before) / 8;
      if (done > 0) drift += std::abs(scale - before) / std::min(scale, before);
    }
    if (moved <= plan.tolerance) return {IrlsOutcome::kConverged, scale, done, kept};
    if (done == plan.max_iterations) return {IrlsOutcome::kUnfinished, scale, done, kept};

    kept = weigh(plan.loss, residuals, plan.tuning * scale, weights());
    if (kept < plan.least_kept) return {IrlsOutcome::kRejectsTooMany, scale, done, kept};
    for (Index i = 0; plan.damping != nullptr && i < residuals.rows; ++i)
      weights()[i] *= plan.damping[i];

    if (drift > kStaleTriangle || shortcuts == nullptr) {
      drift = moved = model.refit(weights(), scale);
      unit = scale;
      broyden_.restart();
    } else {
      if ((moved > settled_move(residuals.count) && done < kPatience) || done > kCycling)
        broyden_.restart();
      shortcuts->gradient(weights(), unit, step_);
      const double shortening = broyden_.improve(step_);
      moved = shortcuts->move(step_, unit, scale);
      drift += moved;
      moved *= shortening;
    }
    if (residuals.rows > 1024 || done % 64 == 63) checkpoint();
  }
}

}  // namespace lsqcore
