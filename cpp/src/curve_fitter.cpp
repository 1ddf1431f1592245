#include "src/curve_fitter.h"

#include <cfloat>

#include "lsqcore/robust.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

// Huber's loss lets a wild row pull as hard as one that lies this many cutoffs away.
constexpr double kFar = 1e3;
constexpr int kResistingSteps = 25;

}  // namespace

CurveFitter::CurveFitter(const CurveSource& source, const Box& box, const CurveOptions& options)
    : options_(options),
      rows_(padded(source.rows)),
      descent_(source, box),
      irls_(options.loss ? rows_ : 0),
      target_(options.loss ? rows_ : 0),
      values_(options.loss ? rows_ : 0),
      residuals_(options.loss ? rows_ : 0),
      roots_(options.loss ? rows_ : 0),
      nearer_y_(options.loss == Loss::kHuber ? rows_ : 0) {
  if (options.loss) std::fill(values_.data() + source.rows, values_.data() + rows_, 0.0);
}

void CurveFitter::load(const double* y, const double* roots, Index count) {
  data_ = {y, roots, count, 0};
  if (!options_.loss) {
    const double share = 1 / static_cast<double>(count);
    data_.size = sum_over_strips(rows_, [&](Index row, Index length) {
      const Eigen::Map<const Vector> some(y + row, length), of_roots(roots + row, length);
      return (some.cwiseProduct(of_roots) * share).cwiseAbs().sum();
    });
    return;
  }
  for_each_strip(rows_, [&](Index row, Index length) {
    for (Index i = row; i < row + length; ++i)
      residuals_.data()[i] = target_.data()[i] = roots[i] > 0 ? roots[i] * y[i] : NAN;
  });
  data_.size = median_size({target_.data(), rows_, count});
  largest_ = split({target_.data(), rows_, count}, HUGE_VAL).under;
  parameters_.setConstant(NAN);
  weighted_ = {options_.loss == Loss::kHuber ? nearer_y_.data() : y, roots_.data(), count,
               data_.size};
}

Candidate CurveFitter::descend(const Vector& start, const DescentPlan& plan, double boldness) {
  Candidate found{start};
  descent_.restart(boldness);
  found.status = descent_.run(data_, found.parameters, plan);
  found.iterations = descent_.steps();
  if (found.has_answer()) found.size = descent_.linearisation().residual_norm();
  return found;
}

Candidate CurveFitter::least_squares(const Vector& start, int max_steps) {
  return descend(start, {max_steps, kRoughTolerance}, 1);
}

// From a far start, the length of the first steps decides which valley the path enters. If that one
// leads nowhere, another may.
Candidate CurveFitter::finish_plainly(const Vector& start) {
  const DescentPlan plan{options_.max_iterations, full_tolerance(descent_.pass().source())};
  Candidate best = descend(start, plan, 1);
  slopes_at_ = best.parameters;
  for (const double boldness : {0.03, 30.0}) {
    if (best.status == CurveStatus::kConverged || !best.has_answer()) break;
    const Candidate other = descend(start, plan, boldness);
    slopes_at_ = other.parameters;
    if (other.size < best.size) best = other;
  }
  return best;
}

double CurveFitter::renew_residuals(double scale) {
  return over_strips(
      rows_,
      [&](Index row, Index length) {
        double* values = values_.data() + row;
        kernels().scale_rows({values, length, 1, length}, data_.roots + row, values, length);
        return kernels().renew_residuals(target_.data() + row, values, length, scale,
                                         residuals_.data() + row);
      },
      [](double a, double b) { return std::max(a, b); });
}

// Where most of a curve is near zero, its rounding is still that of its largest values. Only rows
// that the model meets may say so, because an outlier can have any size.
void CurveFitter::renew_rounding() {
  double level = data_.size;
  for (Index i = 0; i < rows_; ++i) {
    const double size = std::abs(target_.data()[i]);
    if (size > level && std::abs(residuals_.data()[i]) < 1e-6 * size) level = size;
  }
  rounding_ = std::max(16 * descent_.pass().source().precision * level, DBL_MIN);
}

void CurveFitter::move_to(const Vector& parameters) {
  if (parameters_.size() > 0 && parameters == parameters_) return;
  parameters_ = parameters;
  descent_.pass().residual_norm(data_, parameters.data(), values_.data());
  renew_residuals(1);
  renew_rounding();
}

// Under Huber's weights, the square of a wild residual still grows with it, and would hide all
// other rows from the descent. A nearer row of more weight has the same pull.
void CurveFitter::take_weights(const double* weights) {
  for_each_strip(rows_, [&](Index row, Index length) {
    double* roots = roots_.data() + row;
    kernels().root_weights(weights + row, length, 1, roots, nullptr);
    kernels().scale_rows({roots, length, 1, length}, data_.roots + row, roots, length);
    for (Index i = row; options_.loss == Loss::kHuber && i < row + length; ++i) {
      const bool is_wild = weights[i] > 0 && weights[i] < 1 / kFar;
      const double pull = residuals_.data()[i] * weights[i];
      nearer_y_.data()[i] =
          is_wild ? (values_.data()[i] + kFar * pull) / data_.roots[i] : data_.y[i];
      if (is_wild) roots_.data()[i] = data_.roots[i] / std::sqrt(kFar);
    }
  });
}

// One step for each set of weights. A step may be short only because it is cautious, so the
// iteration ends when the descent does.
double CurveFitter::refit(const double* weights, double scale) {
  take_weights(weights);
  step_status_ = descent_.run(weighted_, parameters_, step_plan_, values_.data());
  if (step_status_ == CurveStatus::kNotFinite) return 0;
  const double moved = renew_residuals(scale);
  if (scale < 1e-9 * largest_ || rounding_ > 1e-3 * scale) renew_rounding();
  return step_status_ == CurveStatus::kUnfinished ? std::max(moved, DBL_MIN) : 0;
}

Candidate CurveFitter::reweight(const Vector& start, IrlsPlan plan, double scale) {
  move_to(start);
  if (!(ranked_size(residuals(), breakdown_rank(data_.count, plan.parameters)) < HUGE_VAL))
    return {start};
  descent_.restart();
  step_status_ = CurveStatus::kConverged;
  step_plan_ = {100, std::exchange(plan.tolerance, 0)};
  const IrlsOutcome outcome = irls_.run(*this, plan, scale);
  const CurveStatus status = outcome.status == IrlsOutcome::kExact ? CurveStatus::kConverged
                             : outcome.status == IrlsOutcome::kRejectsTooMany
                                 ? CurveStatus::kRejectsTooMany
                                 : step_status_;
  return {parameters_, status, outcome.scale, HUGE_VAL, outcome.iterations};
}

Candidate CurveFitter::resist(const Vector& start) {
  const auto size = static_cast<Index>(descent_.pass().source().free.size());
  const double tolerance = 0.05 * std::sqrt(static_cast<double>(data_.count));
  return reweight(
      start,
      {Loss::kBiweight, kBreakdownTuning, ScaleRule::kMScale, kResistingSteps, tolerance, size}, 0);
}

void CurveFitter::measure(Candidate& candidate) {
  if (!candidate.has_answer()) return;
  move_to(candidate.parameters);
  const auto size = static_cast<Index>(descent_.pass().source().free.size());
  candidate.size = m_scale(residuals(), size, rounding_);
}

Candidate CurveFitter::finish(const Vector& start) {
  if (!options_.loss) return finish_plainly(start);
  const CurveSource& source = descent_.pass().source();
  // As for linear models, the residuals settle to about 1e-8 of the scale.
  const double tolerance =
      std::max(full_tolerance(source), 1e-8 * std::sqrt(static_cast<double>(data_.count)));
  const auto size = static_cast<Index>(source.free.size());
  const double tuning = options_.cutoff ? 1 : default_tuning(*options_.loss, RobustMethod::kMm);
  Candidate found =
      reweight(start,
               {*options_.loss, tuning, options_.cutoff ? ScaleRule::kFixed : ScaleRule::kMScale,
                options_.max_iterations, tolerance, size, size},
               options_.cutoff.value_or(0));
  if (options_.cutoff) measure(found);
  return found;
}

// An exact fit keeps the rows that it meets to within rounding.
double CurveFitter::cutoff_at(double scale) const {
  if (options_.cutoff) return *options_.cutoff;
  return std::max(default_tuning(*options_.loss, RobustMethod::kMm) * scale, 1024 * rounding_);
}

// The sum of the integrals of u w(u). Far out, Huber's is bent down, or one row would drown the
// rest.
double CurveFitter::robust_loss(double cutoff) const {
  const auto count = static_cast<double>(data_.count);
  if (options_.loss == Loss::kBiweight) return count - biweight_sums(residuals(), cutoff).cubes;
  return sum_over_strips(rows_, [&](Index row, Index length) {
    double sum = 0, product = 1;
    for (Index i = row; i < row + length; ++i) {
      if (!(data_.roots[i] > 0)) continue;
      const double u = std::min(1e150, std::abs(residuals_.data()[i]) / cutoff);
      if (options_.loss == Loss::kHuber) {
        sum += u < 1 ? u * u : 2 * (u < kFar ? u : kFar * (1 + std::log(u / kFar))) - 1;
      } else if ((product *= 1 + u * u) > 1e7) {  // One logarithm serves many rows.
        sum += std::log(std::exchange(product, 1));
      }
    }
    return sum + std::log(product);
  });
}

void CurveFitter::rank(std::vector<Candidate>& candidates) {
  double scale = HUGE_VAL;
  for (Candidate& one : candidates) {
    one.loss = one.has_answer() ? one.size : HUGE_VAL;
    scale = std::min(scale, one.loss);
  }
  for (Candidate& one : candidates) {
    if (!options_.loss || !one.has_answer() || candidates.size() == 1) continue;
    move_to(one.parameters);
    one.loss = robust_loss(cutoff_at(scale));
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.loss < b.loss; });
}

const Linearisation& CurveFitter::settle(const Candidate& answer) {
  if (options_.loss) {
    move_to(answer.parameters);
    weigh(*options_.loss, residuals(), cutoff_at(answer.size), irls_.weights());
    take_weights(irls_.weights());
  } else if (answer.status == CurveStatus::kConverged && answer.parameters == slopes_at_) {
    return descent_.linearisation();
  }
  slopes_at_.setConstant(NAN);
  return descent_.slopes_near(options_.loss ? weighted_ : data_, answer.parameters);
}

}  // namespace lsqcore
