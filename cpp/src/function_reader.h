// Calls a model's function, and remembers its last answer.
#pragma once
#include "src/curve_source.h"

namespace lsqcore {

class FunctionReader final : public CurveReader {
 public:
  // The arguments are as for make_source, and must outlive the reader.
  FunctionReader(const CurveFunction& function, const Box& box, const Indices& free);

  void move_to(const double* parameters, bool with_slopes, const double* roots) override;
  void fill(Index row, const Block& out) override;
  bool assume_noise(double noise) override;

 private:
  Extremes extremes_of(const double* values) const;
  void take_differences();
  double fit_step(Index j, double wanted);
  double probe(Index j, double step);
  void centre_difference(Index j, double step);

  const CurveFunction& function_;
  const Box& box_;
  const Indices& free_;
  Vector at_, values_, steps_, spare_;
  Matrix slopes_;
  const double* roots_ = nullptr;  // Null if every row counts.
  double noise_ = 0;
  bool has_values_ = false, has_slopes_ = false;
};

}  // namespace lsqcore
