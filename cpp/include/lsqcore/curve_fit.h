// Nonlinear least squares, plain or robust, for one curve or many. Errors are as in linear_model.h,
// and weights as in robust.h.
#pragma once
#include <functional>
#include <optional>

#include "lsqcore/formula.h"
#include "lsqcore/linear_model.h"
#include "lsqcore/loss.h"

namespace lsqcore {

// A model that lsqcore cannot see into. It is called on the caller's thread alone, and whatever it
// throws comes through.
struct CurveFunction {
  Index rows = 0;
  int parameters = 0;
  std::function<void(const double* parameters, double* values)> values;
  // Writes rows x parameters derivatives, column-major. Finite differences stand in for none.
  std::function<void(const double* parameters, double* slopes)> slopes;
  double precision = 0x1p-52;  // The relative rounding of the values.
};

// Refers to either kind of model.
struct CurveModel {
  CurveModel(const Formula& model) : formula(&model) {}
  CurveModel(const CurveFunction& model) : function(&model) {}

  Index rows() const { return formula != nullptr ? formula->rows() : function->rows; }
  int parameters() const {
    return formula != nullptr ? formula->parameters() : function->parameters;
  }

  const Formula* formula = nullptr;
  const CurveFunction* function = nullptr;
};

struct CurveOptions {
  std::optional<MatrixView> start;   // A row for each parameter; one column, or one for each curve.
  std::vector<double> lower, upper;  // Each is empty, or has a bound for every parameter.
  std::optional<MatrixView> weights;  // One column, or one for each curve.
  std::optional<Loss> loss;           // None is least squares.
  std::optional<double> cutoff;       // A fixed one, in the units of y.
  std::optional<int> starts;  // By default `start` alone, or without it as many as seem needed.
  int max_iterations = 2000;
  std::uint64_t seed = 0;
  bool omit_gaps = false;  // Whether NaN in y leaves the row out, for that curve.

  // The least and greatest value of each variable of a CurveFunction. They guide its search.
  std::vector<std::array<double, 2>> ranges;
};

// Each is null, or has room for rows x curves values, column-major.
struct CurveOutputs : RowOutputs {
  double* weights = nullptr;  // From the loss alone. Zero for rows that were left out.
};

enum class CurveStatus {
  kConverged,
  kUnfinished,  // It ran out of iterations.
  kStuck,       // No step lowers the loss, yet the slopes say that this is no minimum.
  // These have no answer, and give NaN.
  kTooFewPoints,
  kNotFinite,  // At every start.
  kRejectsTooMany,
};

// Plain data. The curves follow each other in each vector.
struct CurveFit {
  Index parameters = 0, curves = 0;
  std::vector<double> values;
  std::vector<double> lower, upper;  // The bounds, as given.
  // Not zero for a parameter whose effect the others can make up for.
  std::vector<int> inseparable;
  // Square and column-major: the separable parameters have the covariance scale^2 L L'. Where
  // `inseparable` is 2, that column of L is instead a change of parameters that has no effect.
  std::vector<double> roots;
  double outlier_weight = 0;  // As in RobustModel.

  std::vector<CurveStatus> status;
  std::vector<int> iterations;
  std::vector<Index> observations, ranks;
  std::vector<double> scales;  // The standard deviation of the noise, at weight 1.
};

// Fits each column of y. If none has an answer, it throws std::invalid_argument with the reason.
CurveFit curve_fit(const CurveModel& model, const MatrixView& y, const CurveOptions& options = {},
                   const CurveOutputs& outputs = {});

// For each of `curves` sets of parameters, writes a column of values.
void evaluate(const CurveModel& model, const double* parameters, Index curves, double* out);

// For each curve, writes the standard errors of the model's values, over the scale. They are
// infinite where the value rests on how inseparable parameters were split.
void prediction_errors(const CurveModel& model, const CurveFit& fit, double* out);

// Whether the formula gives `expected` to within rounding, with NaN in the same rows.
bool reproduces(const Formula& formula, const double* parameters, const MatrixView& expected);

}  // namespace lsqcore
