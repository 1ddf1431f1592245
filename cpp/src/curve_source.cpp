#include "src/curve_source.h"

#include "src/derivatives.h"
#include "src/function_reader.h"
#include "src/program.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

void describe(CurveSource& source, Index all_rows, const Indices& rows, Indices free) {
  source.rows = rows.empty() ? all_rows : static_cast<Index>(rows.size());
  source.free = std::move(free);
  // Half of a first-level cache is for the block, and half for a program's temporaries.
  const Index most = std::max<Index>(128, 2048 / static_cast<Index>(source.free.size() + 1));
  source.block_rows = padded(ceil_div(source.rows, ceil_div(source.rows, most)));
}

class FormulaSource final : public CurveSource {
 public:
  FormulaSource(const Formula& formula, const Indices& picked, Indices by)
      : values_(formula, {formula.result()}), slopes_(with_slopes(formula, by)) {
    describe(*this, formula.rows(), picked, std::move(by));
    is_native = true;
    const auto count = static_cast<Index>(formula.columns().size());
    storage_ = Buffer(padded(rows) * count);
    columns_ = {storage_.data(), padded(rows), count, padded(rows)};
    for (Index k = 0; k < count; ++k) {
      const MatrixView& from = formula.columns()[k];
      double* to = columns_.data + k * columns_.stride;
      const auto load = [&](Index row, Index length, Index at) {
        kernels().load(part(from, row, length, 0, 1), to + at, length);
      };
      if (picked.empty()) for_each_strip(rows, [&](Index row, Index n) { load(row, n, row); });
      for (Index i = 0; i < static_cast<Index>(picked.size()); ++i) load(picked[i], 1, i);
      std::fill(to + rows, to + columns_.rows, to[rows - 1]);  // Keeps the padding on fast paths.
    }
  }

  std::unique_ptr<CurveReader> reader() const override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public CurveReader {
   public:
    explicit Reader(const FormulaSource& source)
        : values_(source.values_, source.columns_, source.block_rows),
          slopes_(source.slopes_, source.columns_, source.block_rows) {}

    void move_to(const double* parameters, bool with_slopes, const double*) override {
      (current_ = with_slopes ? &slopes_ : &values_)->set(parameters);
    }
    void fill(Index row, const Block& out) override { current_->fill(row, out); }

   private:
    Machine values_, slopes_, *current_ = nullptr;
  };

  static Program with_slopes(Formula formula, const Indices& by) {
    const std::vector<int> slopes = by.empty() ? std::vector<int>() : differentiate(formula);
    std::vector<int> outputs;
    for (const Index j : by) outputs.push_back(slopes[j]);
    outputs.push_back(formula.result());
    return {formula, outputs};
  }

  const Program values_, slopes_;
  Buffer storage_{0};
  Block columns_;
};

class FunctionSource final : public CurveSource {
 public:
  FunctionSource(const CurveFunction& function, const Box& box, Indices by)
      : function_(function), box_(box) {
    describe(*this, function.rows, {}, std::move(by));
    precision = function.precision;
    slope_precision = function.slopes ? precision : std::sqrt(precision);
  }

  std::unique_ptr<CurveReader> reader() const override {
    return std::make_unique<FunctionReader>(function_, box_, free);
  }

 private:
  const CurveFunction& function_;
  const Box& box_;
};

}  // namespace

std::unique_ptr<CurveSource> make_source(const CurveModel& model, const Box& box, Indices free,
                                         const Indices& rows) {
  if (model.formula != nullptr)
    return std::make_unique<FormulaSource>(*model.formula, rows, std::move(free));
  return std::make_unique<FunctionSource>(*model.function, box, std::move(free));
}

}  // namespace lsqcore
