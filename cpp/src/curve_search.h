// Looks for the best minimum of a nonlinear fit, from many starts.
#pragma once
#include "src/curve_fitter.h"
#include "src/start_guide.h"

namespace lsqcore {

// What the searches for all curves share. Threads may use it together.
class CurveSearch {
 public:
  // `rows` are those that the search sees; none means all.
  CurveSearch(const CurveModel& model, const Box& box, const Indices& free,
              const CurveOptions& options, const Indices& rows, const Indices& typical_rows);

  // Returns a few distinct minima, roughly located, the best first. `y` and `roots` cover all rows
  // of the model. `start` may be null.
  std::vector<Vector> find(const double* y, const double* roots, const Vector* start) const;

 private:
  class Explorer;

  const Box& box_;
  const CurveOptions& options_;
  const Indices rows_;
  const std::unique_ptr<CurveSource> source_;
  const StartGuide guide_;
  const std::unique_ptr<CurveSource> linear_source_;
};

}  // namespace lsqcore
