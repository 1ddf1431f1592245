// Terms are ordered by degree, so the leading columns of one factor are the factor of each lower
// degree. With Q = A inv(R) and c = Q' y, the first m terms leave the residual y - Q[:, :m] c[:m]
// and have the leverage h = |Q[i, :m]|^2. Leaving row i out turns its residual into r / (1 - h).
#include "src/degree_table.h"

#include <numeric>

#include "src/bases.h"
#include "src/graded.h"
#include "src/model_fit.h"
#include "src/model_rows.h"
#include "src/model_values.h"

namespace lsqcore {
namespace {

using Column = Eigen::Map<Eigen::ArrayXd>;

// A point that is very heavy or far out has h so near 1 that both r and 1 - h lose their digits. Up
// to kMostRefits such points are really left out. More mean that the polynomial nearly
// interpolates.
constexpr double kLittleFreedom = 1e-6, kNoFreedom = 1e-13;
constexpr std::size_t kMostRefits = 16;

// What one pass learns about one degree, in the stored units of y. A share is a weight over the
// largest.
struct Tally {
  double shares = 0, error_squares = 0;
  Indices pivotal_rows;
  double pivotal_squares = 0;  // Their part of the sum, as far as the formula can tell.
  double largest_residual = 0, largest_value = 0;

  void add(const Tally& other) {
    shares += other.shares;
    error_squares += other.error_squares;
    pivotal_rows.insert(pivotal_rows.end(), other.pivotal_rows.begin(), other.pivotal_rows.end());
    pivotal_squares += other.pivotal_squares;
    largest_residual = std::max(largest_residual, other.largest_residual);
    largest_value = std::max(largest_value, other.largest_value);
  }

  void add_rows(Index first_row, const Column& share, const Column& residuals,
                const Column& freedom) {
    largest_residual = std::max(largest_residual, residuals.abs().maxCoeff());
    if (freedom.minCoeff() > kLittleFreedom) {
      error_squares += (share * (residuals / freedom).square()).sum();
      return;
    }
    for (Index i = 0; i < share.size(); ++i) {
      const double square =
          freedom[i] > kNoFreedom ? share[i] * std::pow(residuals[i] / freedom[i], 2) : HUGE_VAL;
      (freedom[i] > kLittleFreedom ? error_squares : pivotal_squares) += square;
      if (!(freedom[i] > kLittleFreedom)) pivotal_rows.push_back(first_row + i);
    }
  }
};

class Tabulator {
 public:
  Tabulator(const Observations& data, const Weights& weights, const Degrees& degrees)
      : data_(data), weights_(weights), degrees_(degrees) {}

  DegreeTable run() {
    FactoredModel factored = factor_polynomial(data_, weights_, degrees_);
    const Basis& basis = factored.model.basis;
    const RankedFactor& ranked = factored.ranked;
    const Factor& factor = ranked.factor;
    const Index terms = basis.terms();
    table_.observations = weights_.count;
    for (auto row = basis.powers.begin(); row != basis.powers.end(); row += basis.variables) {
      table_.terms.resize(std::accumulate(row, row + basis.variables, 1));
      table_.terms.back() = (row - basis.powers.begin()) / basis.variables + 1;
    }
    const auto norm = [&](Index k) {
      return SquareSum{factor.square_norms[k], factor.exponents[k]}.root();
    };
    rounding_ =
        4 * kEpsilon * (4 * norm(terms) + std::abs(factored.model.response_shifts[0]) * norm(0));

    const bool in_order = ranked.rank == terms && ranked.order == first_indices(terms);
    if (in_order &&
        (!is_graded(weights_) ||
         (ranked.condition() < kWellConditioned &&
          stands_clear_of_noise(std::sqrt(factor.square_norms[terms]), factor.residual_squares[0],
                                0, [](Index) { return 0.0; })))) {
      from_one_factor(std::move(factored));
    } else {
      from_separate_fits();
    }
    return std::move(table_);
  }

 private:
  LinearModel fit(const Observations& data, const Weights& weights, std::size_t degree) const {
    return finish_model(factor_polynomial(data, weights, {static_cast<int>(degree), degrees_.caps}),
                        data, weights);
  }

  void from_one_factor(FactoredModel factored) {
    LinearModel& model = factored.model;
    const Factor& factor = factored.ranked.factor;
    const Index terms = model.rank = factor.pivots;
    keep_triangle(model, factor.r, factored.ranked.order, factor.exponents);
    model.exponents = factor.exponents;
    for (int& exponent : model.exponents) exponent -= weights_.exponent;
    const auto c = factor.r.col(terms);
    const double unit = std::ldexp(1.0, weights_.exponent);
    const auto subtract_terms = [&](const BlockVisit& block, Index from, Index to,
                                    Column& residuals) {
      for (Index k = from; k < to; ++k)
        residuals -= c[k] * unit * Column(block.spare(k), block.count);
    };
    const std::vector<Tally> tallies = tally(model, table_.terms, subtract_terms);
    for (std::size_t degree = 0; degree < tallies.size(); ++degree) {
      const double square =
          factor.residual_squares[0] + c.tail(terms - table_.terms[degree]).squaredNorm();
      record(model, SquareSum{square, factor.exponents[terms]}.root(), tallies[degree]);
    }
  }

  // Without a trustworthy factor in the order of the degrees, each degree takes its own fit.
  void from_separate_fits() {
    for (std::size_t degree = 0; degree < table_.terms.size(); ++degree) {
      const LinearModel model = fit(data_, weights_, degree);
      const auto subtract_fit = [&](const BlockVisit& block, Index, Index, Column& residuals) {
        kernels().combine(block.a, nullptr, model.high.data(), nullptr, {block.spare(0), nullptr},
                          block.lookahead);
        residuals -= Column(block.spare(0), block.count);
      };
      record(model, model.residual_norms[0], tally(model, {model.rank}, subtract_fit)[0]);
    }
  }

  // For the models made of the first counts[d] terms. advance(block, from, to, residuals) brings
  // the residuals from one number of terms to the next.
  template <class Advance>
  std::vector<Tally> tally(const LinearModel& model, const Indices& counts, Advance advance) const {
    const ModelRows source(model, data_);
    const Index terms = model.rank;
    const RowPass pass(source, terms, model.exponents.data(), false, terms + 4,
                       2 * static_cast<double>((terms + 16) * (terms + 16)));
    std::vector<Tally> tallies(counts.size() * pass.pieces());
    const double root_of_largest = std::sqrt(weights_.largest);
    pass.run([&](const BlockVisit& block) {
      const Index rows = block.count;
      orthonormalise(model, block);
      Column residuals(block.spare(terms + 1), rows), freedom(block.spare(terms + 2), rows),
          share(block.spare(terms + 3), rows);
      block.read(terms, {residuals.data(), nullptr});
      freedom = share = 1;
      if (weights_.given())
        kernels().load(part(weights_.view, block.row, rows, 0, 1), share.data(), rows);
      const auto clear_ignored = [&](Column values) {
        if (weights_.count < source.rows()) values = (share > 0).select(values, 0);
      };
      share /= weights_.largest;
      for (Index k = 0; k < terms; ++k) clear_ignored({block.spare(k), rows});
      clear_ignored(residuals);
      const double shares = share.sum(), largest_value = residuals.abs().maxCoeff();
      Tally* tally = &tallies[block.piece * counts.size()];
      Index from = 0;
      for (const Index to : counts) {
        for (Index k = from; k < to; ++k)
          freedom -= share * (root_of_largest * Column(block.spare(k), rows)).square();
        advance(block, std::exchange(from, to), to, residuals);
        clear_ignored(residuals);
        tally->shares += shares;
        tally->largest_value = std::max(tally->largest_value, largest_value);
        tally++->add_rows(block.row, share, residuals, freedom);
      }
    });
    for (std::size_t e = counts.size(); e < tallies.size(); ++e)
      tallies[e % counts.size()].add(tallies[e]);
    tallies.resize(counts.size());
    return tallies;
  }

  // The root of the sum of share times squared error, each row predicted by a fit without it.
  double refit_without(const Indices& rows, std::size_t degree) const {
    const Index n = data_.y.rows();
    Matrix weights = Matrix::Ones(n, 1), point(1, variable_count(data_.x));
    if (weights_.given()) kernels().load(weights_.view, weights.data(), n);
    double norm = 0;
    for (const Index row : rows) {
      const double weight = std::exchange(weights(row), 0.0);
      double y = 0, error = 0;
      load_points(data_.x, row, 0, {point.data(), 1, point.cols(), 1});
      load_grid(data_.y, row, 0, {&y, 1, 1, 1});
      const GridView value(column(&y, 1));
      try {
        evaluate(fit(data_, scan_weights(view_of(weights), n), degree), {view_of(point)}, &value,
                 {nullptr, &error});
      } catch (const TooFewPoints&) {
        return HUGE_VAL;
      }
      norm = std::hypot(
          norm, std::sqrt(weight / weights_.largest) * (std::isnan(error) ? HUGE_VAL : error));
      weights(row) = weight;
    }
    return norm;
  }

  void record(const LinearModel& model, double residual_norm, const Tally& tally) {
    const auto in_true_units = [&](double size) {
      return std::ldexp(size, model.exponents[model.rank]);
    };
    const bool refit = !tally.pivotal_rows.empty() && tally.pivotal_rows.size() <= kMostRefits;
    const double pivotal = refit ? refit_without(tally.pivotal_rows, table_.loo_errors.size())
                                 : in_true_units(std::sqrt(tally.pivotal_squares));
    const double error = std::hypot(in_true_units(std::sqrt(tally.error_squares)), pivotal) /
                         std::sqrt(tally.shares);
    // Heavy rows set the weighted level of rounding, so each row must be near its own as well.
    const double row_rounding = kEpsilon * (64 * std::abs(model.response_shifts[0]) +
                                            1024 * in_true_units(tally.largest_value));
    const bool is_exact =
        residual_norm <= rounding_ && in_true_units(tally.largest_residual) <= row_rounding;
    table_.residual_norms.push_back(is_exact ? 0 : residual_norm);
    table_.loo_errors.push_back(is_exact && std::isfinite(error) ? 0 : error);
  }

  const Observations& data_;
  const Weights& weights_;
  const Degrees& degrees_;
  DegreeTable table_;
  double rounding_ =
      0;  // The residual norm that rounding in y and in the factor leaves of an exact fit.
};

}  // namespace

DegreeTable tabulate_degrees(const Observations& data, const Weights& weights,
                             const Degrees& degrees) {
  return Tabulator(data, weights, degrees).run();
}

}  // namespace lsqcore
