// A change of shift adds a multiple of the constant's column to each other column, which keeps a
// triangle triangular. So every chunk is factored about its own medians, and factors merge about
// their common mean.
#include "lsqcore/accumulator.h"

#include "src/bases.h"
#include "src/components.h"
#include "src/model_checks.h"
#include "src/model_fit.h"
#include "src/model_rows.h"
#include "src/principal_axes.h"

namespace lsqcore {
namespace {

Eigen::Map<const Matrix> rows_of(const Accumulator& from) {
  return {from.rows.data(), from.height(), from.width()};
}

Eigen::Map<const Vector> shifts_of(const Accumulator& from) {
  return {from.shifts.data(), from.width() - 1};
}

Index rows_with_constant(const Accumulator& from) {
  return from.height() == from.width() ? 1 : from.height();
}

[[noreturn]] void refuse_spread() {
  throw std::range_error("the spread of the data is beyond float64; rescale them");
}

void keep(Accumulator& to, Factor factor) {
  for (Index k = 0; k < factor.cols(); ++k)
    scale_by_power_of_two(factor.r.col(k).data(), factor.r.rows(), factor.exponents[k]);
  if (!(factor.r.lpNorm<1>() < 1e305 || (factor.r.array().abs() < 1e305).all())) refuse_spread();
  to.rows.assign(factor.r.data(), factor.r.data() + factor.r.size());
}

Factor as_factor(Matrix rows) {
  Factor factor(0, rows.cols(), rows.cols(), 0);
  for (Index k = 0; k < rows.cols(); ++k) {
    const double plain = rows.col(k).norm();
    const SquareSum square =
        SquareSum::of_root(plain > 1e-100 && plain < 1e100 ? plain : rows.col(k).blueNorm());
    factor.exponents[k] = square.exponent, factor.square_norms[k] = square.scaled;
    scale_by_power_of_two(rows.col(k).data(), rows.rows(), -square.exponent);
  }
  factor.r = std::move(rows);
  return factor;
}

// The root of the sum of the weights, and how far the weighted means are from the shifts.
struct Centre {
  double root;
  Vector offsets;

  explicit Centre(const Accumulator& from) : root(rows_of(from).col(0).blueNorm()) {
    const auto rows = rows_of(from);
    const Index top = rows_with_constant(from);
    offsets = rows.topRightCorner(top, rows.cols() - 1).transpose() *
              (rows.col(0).head(top) / root) / root;
  }
};

// The rows with `change` added to the data.
Matrix moved(const Accumulator& from, const Vector& change) {
  Matrix rows = rows_of(from);
  const Index touched = rows_with_constant(from);
  rows.topRightCorner(touched, change.size()) += rows.col(0).head(touched) * change.transpose();
  if (!rows.topRows(touched).allFinite()) refuse_spread();
  return rows;
}

void require_same_width(const Accumulator& whole, const Accumulator& part) {
  if (whole.variables == 0 ||
      (whole.variables == part.variables && whole.responses == part.responses))
    return;
  const auto describe = [](const Accumulator& one) {
    return std::to_string(one.variables) + " of X and " + std::to_string(one.responses) + " of y";
  };
  throw std::invalid_argument("every chunk must have the columns of the first, " + describe(whole) +
                              ", got " + describe(part));
}

void require_samples(const Accumulator& from, Index least, bool needs_responses) {
  if (from.samples < least) {
    throw TooFewPoints("the fit needs at least " + std::to_string(least) +
                       " rows with weight, got " + std::to_string(from.samples));
  }
  if (needs_responses && from.responses == 0)
    throw std::invalid_argument("the fit needs responses; pass y with every chunk");
}

double root_of_count(Index count) { return std::sqrt(static_cast<double>(count)); }

}  // namespace

void update(Accumulator& accumulator, const Observations& chunk) {
  merge(accumulator, checked("X", chunk, false, [&](const Weights& weights) {
          Accumulator part{variable_count(chunk.x), chunk.y.cols(), weights.count, {}, {},
                           weights.smallest,        weights.largest};
          if (part.variables < 1) throw std::invalid_argument("X must have at least one column");
          require_same_width(accumulator, part);
          if (part.samples == 0) return part;
          Points columns = chunk.x;
          if (part.responses > 0) columns.push_back(chunk.y);
          Basis basis;
          basis.variables = part.width() - 1, basis.has_constant = true;
          part.shifts = basis.shifts =
              typical_values(columns, typical_rows(weights, chunk.y.rows()));
          keep(part, factorize({ModelRows(basis, columns), weights}, part.width()));
          return part;
        }));
}

void merge(Accumulator& accumulator, const Accumulator& other) {
  if (other.variables == 0) return;
  require_same_width(accumulator, other);
  if (accumulator.samples == 0) return void(accumulator = other);
  if (other.samples == 0) return;
  const Centre ours(accumulator), theirs(other);
  const double share = std::pow(theirs.root / std::hypot(ours.root, theirs.root), 2);
  const Vector apart = shifts_of(other) - shifts_of(accumulator);
  const Vector shifts =
      shifts_of(accumulator) + (ours.offsets + share * (apart + theirs.offsets - ours.offsets));
  Factor factor = as_factor(moved(accumulator, shifts_of(accumulator) - shifts));
  factor.merge(as_factor(moved(other, shifts_of(other) - shifts)));
  keep(accumulator, std::move(factor));
  accumulator.samples += other.samples;
  accumulator.lightest = std::min(accumulator.lightest, other.lightest);
  accumulator.heaviest = std::max(accumulator.heaviest, other.heaviest);
  accumulator.shifts.assign(shifts.begin(), shifts.end());
}

Accumulator with_response(const Accumulator& accumulator, std::optional<Index> response) {
  if (response && (*response < 0 || *response >= accumulator.responses))
    throw std::invalid_argument("there is no response " + std::to_string(*response));
  const Index p = accumulator.variables;
  Accumulator part{p,  response ? 1 : 0,     accumulator.samples, {},
                   {}, accumulator.lightest, accumulator.heaviest};
  if (part.samples == 0) return part;
  part.shifts.assign(accumulator.shifts.begin(), accumulator.shifts.begin() + p);
  if (response) part.shifts.push_back(accumulator.shifts[p + *response]);
  const Index height = accumulator.height();
  const MatrixView all = column_major(accumulator.rows.data(), height, accumulator.width());
  const ArrayRows source(
      lsqcore::part(all, 0, height, 0, 1 + p),
      lsqcore::part(all, 0, height, 1 + p + response.value_or(0), part.responses));
  keep(part, factorize({source, unit_weights(height)}, part.width()));
  return part;
}

LinearModel ols(const Accumulator& accumulator, bool intercept) {
  require_samples(accumulator, 1, true);
  const Index p = accumulator.variables, height = accumulator.height();
  LinearModel model;
  model.basis.variables = p, model.basis.has_constant = intercept;
  if (intercept) {
    model.basis.shifts.assign(accumulator.shifts.begin(), accumulator.shifts.begin() + p);
    model.response_shifts.assign(accumulator.shifts.begin() + p, accumulator.shifts.end());
  }
  const Matrix rows =
      intercept ? Matrix(rows_of(accumulator))
                : moved(accumulator, shifts_of(accumulator)).rightCols(accumulator.width() - 1);
  const ArrayRows source(view_of(rows));
  // The rank is judged by the rounding of all the rows that went into these.
  const Weights all = unit_weights(accumulator.samples);
  RankedFactor ranked = reveal_rank(factorize({source, unit_weights(height)}, model.basis.terms()),
                                    rank_rule(model.basis, all), all.count);
  // What light rows alone decide drowns in the rounding of the heavy ones.
  const double ratio = accumulator.heaviest / accumulator.lightest;
  if ((ratio > 1e12 && ranked.condition() > 1e6) ||
      (ratio > 1e24 && ranked.rank < model.basis.terms())) {
    throw std::invalid_argument(
        "the weights span over 1e12, and the heavy rows alone do not determine the fit, which one "
        "pass cannot resolve; call ols on all the rows, or give negligible rows the weight 0");
  }
  model = finish_model({std::move(model), std::move(ranked)}, {source, all}, all.effective_count);
  require_in_range(model.coefficients.data(), static_cast<Index>(model.coefficients.size()));
  return model;
}

// The centred rows and their negatives make a plain table with a mean of zero and the same axes.
Subspace pca(const Accumulator& accumulator, std::optional<Index> axes, bool standardise) {
  require_samples(accumulator, 2, false);
  const Index n = accumulator.samples, p = accumulator.variables, height = accumulator.height();
  if (axes) require_axes(*axes, n, p);
  const Centre centre(accumulator);
  const double unit =
      root_of_count(2 * height - 1) / root_of_count(2 * n - 2) * root_of_count(n) / centre.root;
  const Matrix centred = moved(accumulator, -centre.offsets).middleCols(1, p) * unit;
  Matrix table(2 * height, p);
  table << centred, -centred;
  Subspace subspace = pca(view_of(table), {axes.value_or(std::min(n - 1, p)), standardise, {}});
  subspace.samples = n;
  for (Index k = 0; k < p; ++k) subspace.mean[k] = accumulator.shifts[k] + centre.offsets[k];
  return subspace;
}

LatentModel latent_fit(const Accumulator& accumulator, const LatentOptions& options) {
  require_samples(accumulator, 2, true);
  const Matrix rows = rows_of(accumulator) / Centre(accumulator).root;
  LatentFrame frame(accumulator.variables, accumulator.responses, options);
  frame.shift.tail(frame.width() - 1) = shifts_of(accumulator);
  frame.set_units(rows.colwise().blueNorm(), options);
  Components components(frame.p, frame.rounding, options);
  components.fit(
      Panel(frame.units.asDiagonal() * rows.transpose() * root_of_count(accumulator.samples)));
  return components.model(frame, accumulator.samples);
}

}  // namespace lsqcore
