#include "src/graded.h"

#include "src/pivoted_qr.h"

namespace lsqcore {
namespace {

// The heaviest band is held at 2^kHeadroom times stored units, which leaves room below for the
// lightest.
constexpr int kHeadroom = 200;

// The power of two by which `band` typically exceeds `reference`: the median over the pivot
// columns.
int relative_size(const Factor& band, const Factor& reference, int otherwise) {
  std::vector<int> ratios;
  for (Index k = 0; k < band.pivots; ++k) {
    if (band.square_norms[k] == 0 || reference.square_norms[k] == 0) continue;
    ratios.push_back(band.exponents[k] - reference.exponents[k] +
                     (std::ilogb(band.square_norms[k]) - std::ilogb(reference.square_norms[k])) /
                         2);
  }
  if (ratios.empty()) return otherwise;
  std::sort(ratios.begin(), ratios.end());
  return std::min(ratios[ratios.size() / 2], 60);
}

// The weighted rows so far, reduced to as many equations as their rank. Columns are in A's order.
class Equations {
 public:
  explicit Equations(const Factor& empty) : rows_(0, empty.cols()), exponents_(empty.exponents) {}

  // Adds a band whose true size is 2^size times that of its factor, in the units of `balanced`.
  // Returns for each response the true norm of what no solution can fit.
  Vector add(const Factor& band, int size, const Factor& balanced, const RankRule& rule,
             Index rank) {
    const Index p = band.pivots, kept = rows_.rows();
    system_.resize(kept + band.r.rows(), band.cols());
    system_.topRows(kept) = rows_;
    system_.bottomRows(band.r.rows()) = band.r;
    for (Index k = 0; k < band.cols(); ++k) {
      const int exponent = balanced.exponents[k];
      scale_by_power_of_two(system_.col(k).data(), kept, exponents_[k] - exponent);
      scale_by_power_of_two(system_.col(k).data() + kept, band.r.rows(),
                            band.exponents[k] - exponent + size + kHeadroom);
    }
    exponents_ = balanced.exponents;

    PivotedQr qr(system_, rule.pivot_units(balanced.square_norms.head(p).cwiseSqrt()), rank, 0);
    qr.discard_q();
    order_ = qr.order();
    rows_ = system_.topRows(qr.steps());
    for (Index k = 0; k < p; ++k) rows_.col(order_[k]) = system_.col(k).head(qr.steps());

    Vector unfitted(band.responses());
    for (Index j = 0; j < unfitted.size(); ++j) {
      const auto rest = system_.col(p + j).tail(system_.rows() - qr.steps());
      const double dropped = safe_norm(rest.data(), rest.size(), rest.squaredNorm());
      unfitted[j] =
          std::hypot(std::ldexp(dropped, exponents_[p + j] - kHeadroom),
                     std::ldexp(std::sqrt(band.residual_squares[j]), band.exponents[p + j] + size));
    }
    return unfitted;
  }

  Matrix solution() const { return basic_solution(system_, order_, rows_.rows()); }

  std::optional<WeightedTriangle> triangle(Index rank) const {
    if (rows_.rows() != rank) return std::nullopt;
    WeightedTriangle triangle{system_.topRows(rank), order_, exponents_};
    for (int& exponent : triangle.exponents) exponent -= kHeadroom;
    return triangle;
  }

 private:
  Matrix rows_, system_;  // The second has its columns in order_.
  Indices order_;
  std::vector<int> exponents_;
};

// The rank of the rows that have weight, with the weights left out.
Index unweighted_rank(const WeightedRows& rows, Index pivots, const RankRule& rule) {
  Weights mask = rows.weights;
  mask.as_mask = true;
  mask.exponent = 0;
  return reveal_rank(factorize({rows.source, mask}, pivots), rule, mask.count).rank;
}

}  // namespace

GradedSolution solve_graded(const WeightedRows& rows, Index pivots, const RankRule& rule,
                            Index least_rank) {
  const Index n = rows.source.rows();
  const Weights& all = rows.weights;
  Factor balanced(0, pivots, rows.source.cols(), all.exponent);
  Equations equations(balanced);
  std::optional<RankedFactor> ranked;
  Vector residual_norms = Vector::Zero(balanced.responses());
  double deciding_ratio = 1;
  Index rank = 0, rows_seen = 0;
  std::optional<Index> final_rank;
  const auto is_complete = [&] { return ranked && rank >= final_rank.value_or(pivots); };

  for (Weights rest = all; rest.count > 0;) {
    // Once the rank is reached, lighter rows decide nothing alone, and all go in together.
    const Weights weights =
        is_complete() ? rest : scan_weights(all.view, n, rest.largest / kBandRatio, rest.largest);
    rest = scan_weights(all.view, n, 0, weights.above);
    rows_seen += weights.count;

    Factor band = factorize({rows.source, weights}, pivots);
    const int size = relative_size(band, balanced, weights.exponent - all.exponent);
    for (int& exponent : band.exponents) exponent -= size;
    balanced.merge(band);
    if (!is_complete()) {
      ranked = reveal_rank(balanced, rule, rows_seen);
      if (ranked->rank > rank) {
        deciding_ratio = all.largest / weights.smallest;
      } else if (!final_rank && rest.count > 0) {
        final_rank = std::max(least_rank, unweighted_rank(rows, pivots, rule));
      }
      rank = ranked->rank;
    }

    const Vector unfitted = equations.add(band, size, balanced, rule, rank);
    if (rows_seen <= rank) continue;  // These rows are fitted exactly.
    for (Index j = 0; j < unfitted.size(); ++j) {
      const double b_norm =
          std::ldexp(std::sqrt(band.square_norms[pivots + j]), band.exponents[pivots + j] + size);
      const bool is_noise = rest.count > 0 && unfitted[j] <= 16 * kEpsilon * b_norm;
      if (!is_noise) residual_norms[j] = std::hypot(residual_norms[j], unfitted[j]);
    }
  }

  // Bands that came after the last rank decision may have changed the stored units.
  Matrix x = equations.solution();
  const auto change = [&](Index k) { return balanced.exponents[k] - ranked->factor.exponents[k]; };
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index k = 0; k < pivots; ++k)
      x(k, j) = times_power_of_two(x(k, j), change(pivots + j) - change(k));
  }
  SquareSums rss;
  for (const double norm : residual_norms) rss.push_back(SquareSum::of_root(norm));
  return {std::move(*ranked), std::move(x), std::move(rss), equations.triangle(rank),
          deciding_ratio};
}

}  // namespace lsqcore
