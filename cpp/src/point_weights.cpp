// Robust weights for control points. A point is judged by its distance, so both coordinates share
// one weight. Points are few for their mapping, and a corner's residual says little until it is
// compared with how well the others can predict it. So after an S-estimate the loop runs on
// studentised distances.
#include "lsqcore/robust.h"
#include "src/bases.h"
#include "src/control_points.h"
#include "src/fast_s.h"
#include "src/model_rows.h"
#include "src/robust_basis.h"

namespace lsqcore {
namespace {

// From the tuning for one Gaussian residual to that for the length of two. For the biweight, 50%
// breakdown takes a cutoff of 2.661 standard deviations and 95% efficiency takes 5.123.
constexpr double kTuningForPairs = 5.123 / 2.661 * kBreakdownTuning / 4.685;

// Clicks on whole pixels err by 0.29 pixel, even where most of them happen to fit exactly.
constexpr double kScaleOfWholePixels = 0.29 * 2.661 / kBreakdownTuning;

// A point that the others predict less well than this, in variances, gets no more allowance.
constexpr double kMostLeverage = 1e4;

// The terms of the source's x and y, in rows 2 i and 2 i + 1. For a polynomial the unknowns are the
// half sum and half difference of the two, so that no column is mostly zero.
Matrix paired_terms(const ControlPoints& points, const Matrix& target) {
  if (points.handedness != 0) return similarity_terms(target, points.middle, points.handedness);
  const Index n = target.rows();
  const Points x{view_of(target)};
  const Basis basis =
      bulk_polynomial(x, {points.degree, {}}, unit_weights(n), spread_rows(nullptr, n, n));
  const ModelRows rows(basis, x);
  Matrix table(padded(n), rows.cols()), terms(2 * n, 2 * rows.cols());
  const Buffer scratch(rows.scratch_columns() * table.rows());
  rows.fill(0, 0, {table.data(), n, table.cols(), table.rows()}, nullptr, scratch.data());
  for (Index i = 0; i < n; ++i)
    terms.middleRows(2 * i, 2) << table.row(i), table.row(i), table.row(i), -table.row(i);
  return terms;
}

// How far each counted point is from the median one, over the median of those distances.
Vector remoteness(const Matrix& all, const Indices& counted) {
  const Matrix some = all(counted, kAll);
  const std::vector<double> middle =
      typical_values(view_of(some), spread_rows(nullptr, some.rows(), some.rows()));
  Vector distances = Vector::Constant(padded(some.rows()), NAN);
  distances.head(some.rows()) =
      (some.rowwise() - Eigen::RowVector2d(middle.data())).cwiseAbs().rowwise().sum();
  return distances / median_size({distances.data(), distances.size(), some.rows()});
}

// A target with a mistyped digit is so remote that a polynomial can reach it at no cost to the
// others. Its source is not remote, which gives it away.
Indices plausible_points(const ControlPoints& points) {
  const Vector in_source = remoteness(points.source, points.counted),
               in_target = remoteness(points.target, points.counted);
  Indices plausible;
  for (std::size_t k = 0; k < points.counted.size(); ++k) {
    if (!(in_target[k] > 20 * std::max(in_source[k], 1.0))) plausible.push_back(points.counted[k]);
  }
  return static_cast<Index>(plausible.size()) > points.needed() ? plausible : points.counted;
}

// 1 for the points that the S-estimate of a sample keeps, and 0 for all others.
Vector trusted_points(const ControlPoints& points, std::uint64_t seed) {
  const Indices plausible = plausible_points(points);
  const auto size = static_cast<Index>(plausible.size());
  Indices sample = spread_rows(nullptr, size, size, std::max<Index>(1000, 20 * points.needed()));
  for (Index& point : sample) point = plausible[point];
  const auto count = 2 * static_cast<Index>(sample.size());
  const Matrix terms = paired_terms(points, points.target(sample, kAll));
  Vector roots = Vector::Zero(padded(count)), y = Vector::Constant(padded(count), NAN);
  for (Index k = 0; k < count; ++k) {
    roots[k] = std::sqrt(points.weights[sample[k / 2]]);
    y[k] = roots[k] * points.source(sample[k / 2], k % 2);
  }
  const ArrayRows rows(view_of(terms));
  const Design design(rows, roots.data(), {rounding_level(count, rows.cols()), false, {}},
                      first_indices(count));
  const Sample values{y.data(), design.rows(), count};
  LinearIrls model(design);
  Irls irls(design.rows());
  const double scale =
      fast_s(model, irls, {values, 0, median_size(values), true}, seed, 1e-3).scale;

  const double cutoff = std::max(kBreakdownTuning * scale, 8 * model.rounding());
  Vector trusted = Vector::Zero(points.size());
  for (Index k = 0; k < count; k += 2)
    trusted[sample[k / 2]] = model.residuals().values[k] <= cutoff;
  return trusted;
}

class PointIrls final : public IrlsModel {
 public:
  PointIrls(const ControlPoints& points, const double* weights)
      : points_(points), sizes_(Vector::Constant(padded(points.size()), NAN)) {
    refit(weights, 1);
  }

  Sample residuals() const override {
    return {sizes_.data(), sizes_.size(), static_cast<Index>(points_.counted.size())};
  }
  double rounding() const override { return rounding_; }

  // Each size is a leave-one-out distance over its standard deviation, so no point's own weight
  // affects it.
  double refit(const double* weights, double scale) override {
    const PointFit fit = fit_points(
        points_, points_.weights.cwiseProduct(Eigen::Map<const Vector>(weights, points_.size())));
    rounding_ = 16 * rounding_in_pixels(points_, fit);
    Vector sizes = sizes_;
    for (const Index i : points_.counted) {
      const double freedom = fit.freedom(i), prior = points_.weights[i];
      const double variance = 1 + std::min(kMostLeverage, prior * fit.leverage[i] / freedom);
      const double size = freedom > 0 ? fit.distance(i) / freedom * std::sqrt(prior / variance) : 0;
      sizes[i] = size < 1e300 ? size : 1e300;
    }
    const Vector nothing = Vector::Zero(sizes.size());
    return kernels().renew_residuals(sizes.data(), nothing.data(), sizes.size(),
                                     scale + 1e6 * rounding_, sizes_.data());
  }

 private:
  const ControlPoints& points_;
  Vector sizes_;
  double rounding_ = 0;
};

}  // namespace

PointWeights weigh_points(const ControlPoints& points, Loss loss, std::uint64_t seed) {
  PointIrls model(points, trusted_points(points, seed).data());
  const Sample sizes = model.residuals();
  Irls irls(sizes.rows);
  const double tuning = kTuningForPairs * default_tuning(loss, RobustMethod::kM);
  IrlsOutcome outcome =
      irls.run(model, {loss, tuning, ScaleRule::kMScale, 500, 1e-6, points.needed()}, 0);
  const Eigen::ArrayXXd source = points.source(points.counted, kAll);
  if (outcome.scale < kScaleOfWholePixels && (source == source.round()).all())
    outcome = irls.run(model, {loss, tuning, ScaleRule::kFixed, 500, 1e-6}, kScaleOfWholePixels);
  Vector weights = Eigen::Map<const Vector>(irls.weights(), points.size());
  for (Index i = 0; i < points.size() && outcome.status == IrlsOutcome::kExact; ++i)
    weights[i] = sizes.values[i] <= 100 * model.rounding();
  return {std::move(weights), outcome.status != IrlsOutcome::kUnfinished};
}

}  // namespace lsqcore
