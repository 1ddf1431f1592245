// Exact fits through as few random rows as determine them.
#pragma once
#include "src/linear_irls.h"
#include "src/panel.h"
#include "src/random.h"

namespace lsqcore {

// Rows are taken one at a time, and passed over if they depend on those before. With indicator
// columns nearly every subset drawn whole would be singular (Koller and Stahel, 2017).
class ElementalFits {
 public:
  // For a design that is in memory.
  ElementalFits(const Design& design, const Response& response);

  // The number of independent rows, each judged against its own size.
  Index rank() const { return rank_; }

  // `free` is scratch.
  void draw(Random& random, Panel& free, Vector& x) const;

 private:
  bool take(Index row, Index taken, Panel& free) const;

  Panel rows_;  // A column for each row that is not left out: its balanced terms, then its y.
  Vector units_;
  bool is_paired_;
  Index rank_ = 0;
};

}  // namespace lsqcore
