// The terms A of a model that is fitted many times over, each row times the root of its prior
// weight. A small one is kept in cache. A large one is made afresh in each pass, a block at a time.
#pragma once
#include <optional>

#include "src/rank.h"
#include "src/row_pass.h"

namespace lsqcore {

class Design {
 public:
  // A few hundred rows, and room for a column of them.
  struct Part {
    Index piece, row;
    Block a;
    double* spare;
    Lookahead& lookahead;
  };

  // `roots` is null or padded. `typical` lists some well-spread rows of positive weight. The source
  // and the roots must outlive the design.
  Design(const RowSource& terms, const double* roots, RankRule rule, const Indices& typical);

  // Some rows of another, always kept in memory.
  Design(const Design& whole, const Indices& rows);

  Index rows() const { return rows_; }  // Padded, as is every vector that goes with them.
  Index cols() const { return cols_; }
  const RankRule& rule() const { return rule_; }
  double root(Index row) const { return roots_ != nullptr ? roots_[row] : 1; }

  // The median magnitude of each column, over the typical rows.
  const Vector& sizes() const { return sizes_; }
  // Whether some column has ties at that median, as indicators do.
  bool has_ties() const { return has_ties_; }

  bool is_resident() const { return resident_.data != nullptr; }
  const Block& resident() const { return resident_; }

  // Calls visit(part) from many threads. Each of pieces() is visited in order by one.
  template <class Visit>
  void visit(Visit visit) const {
    if (!is_resident()) return stream(std::ref(visit));
    alignas(64) double spare[kPartRows];
    Lookahead none{};
    for (Index row = 0; row < rows_; row += kPartRows) {
      const Block a{resident_.data + row, std::min(kPartRows, rows_ - row), cols_,
                    resident_.stride};
      visit(Part{0, row, a, spare, none});
    }
  }
  Index pieces() const { return pass_ ? pass_->pieces() : 1; }

  bool is_finite() const;

  // Of sqrt(W) [A | y], or without y if that is null.
  Factor factor(const double* weights, const double* y) const;

  // Writes A' W r / unit. Weights may be negative.
  void correlate(const double* weights, const double* residuals, double unit, double* out) const;

  static constexpr Index kPartRows = 384;

 private:
  class Rows;

  void stream(const std::function<void(const Part&)>& visit) const;
  void keep(Index count);
  void measure(const Design& sample);

  const RowSource* terms_ = nullptr;
  const double* roots_ = nullptr;
  RankRule rule_;
  Index count_, rows_, cols_;
  Buffer storage_{0};
  Block resident_{};
  std::vector<int> exponents_;
  std::optional<RowPass> pass_;
  Vector sizes_;
  bool has_ties_ = false;
};

}  // namespace lsqcore
