// The public nonlinear fit: the curves are shared out among the threads.
#include "src/curve_checks.h"
#include "src/curve_report.h"
#include "src/curve_search.h"
#include "src/model_checks.h"
#include "src/robust_basis.h"
#include "src/robust_covariance.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

constexpr Index kSearchRows = 2048;
constexpr int kOpeningSteps = 200;  // For the least-squares start of a robust fit.

// Writes padded roots, and returns how many are positive. Null data means weights of 1.
Index load_roots(const MatrixView& weights, Index rows, double* roots) {
  const Index count = scan_weights(weights, rows).count;
  std::fill(roots + rows, roots + padded(rows), 0.0);
  for_each_strip(rows, [&](Index row, Index length) {
    if (weights.data == nullptr) return void(std::fill_n(roots + row, length, 1.0));
    kernels().load(part(weights, row, length, 0, 1), roots + row, length);
    kernels().root_weights(roots + row, padded(length), 1, roots + row, nullptr);
  });
  return count;
}

bool weighs_each_curve(const CurveOptions& options) {
  return options.weights && options.weights->cols > 1;
}

MatrixView weights_of(const CurveOptions& options, Index curve) {
  if (!options.weights) return {};
  return part(*options.weights, 0, options.weights->rows, weighs_each_curve(options) ? curve : 0,
              1);
}

// What all curves share.
struct CurveProblem {
  CurveProblem(const CurveModel& curve_model, const CurveOptions& curve_options)
      : model(curve_model),
        options(curve_options),
        rows(model.rows()),
        box(box_of(options.lower, options.upper, model.parameters())),
        starts(starts_of(options, box)),
        roots(padded(rows)),
        count(load_roots(weighs_each_curve(options) ? MatrixView{} : weights_of(options, 0), rows,
                         roots.data())) {
    for (Index j = 0; j < model.parameters(); ++j) {
      if (box.lower[j] < box.upper[j]) free.push_back(j);
    }
    if (free.empty()) throw std::invalid_argument("the bounds must leave some parameter free");
    const auto size = static_cast<Index>(free.size());
    if (count < size) explain_failure(CurveStatus::kTooFewPoints, options, size, count);
    source = make_source(model, box, free);
    if (searches()) search = search_on(roots.data(), count);
  }

  bool searches() const {
    return options.starts ? *options.starts > 1 || !options.start : !options.start;
  }

  // A function computes all rows anyway.
  std::unique_ptr<CurveSearch> search_on(const double* own_roots, Index own_count) const {
    const Index most = std::max<Index>(kSearchRows, 16 * model.parameters());
    const bool is_thinned = source->is_native && rows > most;
    return std::make_unique<CurveSearch>(
        model, box, free, options,
        is_thinned ? spread_rows(own_roots, rows, own_count, most) : Indices(),
        spread_rows(own_roots, rows, own_count, most));
  }

  const CurveModel& model;
  const CurveOptions& options;
  const Index rows;
  const Box box;
  const Matrix starts;
  const Buffer roots;
  const Index count;
  Indices free;
  std::unique_ptr<CurveSource> source;
  std::unique_ptr<CurveSearch> search;
};

// One thread's memory for taking curves from y to the result.
class CurveWorker {
 public:
  CurveWorker(const CurveProblem& problem, CurveFit& fit, const CurveOutputs& outputs)
      : problem_(problem),
        options_(problem.options),
        rows_(problem.rows),
        size_(static_cast<Index>(problem.free.size())),
        fit_(fit),
        outputs_(outputs),
        fitter_(*problem.source, problem.box, options_),
        step_model_(size_) {}

  // `y` is padded with zeros, and is changed.
  void fit(Index j, double* y) {
    if (outputs_.residuals != nullptr) {
      for_each_strip(rows_, [&](Index row, Index length) {
        std::copy_n(y + row, length, outputs_.residuals + j * rows_ + row);
      });
    }
    const Index count = fit_.observations[j] = take_weights(j, y);
    Candidate answer{{}, CurveStatus::kTooFewPoints};
    if (count >= size_) {
      fitter_.load(y, roots_, count);
      answer = solve(j);
    }
    fit_.status[j] = answer.status;
    fit_.iterations[j] = answer.iterations;
    if (answer.has_answer()) return report(j, answer);
    const Index p = fit_.parameters;
    std::fill_n(fit_.roots.data() + j * p * p, p * p, NAN);
    for (double* out : {outputs_.fitted, outputs_.residuals, outputs_.weights}) {
      if (out != nullptr) std::fill_n(out + j * rows_, rows_, out == outputs_.weights ? 0 : NAN);
    }
  }

 private:
  // Sets the curve's roots, with zeros for its gaps, and returns how many are positive.
  Index take_weights(Index j, double* y) {
    roots_ = problem_.roots.data();
    const bool has_gaps = !kernels().extremes(y, padded(rows_)).finite;
    if (!has_gaps && !weighs_each_curve(options_)) return problem_.count;
    own_roots_.resize(padded(rows_));
    double* own = own_roots_.data();
    roots_ = own;
    Index count = load_roots(weights_of(options_, j), rows_, own);
    for (Index i = 0; has_gaps && i < rows_; ++i) {
      if (std::isfinite(y[i])) continue;
      if (own[i] > 0 && !(std::isnan(y[i]) && options_.omit_gaps)) throw BadValue{};
      count -= own[i] > 0;
      y[i] = own[i] = 0;
    }
    return count;
  }

  // Least squares goes far from a poor start, but follows outliers. Resisting from the start does
  // the opposite. And resisting may give up a narrow feature, which the plain fit keeps.
  Candidate refine(const Vector& start) {
    if (!options_.loss) return fitter_.finish(start);
    std::vector<Candidate> openings{fitter_.least_squares(start, kOpeningSteps),
                                    fitter_.resist(start)};
    fitter_.measure(openings.front());
    if (openings.front().has_answer())
      openings.push_back(fitter_.resist(openings.front().parameters));
    fitter_.rank(openings);
    return fitter_.finish(openings.front().parameters);
  }

  Candidate solve(Index j) {
    const Matrix& starts = problem_.starts;
    const Vector start = starts.cols() > 0 ? starts.col(starts.cols() > 1 ? j : 0) : Vector();
    if (start.hasNaN()) return {};
    if (!problem_.searches()) return refine(start);

    // The shared rows could miss most of what a curve with long gaps has.
    const CurveData& data = fitter_.data();
    const bool is_sparse = rows_ > kSearchRows && 2 * data.count < problem_.count;
    const auto own = is_sparse ? problem_.search_on(data.roots, data.count) : nullptr;
    std::vector<Candidate> answers;
    const Vector* given = start.size() > 0 ? &start : nullptr;
    for (const Vector& finalist : (own ? own : problem_.search)->find(data.y, data.roots, given))
      answers.push_back(fitter_.finish(finalist));
    if (given != nullptr) answers.push_back(refine(start));
    if (answers.empty()) return {};
    fitter_.rank(answers);
    return answers.front();
  }

  void report(Index j, const Candidate& answer) {
    const Index p = fit_.parameters;
    std::copy_n(answer.parameters.data(), p, fit_.values.data() + j * p);
    Descent& descent = fitter_.descent();
    const CurveData& data = fitter_.data();
    const Linearisation& at = fitter_.settle(answer);
    double* root = fit_.roots.data() + j * p * p;
    const Index rank = fit_.ranks[j] =
        invert_slopes(at, *problem_.source, p, step_model_, root, fit_.inseparable.data() + j * p);
    double* fitted = outputs_.fitted != nullptr ? outputs_.fitted + j * rows_ : nullptr;
    if (fitted == nullptr && outputs_.residuals != nullptr) {
      spare_.resize(rows_);
      fitted = spare_.data();
    }
    const double norm = descent.pass().residual_norm(data, answer.parameters.data(), fitted);
    if (rank == 0 && norm > 0) fit_.status[j] = CurveStatus::kStuck;
    const auto dof = static_cast<double>(data.count - rank);
    fit_.scales[j] = dof == 0 ? NAN : options_.loss ? answer.size : norm / std::sqrt(dof);
    if (options_.loss && answer.size > 0) {
      // Huber's formula with the weighted slopes, as R's rlm has it under method = "XtWX".
      const double sigma =
          huber_sigma({*options_.loss, fitter_.cutoff_at(answer.size), fitter_.residuals()}, rank);
      const double mean_weight = Eigen::Map<const Vector>(fitter_.weights(), rows_).sum() /
                                 static_cast<double>(data.count);
      Eigen::Map<Vector>(root, p * p) *= sigma / answer.size * std::sqrt(mean_weight);
    }
    for_each_strip(rows_, [&](Index row, Index length) {
      const Index first = j * rows_ + row;
      for (Index i = 0; outputs_.residuals != nullptr && i < length; ++i)
        outputs_.residuals[first + i] -= fitted[row + i];
      for (Index i = 0; outputs_.weights != nullptr && i < length; ++i)
        outputs_.weights[first + i] =
            options_.loss ? fitter_.weights()[row + i] : roots_[row + i] > 0;
    });
  }

  const CurveProblem& problem_;
  const CurveOptions& options_;
  const Index rows_, size_;
  CurveFit& fit_;
  const CurveOutputs& outputs_;
  CurveFitter fitter_;
  StepModel step_model_;
  const double* roots_ = nullptr;
  Vector own_roots_, spare_;
};

CurveFit empty_fit(Index p, Index q, const CurveOptions& options) {
  CurveFit fit;
  fit.parameters = p, fit.curves = q;
  fit.lower = options.lower, fit.upper = options.upper;
  fit.values.assign(p * q, NAN);
  fit.inseparable.assign(p * q, 0);
  fit.roots.assign(p * p * q, 0);
  fit.outlier_weight = options.loss ? outlier_weight(*options.loss) : 0;
  fit.status.resize(q);
  fit.iterations.resize(q);
  fit.observations = fit.ranks = Indices(q);
  fit.scales.assign(q, NAN);
  return fit;
}

// Threads take whole curves, unless there are few and each has work to share. Neighbours are loaded
// together, because in a row-major y they share cache lines.
void fit_curves(const CurveProblem& problem, const MatrixView& y, CurveFit& fit,
                const CurveOutputs& outputs) {
  const Index q = y.cols, rows = padded(y.rows);
  const Index tile = std::clamp<Index>(std::min(4096 / rows, q / 64), 1, 8),
              tiles = ceil_div(q, tile);
  const bool across =
      problem.source->is_native && (q >= 4 * team_limit() || (rows <= 4096 && !problem.searches()));
  Progress progress(q);
  parallel(tiles, across ? tiles : 1, [&](Tasks& tasks) {
    CurveWorker worker(problem, fit, outputs);
    const Buffer curves(rows * tile);
    while (const auto task = tasks.next()) {
      const Index first = *task * tile, count = std::min(tile, q - first);
      for_each_strip(y.rows, [&](Index row, Index length) {
        kernels().load(part(y, row, length, first, count), curves.data() + row, rows);
      });
      for (Index k = 0; k < count; ++k) {
        double* curve = curves.data() + k * rows;
        std::fill(curve + y.rows, curve + rows, 0.0);
        worker.fit(first + k, curve);
        progress.add(1);
      }
    }
  });
}

}  // namespace

CurveFit curve_fit(const CurveModel& model, const MatrixView& y, const CurveOptions& options,
                   const CurveOutputs& outputs) {
  require_curve_arguments(model, y, options);
  try {
    const CurveProblem problem(model, options);
    CurveFit fit = empty_fit(model.parameters(), y.cols, options);
    fit_curves(problem, y, fit, outputs);
    if (*std::min_element(fit.status.begin(), fit.status.end()) >= CurveStatus::kTooFewPoints) {
      explain_failure(fit.status.front(), options, static_cast<Index>(problem.free.size()),
                      fit.observations.front());
    }
    return fit;
  } catch (const BadValue&) {
    for (Index j = 0; j < y.cols; ++j) {
      ValueRule rule = fit_value_rule(weights_of(options, j));
      if (y.cols > 1) rule.place = ", column " + std::to_string(j);
      if (options.omit_gaps) rule.if_nan = nullptr;
      if (j == 0 || weighs_each_curve(options))
        require_valid_weights(rule.weights, weighs_each_curve(options) ? rule.place : "");
      require_finite("y", part(y, 0, y.rows, j, 1), rule);
    }
    throw std::invalid_argument("y or the weights changed during the fit");
  }
}

}  // namespace lsqcore
