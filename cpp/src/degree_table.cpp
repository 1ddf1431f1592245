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

// Below this, 1 - h is rounding noise: the point alone determines some term.
constexpr double kLeastFreedom = 1e-13;

// The leave-one-out errors of the models made of the first counts[d] terms. `advance(block, from,
// to, residuals)` brings the residuals, in stored units, from one number of terms to the next.
template <class Advance>
std::vector<double> leave_one_out(const LinearModel& model, const Observations& data,
                                  const Weights& weights, const Indices& counts, Advance advance) {
  const ModelRows source(model, data);
  const Index terms = model.rank;
  const auto models = static_cast<Index>(counts.size());
  const RowPass pass(source, terms, model.exponents.data(), false, terms + 4,
                     2 * static_cast<double>((terms + 16) * (terms + 16)));
  Matrix sums = Matrix::Zero(models + 1, pass.pieces());  // The last row sums the weights.
  pass.run([&](const BlockVisit& block) {
    const Index rows = block.count;
    orthonormalise(model, block);
    Column error(block.spare(terms), rows), residuals(block.spare(terms + 1), rows);
    Column freedom(block.spare(terms + 2), rows), share(block.spare(terms + 3), rows);
    block.read(terms, {residuals.data(), nullptr});
    share = 1;
    if (weights.given()) {
      kernels().load(part(weights.view, block.row, rows, 0, 1), share.data(), rows);
      share /= weights.largest;
    }
    freedom = 1;
    const double root_of_largest = std::sqrt(weights.largest);
    for (Index d = 0, from = 0; d < models; from = counts[d++]) {
      for (Index k = from; k < counts[d]; ++k)
        freedom -= share * (root_of_largest * Column(block.spare(k), rows)).square();
      advance(block, from, counts[d], residuals);
      error = share * (residuals / freedom).square();
      if (weights.count < source.rows()) {
        error = (share > 0).select(error, 0);
        freedom = (share > 0).select(freedom, 1);
      }
      sums(d, block.piece) += freedom.minCoeff() > kLeastFreedom ? error.sum() : HUGE_VAL;
    }
    sums(models, block.piece) += share.sum();
  });
  const Vector totals = sums.rowwise().sum();
  std::vector<double> errors(models);
  for (Index d = 0; d < models; ++d)
    errors[d] = std::ldexp(std::sqrt(totals[d] / totals[models]), model.exponents[terms]);
  return errors;
}

void tabulate_nested(FactoredModel factored, const Observations& data, const Weights& weights,
                     DegreeTable& table) {
  LinearModel& model = factored.model;
  const Factor& factor = factored.ranked.factor;
  const Index terms = model.rank = factor.pivots;
  keep_triangle(model, factor.r, factored.ranked.order, factor.exponents);
  model.exponents = factor.exponents;
  for (int& exponent : model.exponents) exponent -= weights.exponent;
  const auto c = factor.r.col(terms);
  for (const Index count : table.terms) {
    const double square = factor.residual_squares[0] + c.tail(terms - count).squaredNorm();
    table.residual_norms.push_back(SquareSum{square, factor.exponents[terms]}.root());
  }
  const double unit = std::ldexp(1.0, weights.exponent);
  table.loo_errors =
      leave_one_out(model, data, weights, table.terms,
                    [&](const BlockVisit& block, Index from, Index to, Column& residuals) {
                      for (Index k = from; k < to; ++k)
                        residuals -= c[k] * unit * Column(block.spare(k), block.count);
                    });
}

// Without a trustworthy factor in the order of the degrees, each degree takes its own fit.
void tabulate_separately(const Observations& data, const Weights& weights, Degrees degrees,
                         DegreeTable& table) {
  for (degrees.total = 0; table.loo_errors.size() < table.terms.size(); ++degrees.total) {
    const LinearModel model =
        finish_model(factor_polynomial(data, weights, degrees), data, weights);
    table.residual_norms.push_back(model.residual_norms[0]);
    const auto subtract_fit = [&](const BlockVisit& block, Index, Index, Column& residuals) {
      kernels().combine(block.a, nullptr, model.high.data(), nullptr, {block.spare(0), nullptr});
      residuals -= Column(block.spare(0), block.count);
    };
    table.loo_errors.push_back(leave_one_out(model, data, weights, {model.rank}, subtract_fit)[0]);
  }
}

}  // namespace

DegreeTable tabulate_degrees(const Observations& data, const Weights& weights,
                             const Degrees& degrees) {
  FactoredModel factored = factor_polynomial(data, weights, degrees);
  const Basis& basis = factored.model.basis;
  const RankedFactor& ranked = factored.ranked;
  const Index terms = basis.terms();
  DegreeTable table;
  table.observations = weights.count;
  for (auto row = basis.powers.begin(); row != basis.powers.end(); row += basis.variables) {
    table.terms.resize(std::accumulate(row, row + basis.variables, 1));
    table.terms.back() = (row - basis.powers.begin()) / basis.variables + 1;
  }

  // What the rounding of y, and of the factor, leaves of an exact fit. Heavy rows set no standard
  // for light ones.
  const Factor& factor = ranked.factor;
  const double spread = SquareSum{factor.square_norms[terms], factor.exponents[terms]}.root();
  const double ones = SquareSum{factor.square_norms[0], factor.exponents[0]}.root();
  const double rounding =
      4 * kEpsilon * (4 * spread + std::abs(factored.model.response_shifts[0]) * ones);
  const bool graded =
      is_graded(weights) &&
      !(ranked.condition() < kWellConditioned &&
        stands_clear_of_noise(std::sqrt(factor.square_norms[terms]), factor.residual_squares[0], 0,
                              [](Index) { return 0.0; }));
  const double noise =
      graded ? rounding * std::sqrt(weights.smallest) / std::sqrt(weights.largest) : rounding;

  if (graded || ranked.rank < terms || ranked.order != first_indices(terms)) {
    tabulate_separately(data, weights, degrees, table);
  } else {
    tabulate_nested(std::move(factored), data, weights, table);
  }
  for (std::size_t d = 0; d < table.terms.size(); ++d) {
    if (table.residual_norms[d] > noise) continue;
    table.residual_norms[d] = 0;
    if (std::isfinite(table.loo_errors[d])) table.loo_errors[d] = 0;
  }
  return table;
}

}  // namespace lsqcore
