// One pass over the rows of a nonlinear fit: a block of the model is evaluated, weighed and folded
// into a triangle while it is in cache. The Jacobian of a formula is never stored.
#pragma once
#include "src/curve_source.h"

namespace lsqcore {

// One curve. Both vectors are padded, and a row counts if its root is positive.
struct CurveData {
  const double* y;
  const double* roots;  // Of the weights.
  Index count;          // Of rows that count.
  double size;          // Of a typical root times y.
};

// The triangle of the weighted [J | r], with its columns scaled to unit length or left zero.
struct Linearisation {
  Matrix triangle;
  Vector norms;
  double error;  // Of a column. One that is this close to the others depends on them.

  Index size() const { return norms.size() - 1; }
  double residual_norm() const { return norms[size()]; }
};

// Folds `block` into `triangle`, which is square and contiguous.
void fold_rows(const Block& block, double* triangle, double* panels);
constexpr Index panel_room(Index cols) { return kEntriesPerPanel * ceil_div(cols, kPanelColumns); }

class CurvePass {
 public:
  explicit CurvePass(const CurveSource& source);

  const CurveSource& source() const { return source_; }

  CurveReader& reader() { return *worker(0).reader; }

  // False if a value or slope is not finite in a row that counts.
  bool linearise(const CurveData& data, const double* parameters, Linearisation& out);
  // Infinity in that case. Unless `values` is null, it gets those of the model.
  double residual_norm(const CurveData& data, const double* parameters, double* values = nullptr);

 private:
  struct Worker {
    std::unique_ptr<CurveReader> reader;
    Buffer block{0}, panels{0};
  };

  Worker& worker(std::size_t number);
  void fold_strips(const CurveData& data, const double* parameters, Index cols, double* values);
  bool run(const CurveData& data, const double* parameters, Index cols, double* values);

  const CurveSource& source_;
  const Index stride_, strip_rows_, strips_;
  std::vector<Worker> workers_;
  Matrix results_;  // For each strip its triangle, and then the largest entry of each column.
  Vector units_;    // Powers of two that keep the squares in range.
};

}  // namespace lsqcore
