// The values and slopes of a nonlinear model, whether it is a formula or a function.
#pragma once
#include "lsqcore/curve_fit.h"
#include "src/dense.h"

namespace lsqcore {

struct Box {
  Vector lower, upper;

  explicit Box(Index size)
      : lower(Vector::Constant(size, -HUGE_VAL)), upper(Vector::Constant(size, HUGE_VAL)) {}
  double clamp(Index j, double value) const { return std::clamp(value, lower[j], upper[j]); }
};

// One thread's view of a model.
class CurveReader {
 public:
  virtual ~CurveReader() = default;

  // Unless `roots` is null, only the rows where it is positive need good slopes.
  virtual void move_to(const double* parameters, bool with_slopes, const double* roots) = 0;

  // Writes the slopes if they were asked for, and then the values. `out` has its true number of
  // rows, at most CurveSource::block_rows, and room for their padding.
  virtual void fill(Index row, const Block& out) = 0;

  // Makes differences central, and wide enough for this relative noise in the values. Zero undoes
  // that. False if the slopes are no differences.
  virtual bool assume_noise(double /*noise*/) { return false; }

  // A bound on the relative error of a column of the last slopes.
  double slope_error = 512 * kEpsilon;
};

// A model on a fixed set of rows, with its slopes by some of the parameters.
class CurveSource {
 public:
  virtual ~CurveSource() = default;

  virtual std::unique_ptr<CurveReader> reader() const = 0;

  Index rows = 0, block_rows = 0;
  Indices free;  // The parameters that have slopes.

  // Whether any thread may read it, and slopes cost little more than values.
  bool is_native = false;
  double precision = kEpsilon;        // Of the values, relative.
  double slope_precision = kEpsilon;  // Of a column of slopes.
};

// `rows` picks some of a formula's rows; none means all. `model` and `box` must outlive the source.
std::unique_ptr<CurveSource> make_source(const CurveModel& model, const Box& box, Indices free,
                                         const Indices& rows = {});

}  // namespace lsqcore
