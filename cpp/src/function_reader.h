// Calls a model's function, and remembers its last answer.
#pragma once
#include "src/curve_source.h"

namespace lsqcore {

class FunctionReader final : public CurveReader {
 public:
  // The arguments are as for make_source, and must outlive the reader.
  FunctionReader(const CurveFunction& function, const Box& box, const Indices& free,
                 const Indices& picked);

  void move_to(const double* parameters, bool with_slopes) override;
  void fill(Index row, const Block& out) override;

 private:
  void take_differences();
  double probe(Index j, double step);

  const CurveFunction& function_;
  const Box& box_;
  const Indices &free_, &picked_;
  Vector at_, values_;
  Matrix slopes_;
  bool has_values_ = false, has_slopes_ = false;
};

}  // namespace lsqcore
