// The rows [terms | responses] of a linear model, made as they are asked for.
#pragma once
#include "lsqcore/linear_model.h"
#include "src/row_source.h"

namespace lsqcore {

// Loads `out.cols` variables from number `first` on.
void load_points(const Points& points, Index row, Index first, const Block& out,
                 const double* shifts = nullptr);

// The recurrence of the variable whose coefficients start at `offset`.
Recurrence recurrence_at(const Basis& basis, Index offset, int degree);

class ModelRows final : public RowSource {
 public:
  // The terms, then `y`, if there is one, less its shifts.
  ModelRows(const Basis& basis, const Points& x, const GridView* y = nullptr,
            const double* response_shifts = nullptr);
  ModelRows(const LinearModel& model, const Observations& data)
      : ModelRows(model.basis, data.x, &data.y, model.response_shifts.data()) {}

  void fill(Index row, Index col, const Block& out, double* low, double* scratch) const override;
  void locate(Index row, Index count, std::vector<Span>& spans) const override;
  bool has_low_words() const override { return basis_.has_constant; }
  Index scratch_columns() const override;

 private:
  void fill_shifted(Index row, Index col, Block out, double* low) const;
  void fill_polynomials(Index row, Index col, const Block& out, double* low, double* scratch) const;

  const Basis& basis_;
  const Points& x_;
  const Index terms_;
  const GridView* y_;
  const double* response_shifts_;
};

}  // namespace lsqcore
