#include "src/response_fitter.h"

#include "src/bad_values.h"
#include "src/fast_s.h"
#include "src/model_rows.h"
#include "src/rare_levels.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

// Past these, double arithmetic in the shared basis could cost digits that the noise leaves
// meaningful. The final weights then go to the full least-squares machinery.
constexpr double kPlainCondition = 1e4;
constexpr double kPlainScale = 1e8;  // Over the rounding.
// Past this the weights are in doubt too, and are found again in the response's own basis.
constexpr double kTrustedCondition = 1e8;
constexpr int kMostBases = 4;

// The design of a model's own basis.
struct OwnDesign {
  const Basis basis;
  const ModelRows terms;
  const Design design;
  LinearIrls model;

  OwnDesign(const RobustProblem& problem, const Basis& own)
      : basis(own),
        terms(basis, problem.data.x),
        design(terms, problem.roots, rank_rule(basis, problem.weights), problem.typical),
        model(design) {}
};

IndependentTriangle triangle_of(const LinearModel& model) {
  IndependentTriangle final{Eigen::Map<const Matrix>(model.triangle.data(), model.rank, model.rank),
                            {model.triangle_terms.begin(), model.triangle_terms.end()},
                            model.rank};
  for (Index k = 0; k < model.rank; ++k)
    scale_by_power_of_two(final.r.col(k).data(), k + 1, model.triangle_exponents[k]);
  return final;
}

}  // namespace

ResponseFitter::ResponseFitter(const RobustProblem& problem, const Design& design)
    : problem_(problem),
      options_(problem.options),
      is_mm_(options_.method == RobustMethod::kMm && !options_.cutoff),
      tuning_(options_.tuning.value_or(default_tuning(options_.loss, options_.method))),
      model_(design),
      irls_(design.rows()),
      s_residuals_(is_mm_ ? design.rows() : 0) {}

Response ResponseFitter::prepare(double* y) const {
  const Design& design = model_.design();
  const double* roots = problem_.roots;
  std::fill(y + problem_.data.y.rows(), y + design.rows(), NAN);
  for (Index i = 0; problem_.weights.count < problem_.data.y.rows() && i < design.rows(); ++i)
    y[i] = roots[i] > 0 ? y[i] : NAN;
  Sample values{y, design.rows(), 0};
  values.count = split(values, HUGE_VAL).below;
  if (values.count < problem_.weights.count &&
      (!options_.omit_gaps ||
       std::any_of(y, y + values.rows, [](double v) { return std::isinf(v); })))
    throw BadValue{};
  if (values.count == 0)
    throw TooFewPoints("there is no row to fit: each is missing or has weight 0");

  // If most values share an offset, the one of median magnitude is among them.
  double shift = 0;
  if (design.rule().has_constant) {
    const double size = ranked_size(values, values.count / 2);
    shift = *std::find_if(y, y + values.rows, [size](double v) { return std::abs(v) == size; });
  }
  for_each_strip(values.rows, [&](Index row, Index count) {
    Eigen::Map<Eigen::ArrayXd> strip(y + row, count);
    strip -= shift;
    if (roots != nullptr) strip *= Eigen::Map<const Eigen::ArrayXd>(roots + row, count);
  });
  double size = ranked_size(values, values.count / 2);
  if (size == 0) size = split(values, 0x1p-1074).over;  // The least that is not zero.
  return {values, shift, size < HUGE_VAL ? size : 0};
}

IrlsOutcome ResponseFitter::reweight(LinearIrls& model, ScaleRule rule, double tuning,
                                     double scale) {
  const Sample residuals = model.residuals();
  IrlsPlan plan{options_.loss, tuning, rule, options_.max_iterations, options_.tolerance};
  if (options_.cutoff) plan.least_kept = std::min(model.factor().last().rank + 1, residuals.count);
  IrlsOutcome outcome = irls_.run(model, plan, scale);
  cutoff_ = tuning * outcome.scale;
  if (outcome.status == IrlsOutcome::kConverged)
    outcome.kept = weigh(options_.loss, residuals, cutoff_, irls_.weights());
  if (outcome.status == IrlsOutcome::kRejectsTooMany || 10 * outcome.kept < residuals.count) {
    throw TooFewPoints(
        "the cutoff " + to_text(cutoff_ * problem_.unit) +
        " rejects nearly every point: it keeps " + std::to_string(outcome.kept) + " of " +
        std::to_string(residuals.count) + ", whose median residual is " +
        to_text(median_size(residuals) * problem_.unit) + "; raise " +
        (options_.cutoff ? "cutoff, which is in the units of y, or leave it out" : "tuning"));
  }
  return outcome;
}

// Leaves the final weights in irls_.
IrlsOutcome ResponseFitter::estimate(LinearIrls& model, const Response& response) {
  IrlsOutcome outcome;
  if (is_mm_) {
    // The scale is stationary at the S-estimate, so it needs far less precision than the result.
    outcome =
        fast_s(model, irls_, response, options_.seed, std::min(1e3 * options_.tolerance, 1e-3));
    if (outcome.status != IrlsOutcome::kExact) {
      const bool started_well = outcome.status == IrlsOutcome::kConverged;
      std::copy_n(model.residuals().values, response.y.rows, s_residuals_.data());
      outvote_in_rare_levels(model, tuning_ * outcome.scale);
      outcome = reweight(model, ScaleRule::kFixed, tuning_, outcome.scale);
      if (!started_well) outcome.status = IrlsOutcome::kUnfinished;
    } else {
      outcome.iterations = 0;
    }
  } else {
    model.start_plainly(response, irls_.weights());
    const IndependentTriangle& plain = model.factor().last();
    plain_.resize(plain.rank, model.design().cols());
    for (Index k = 0; k < plain_.cols(); ++k)
      plain_.col(plain.order[k]) = plain.r.col(k).head(plain.rank);
    if (options_.cutoff) {
      outcome =
          reweight(model, ScaleRule::kFixed, tuning_, *options_.cutoff / problem_.unit / tuning_);
      outcome.scale = median_scale(model, 0);
    } else {
      outcome = reweight(model, ScaleRule::kMedian, tuning_, 0);
    }
  }
  if (outcome.status == IrlsOutcome::kExact) model.weigh_exact_rows(irls_.weights());
  return outcome;
}

LinearModel ResponseFitter::least_squares(Index response) const {
  Observations data = problem_.data;
  const Index n = data.y.rows();
  data.y = column_of(data.y, response);
  Vector combined = Eigen::Map<const Vector>(irls_.weights(), n);
  if (problem_.roots != nullptr)
    combined.array() *= Eigen::Map<const Eigen::ArrayXd>(problem_.roots, n).square();
  const Weights weights = scan_weights(column(combined.data(), n), n);
  return finish_model(problem_.factor(data, weights), data, weights);
}

void ResponseFitter::finish(ResponseFit& fit, const RobustSolution& solution, double* weights) {
  const Index terms = solution.design.cols();
  for_each_strip(weights != nullptr ? problem_.data.y.rows() : 0, [&](Index row, Index count) {
    std::copy_n(irls_.weights() + row, count, weights + row);
  });
  const double scale = fit.outcome.scale;
  fit.outcome.scale *= problem_.unit;
  fit.rank = solution.final.rank;
  if (fit.observations == fit.rank || scale == 0 || fit.rank == 0) {
    fit.root.setConstant(terms, terms, fit.observations == fit.rank ? NAN : 0);
    return;
  }
  if (!is_mm_ && fit.own) {
    weigh(Loss::kHuber, solution.residuals, HUGE_VAL, irls_.weights());
    plain_ = solution.factor.root_of_gram(irls_.weights());
  }
  fit.root = is_mm_ ? sandwich_covariance(solution, s_residuals_.data(), scale, irls_.weights())
                    : huber_covariance(solution, plain_);
  fit.root /= fit.outcome.scale;
}

ResponseFit ResponseFitter::fit(Index number, double* y, double* weights) {
  const Response response = prepare(y);
  ResponseFit fit{estimate(model_, response), response.y.count, 0,           {},
                  &model_.coefficients(),     response.shift,   std::nullopt};
  WeightedFactor& factor = model_.factor();
  const double condition = factor.condition();
  if (factor.last().rank == model_.design().cols() && condition < kPlainCondition &&
      fit.outcome.scale > kPlainScale * model_.rounding()) {
    finish(fit,
           {{options_.loss, cutoff_, model_.residuals()}, model_.design(), factor, factor.last()},
           weights);
    return fit;
  }

  fit.own = least_squares(number);
  std::optional<OwnDesign> again, own;
  // A basis suits the rows that the last estimate kept. If the next drops the far ones among them,
  // its steps may drown in rounding, and it needs a basis of its own in turn.
  bool is_in_doubt = fit.own->rank > factor.last().rank || condition > kTrustedCondition;
  for (int round = 0; is_in_doubt && round < kMostBases; ++round) {
    LinearIrls& model = again.emplace(problem_, fit.own->basis).model;
    fit.outcome = estimate(model, response);
    is_in_doubt = fit.outcome.status == IrlsOutcome::kUnfinished &&
                  model.factor().condition() > kTrustedCondition;
    fit.own = least_squares(number);
  }
  own.emplace(problem_, fit.own->basis);
  finish(fit,
         {{options_.loss, cutoff_, (again ? again->model : model_).residuals()},
          own->design,
          own->model.factor(),
          triangle_of(*fit.own)},
         weights);
  return fit;
}

}  // namespace lsqcore
