#include "src/curve_checks.h"

#include "src/bad_values.h"

namespace lsqcore {
namespace {

constexpr int kMostStarts = 1000000;

[[noreturn]] void refuse(const std::string& message) { throw std::invalid_argument(message); }

}  // namespace

void require_model(const CurveModel& model) {
  if (model.parameters() < 1 || model.parameters() > kMostCurveParameters) {
    refuse("the model must have from 1 to " + std::to_string(kMostCurveParameters) +
           " parameters, got " + std::to_string(model.parameters()));
  }
  if (model.rows() < 0) refuse("the model has a negative number of rows");
  if (model.formula == nullptr) {
    if (!model.function->values) refuse("the model has no function for its values");
    if (!(model.function->precision >= kEpsilon && model.function->precision < 0.01))
      refuse("the precision of the model must be from 2^-52 to 0.01");
    return;
  }
  if (model.formula->result() < 0) refuse("the formula has no result; call set_result");
  if (model.formula->steps().size() > kMostFormulaSteps)
    refuse("a formula may have at most " + std::to_string(kMostFormulaSteps) + " steps");
}

void require_curve_arguments(const CurveModel& model, const MatrixView& y,
                             const CurveOptions& options) {
  require_model(model);
  require_view("y", y, model.rows());
  if (y.cols < 1) refuse("y must have at least one column");
  if (options.weights) require_view("weights", *options.weights, y.rows);
  if (options.weights && options.weights->cols != 1 && options.weights->cols != y.cols)
    refuse("weights must have one column, or one for each curve");
  if (options.cutoff) require_positive("cutoff", *options.cutoff);
  if (options.cutoff && !options.loss)
    refuse("cutoff needs a robust loss; pass loss=\"biweight\", \"huber\" or \"cauchy\" with it");
  if (options.max_iterations < 1)
    refuse("max_iter must be at least 1, got " + std::to_string(options.max_iterations));
  if (options.starts && (*options.starts < 1 || *options.starts > kMostStarts)) {
    refuse("starts must be \"auto\" or from 1 to " + std::to_string(kMostStarts) + ", got " +
           std::to_string(*options.starts));
  }
  if (!options.start) return;
  require_view("p0", *options.start, model.parameters());
  if (options.start->cols != 1 && options.start->cols != y.cols) {
    refuse("p0 must have one column, or one for each of the " + std::to_string(y.cols) +
           " curves, got " + std::to_string(options.start->cols));
  }
}

Box box_of(const std::vector<double>& lower, const std::vector<double>& upper, Index parameters) {
  Box box(parameters);
  for (const auto& [given, side] : {std::pair(&lower, &box.lower), std::pair(&upper, &box.upper)}) {
    if (!given->empty() && static_cast<Index>(given->size()) != parameters)
      refuse("bounds must have one entry for each of the " + std::to_string(parameters) +
             " parameters");
    std::copy(given->begin(), given->end(), side->data());
  }
  for (Index j = 0; j < parameters; ++j) {
    if (box.lower[j] <= box.upper[j] && box.lower[j] < HUGE_VAL && box.upper[j] > -HUGE_VAL)
      continue;
    refuse("bounds must be (lower, upper) with a finite value between them, but parameter " +
           std::to_string(j) + " has " + to_text(box.lower[j]) + " and " + to_text(box.upper[j]));
  }
  return box;
}

Matrix starts_of(const CurveOptions& options, const Box& box) {
  if (!options.start) return {};
  Matrix starts(options.start->rows, options.start->cols);
  kernels().load(*options.start, starts.data(), starts.rows());
  for (Index k = 0; k < starts.cols(); ++k) {
    for (Index j = 0; j < starts.rows(); ++j) {
      const double value = starts(j, k);
      // A start that was computed from a missing curve costs only that curve.
      if (std::isnan(value) && options.omit_gaps && starts.cols() > 1) continue;
      if (std::isfinite(value) && box.clamp(j, value) == value) continue;
      refuse("p0 must be finite and within the bounds, but parameter " + std::to_string(j) +
             (starts.cols() > 1 ? " of curve " + std::to_string(k) : "") + " is " + to_text(value) +
             ", with the bounds " + to_text(box.lower[j]) + " and " + to_text(box.upper[j]));
    }
  }
  return starts;
}

void explain_failure(CurveStatus status, const CurveOptions& options, Index free,
                     Index observations) {
  if (status == CurveStatus::kTooFewPoints) {
    throw TooFewPoints("a fit of " + std::to_string(free) +
                       " parameters needs at least as many rows with weight and no gap, got " +
                       std::to_string(observations));
  }
  if (status == CurveStatus::kRejectsTooMany) {
    throw TooFewPoints(
        "fewer rows than parameters lie within the cutoff of any fit that was found; pass a larger "
        "cutoff, or none");
  }
  refuse(options.start
             ? "the model or its slopes are NaN or infinite at p0; pass a p0 at which it "
               "is finite for every x, or none"
             : "the model is NaN or infinite at every start that was tried; check that it "
               "is defined for every x, or pass p0 or bounds");
}

}  // namespace lsqcore
