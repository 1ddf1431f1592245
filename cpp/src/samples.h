// Passes over the rows of a table, less a shift and with their gaps set to zero.
#pragma once
#include <functional>

#include "lsqcore/subspace.h"
#include "src/panel.h"

namespace lsqcore {

struct SampleBlock {
  Index row, count;
  Block values;
  // 1 or 0: for each entry if gaps are by entry, and otherwise one column for whole rows. It
  // follows `values` in memory.
  Block present;
  Block spare;
  double* per_column;  // Scratch.
  Lookahead& lookahead;

  // Adds the sum of squares of each column of `values` to `totals`.
  void add_squares(double* totals) const;
};

struct Samples {
  const GridView& x;
  Gaps gaps;
  bool by_entry = false;  // Otherwise a gap costs its whole row.
  Vector shift{};         // Empty for none.
  Vector factors{};       // They multiply the shifted columns. Empty for none.

  Index cols() const { return x.cols(); }
  double stored_nodata() const;  // Rounded as the data are. NaN for none.
  bool may_have_gaps() const { return gaps.nodata || gaps.nan; }

  // Calls visit(block, totals) from many threads, and returns the sum of all the totals, each of
  // `rows` x `cols`. `work` is the operations for each entry of x.
  struct Plan {
    double work;
    Index spare_columns = 0, rows = 0, cols = 0;
  };
  Panel pass(const Plan& plan,
             const std::function<void(const SampleBlock&, const Block&)>& visit) const;

  // Sets the shift to the medians of a few rows, where a mean would need a pass.
  void shift_by_medians();

  // 1 for each row that a pass takes in. Empty if that is all of them.
  std::vector<std::uint8_t> rows_present() const;

  // Throws for the entry that made a pass overflow or give NaN, if there is one.
  void require_finite() const;
};

// Of the entries that are present. Norms are about the mean, or about zero without centring.
struct Moments {
  Vector counts, means, norms;
};
Moments moments_of(Samples samples, bool centre);

// For the scores U = X V. Each choice of extras includes the one before.
enum class Extras { kNone, kGram, kResiduals };
struct Projection {
  Panel pull;               // X'U, or with kResiduals E'U, where E = X - U V'.
  Matrix gram;              // U'U
  double residual_squares;  // Of E.
};
Projection project(const Samples& samples, const Panel& v, Extras extras);

}  // namespace lsqcore
