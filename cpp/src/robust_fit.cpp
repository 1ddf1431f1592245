// The public robust fits: argument checks, and the responses shared out among the threads.
#include <mutex>

#include "src/conversion.h"
#include "src/model_checks.h"
#include "src/model_rows.h"
#include "src/response_fitter.h"
#include "src/robust_basis.h"
#include "src/robust_values.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

// A heavier row's residual, times the root of its weight, would be mostly rounding error.
constexpr double kMostWeightRatio = 1e18;

void require_options(const RobustOptions& options) {
  if (options.cutoff) require_positive("cutoff", *options.cutoff);
  if (options.tuning) require_positive("tuning", *options.tuning);
  require_positive("tol", options.tolerance);
  if (options.cutoff && options.tuning) {
    throw std::invalid_argument(
        "pass cutoff, in the units of y, or tuning, in units of the scale, but not both");
  }
  if (options.max_iterations < 1) {
    throw std::invalid_argument("max_iter must be at least 1, got " +
                                std::to_string(options.max_iterations));
  }
}

// The roots of the prior weights, over a power of two near their median.
struct Roots {
  Buffer values{0};
  double unit = 1;

  Roots(const Weights& weights, Index n) {
    if (!weights.given()) return;
    const Index rows = padded(n);
    double* roots = (values = Buffer(rows)).data();
    kernels().load(weights.view, roots, rows);
    std::fill(roots + n, roots + rows, 0.0);
    const double median =
        ranked_size({roots, rows, rows}, rows - weights.count + weights.count / 2);
    if (weights.largest > kMostWeightRatio * median) {
      throw std::invalid_argument(
          "in a robust fit no weight may exceed 1e18 times their median, got " +
          to_text(weights.largest) + " and a median of " + to_text(median));
    }
    unit = std::ldexp(1.0, std::ilogb(std::sqrt(median)));
    kernels().root_weights(roots, rows, 1 / unit, roots, nullptr);
  }
};

RobustModel empty_model(Basis basis, Index q) {
  const Index terms = basis.terms();
  RobustModel model;
  model.responses = q;
  model.coefficients.assign(terms * q, NAN);
  model.roots.assign(terms * terms * q, NAN);
  model.scales.assign(q, NAN);
  model.part_of.assign(q, -1);
  model.observations = model.ranks = std::vector<Index>(q, 0);
  model.iterations = model.converged = std::vector<int>(q, 0);
  LinearModel& shared = model.parts.emplace_back();
  shared.basis = std::move(basis);
  shared.responses = q;
  shared.response_shifts.assign(q, 0);
  shared.exponents.assign(terms + q, 0);
  shared.high = shared.low = std::vector<double>(terms * q, 0);
  return model;
}

// Takes in the fits of the responses, from many threads and in any order.
class Collector {
 public:
  explicit Collector(RobustModel& model)
      : model_(model),
        shared_(model.parts.front()),
        terms_(shared_.basis.terms()),
        conversion_(shared_.basis, shared_.exponents.data()) {}

  void add(Index j, ResponseFit fit) {
    if (std::isinf(fit.outcome.scale))
      throw std::range_error(
          "the scale of the residuals is beyond float64; rescale y or the weights");
    model_.scales[j] = fit.outcome.scale;
    model_.observations[j] = fit.observations;
    model_.ranks[j] = fit.rank;
    model_.iterations[j] = fit.outcome.iterations;
    model_.converged[j] = fit.outcome.status != IrlsOutcome::kUnfinished;
    model_.part_of[j] = 0;
    std::copy_n(fit.root.data(), terms_ * terms_, model_.roots.data() + j * terms_ * terms_);
    double* coefficients = model_.coefficients.data() + j * terms_;
    if (fit.own) {
      std::copy_n(fit.own->coefficients.data(), terms_, coefficients);
      const std::lock_guard lock(mutex_);
      own_.emplace_back(j, std::move(*fit.own));
      return;
    }
    shared_.response_shifts[j] = fit.shift;
    std::copy_n(fit.coefficients->data(), terms_, shared_.high.data() + j * terms_);
    std::copy_n(fit.coefficients->data(), terms_, coefficients);
    conversion_.report(coefficients, 1, fit.shift);
  }

  void add_failure(Index j, const TooFewPoints& error) {
    const std::lock_guard lock(mutex_);
    if (j == 0) first_failure_ = error.what();
    ++failures_;
  }

  void finish() {
    if (failures_ > 0 && failures_ == model_.responses) throw TooFewPoints(first_failure_);
    std::sort(own_.begin(), own_.end(), [](auto& a, auto& b) { return a.first < b.first; });
    model_.parts.reserve(1 + own_.size());
    for (auto& [j, part] : own_) {
      model_.part_of[j] = static_cast<int>(model_.parts.size());
      model_.parts.push_back(std::move(part));
    }
  }

 private:
  RobustModel& model_;
  LinearModel& shared_;
  const Index terms_;
  const Conversion conversion_;
  std::mutex mutex_;
  std::vector<std::pair<Index, LinearModel>> own_;
  Index failures_ = 0;
  std::string first_failure_;
};

// Threads take whole responses, unless there are few and each is large enough to share. Neighbours
// are loaded together, because in a row-major y they share cache lines.
void fit_responses(const RobustProblem& problem, const Design& design, RobustModel& model,
                   double* weights) {
  const Index n = problem.data.y.rows(), q = model.responses, rows = design.rows();
  const Index tile = std::clamp<Index>(std::min(4096 / rows, q / 64), 1, 16),
              tiles = ceil_div(q, tile);
  const bool across = design.is_resident() || q >= 4 * team_limit();
  Collector collector(model);
  Progress progress(q);
  parallel(tiles, across ? tiles : 1, [&](Tasks& tasks) {
    ResponseFitter fitter(problem, design);
    const Buffer y(rows * tile);
    while (const auto task = tasks.next()) {
      const Index first = *task * tile, count = std::min(tile, q - first);
      for_each_strip(n, [&](Index row, Index length) {
        load_grid(problem.data.y, row, first, {y.data() + row, length, count, rows});
      });
      for (Index j = first; j < first + count; ++j) {
        double* out = weights != nullptr ? weights + j * n : nullptr;
        try {
          collector.add(j, fitter.fit(j, y.data() + (j - first) * rows, out));
        } catch (const TooFewPoints& error) {
          collector.add_failure(j, error);
          if (out != nullptr) std::fill_n(out, n, 0.0);
        }
      }
      progress.add(count);
    }
  });
  collector.finish();
}

template <class ChooseBasis, class FactorModel>
RobustModel fit(const char* x_name, const Observations& data, const RobustOptions& options,
                const RobustOutputs& outputs, ChooseBasis choose_basis, FactorModel factor) {
  require_options(options);
  return checked(x_name, data, options.omit_gaps, [&](const Weights& weights) {
    require_some_row(weights);
    const Roots roots(weights, data.y.rows());
    const Indices typical = spread_rows(roots.values.data(), data.y.rows(), weights.count);
    RobustModel model = empty_model(choose_basis(weights, typical), data.y.cols());
    model.outlier_weight = outlier_weight(options.loss);
    {
      const ModelRows terms(model.basis(), data.x);
      const Design design(terms, roots.values.data(), rank_rule(model.basis(), weights), typical);
      // A least-squares start would notice by itself. A far x may overflow a term and still be
      // valid.
      const bool is_checked = options.method == RobustMethod::kM && !options.omit_gaps;
      if (!is_checked && !design.is_finite())
        require_finite_points(x_name, data.x, fit_value_rule(weights.view));
      fit_responses({data, options, weights, roots.values.data(), roots.unit, typical, factor},
                    design, model, outputs.weights);
    }
    if (outputs.fitted != nullptr || outputs.residuals != nullptr)
      evaluate(model, data.x, &data.y, outputs);
    return model;
  });
}

}  // namespace

double default_tuning(Loss loss, RobustMethod method) {
  // R's lmrob gives the biweight's constant to more digits than its rlm does.
  if (loss == Loss::kBiweight) return method == RobustMethod::kMm ? 4.685061 : 4.685;
  return loss == Loss::kHuber ? 1.345 : 2.385;
}

void biweight(const MatrixView& residuals, double cutoff, double* weights) {
  require_view("residuals", residuals, residuals.rows);
  if (residuals.cols != 1) throw std::invalid_argument("residuals must have one column");
  require_positive("cutoff", cutoff);
  const Index bad = sum_over_strips(residuals.rows, [&](Index first, Index count) {
    constexpr Index kRows = 512;
    alignas(64) double values[kRows];
    Index found = 0;
    for (Index row = first; row < first + count; row += kRows) {
      const Index rows = std::min(kRows, first + count - row), length = padded(rows);
      kernels().load(part(residuals, row, rows, 0, 1), values, kRows);
      std::fill(values + rows, values + length, 0.0);
      found += !kernels().extremes(values, length).finite;
      double* out = rows == length ? weights + row : values;
      kernels().weigh(Loss::kBiweight, values, length, cutoff, out, nullptr);
      if (out == values) std::copy_n(values, rows, weights + row);
    }
    return found;
  });
  if (bad > 0) require_finite("residuals", residuals, {{}, "", "leave it out", "leave it out"});
}

RobustModel robust_fit(const Observations& data, bool intercept, const RobustOptions& options,
                       const RobustOutputs& outputs) {
  RobustModel model = fit(
      "X", data, options, outputs,
      [&](const Weights&, const Indices& rows) { return bulk_affine(data.x, intercept, rows); },
      [=](const Observations& one, const Weights& w) { return factor_affine(one, w, intercept); });
  const Index terms = model.basis().terms();
  for (Index j = 0; j < model.responses; ++j) {
    if (model.part_of[j] >= 0) require_in_range(model.coefficients.data() + j * terms, terms);
  }
  return model;
}

RobustModel robust_polyfit(const Observations& data, const Degrees& degrees,
                           const RobustOptions& options, const RobustOutputs& outputs) {
  return fit(
      "x", data, options, outputs,
      [&](const Weights& w, const Indices& rows) {
        return bulk_polynomial(data.x, degrees, w, rows);
      },
      [&](const Observations& one, const Weights& w) {
        return factor_polynomial(one, w, degrees);
      });
}

}  // namespace lsqcore
