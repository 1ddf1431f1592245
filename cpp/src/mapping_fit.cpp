// The public fit of a mapping: argument checks, degenerate layouts, and the report.
#include <Eigen/Eigenvalues>

#include "src/bases.h"
#include "src/control_points.h"
#include "src/irls.h"
#include "src/model_checks.h"
#include "src/model_values.h"
#include "src/robust_basis.h"
#include "src/robust_scale.h"

namespace lsqcore {
namespace {

constexpr Index kMostAnchors = 32;
constexpr Index kSpareForRobust = 3;  // With fewer, dropping a good point can fit as well.

Matrix to_matrix(const MatrixView& view) {
  Matrix matrix(view.rows, view.cols);
  kernels().load(view, matrix.data(), view.rows);
  return matrix;
}

ControlPoints read_points(const MatrixView& source, const MatrixView& target,
                          const MappingOptions& options) {
  const Index n = source.rows;
  require_view("source", source, n);
  require_view("target", target, n);
  if (source.cols != 2 || target.cols != 2)
    throw std::invalid_argument("source and target must have two columns, x and y");
  if (!options.similarity && (options.degree < 1 || options.degree > 98))
    throw std::invalid_argument("degree must be from 1 to 98, got " +
                                std::to_string(options.degree));
  const MatrixView weights = options.weights.value_or(MatrixView{});
  if (options.weights) require_weights_view(weights, n), require_valid_weights(weights, "");
  require_finite("source", source, fit_value_rule(weights));
  require_finite("target", target, fit_value_rule(weights));

  ControlPoints points{to_matrix(source), to_matrix(target),
                       Vector::Ones(n),   {},
                       Point::Zero(),     options.similarity ? 1 : options.degree,
                       options.similarity};
  if (options.weights) points.weights = to_matrix(weights);
  for (Index i = 0; i < n; ++i) {
    if (points.weights[i] > 0) points.counted.push_back(i);
  }
  const auto count = static_cast<Index>(points.counted.size());
  const Index least = points.needed() + (options.loss ? kSpareForRobust : 0);
  if (count < least) {
    throw TooFewPoints(points.model_name() + " needs at least " + std::to_string(least) +
                       " control points" + (options.loss ? " to tell which are wrong" : "") +
                       ", got " + std::to_string(count) + "; add points" +
                       (points.degree > 1 ? ", or lower the degree" : ""));
  }
  scale_by_power_of_two(points.weights.data(), n, -std::ilogb(points.weights.maxCoeff()));
  const std::vector<double> middle =
      typical_values(target, spread_rows(points.weights.data(), n, count));
  points.middle = {middle[0], middle[1]};
  return points;
}

struct Attempt {
  PointWeights robust;
  PointFit fit;
  Indices kept;
  double noise;  // The standard deviation of one coordinate. At least the rounding.
};

Attempt attempt(const ControlPoints& points, const MappingOptions& options) {
  Attempt result;
  result.robust = options.loss ? weigh_points(points, *options.loss, options.seed)
                               : PointWeights{(points.weights.array() > 0).cast<double>(), true};
  result.fit = fit_points(points, points.weights.cwiseProduct(result.robust.weights));
  for (const Index i : points.counted) {
    if (result.fit.weights[i] > 0) result.kept.push_back(i);
  }
  const Vector weights = result.fit.weights(result.kept);
  const Matrix weighted =
      (weights / weights.mean()).cwiseSqrt().asDiagonal() * result.fit.residuals(result.kept, kAll);
  const auto spare = static_cast<double>(std::max<Index>(weights.size() - points.needed(), 1));
  result.noise = std::max(row_norm(weighted.data(), weighted.size(), 1) / std::sqrt(2 * spare),
                          rounding_in_pixels(points, result.fit));
  return result;
}

// Of the kept source points.
struct Spread {
  double across = 0, along = 0;  // Standard deviations.
  Eigen::Vector2d normal = Eigen::Vector2d::UnitX();
};

Spread spread_of(const ControlPoints& points, const Indices& kept) {
  Matrix centred = points.source(kept, kAll);
  centred.rowwise() -= centred.colwise().mean().eval();
  const double unit = centred.cwiseAbs().maxCoeff();
  if (unit == 0) return {};
  centred /= unit;
  // The eigenvalues would lose a width below 1e-8 of the length, but the direction keeps it.
  const Eigen::Matrix2d gram = centred.transpose() * centred;
  const Eigen::Matrix2d axes =
      Eigen::SelfAdjointEigenSolver<Eigen::Matrix2d>().computeDirect(gram).eigenvectors();
  const Point sizes =
      (centred * axes).colwise().norm() * (unit / std::sqrt(static_cast<double>(kept.size())));
  return {sizes[0], sizes[1], axes.col(0)};
}

// Errors along the line say nothing about its width.
bool is_on_a_line(const ControlPoints& points, const Attempt& result) {
  const Spread spread = spread_of(points, result.kept);
  const Matrix residuals = result.fit.residuals(result.kept, kAll);
  const double share = std::sqrt(2.0) * (residuals * spread.normal).norm() / residuals.norm();
  const double noise = std::fmax(share * result.noise, rounding_in_pixels(points, result.fit));
  return spread.across <= std::min(3 * noise, spread.along / 20);
}

// Noise gives full rank to points along a line or a curve, but it is then all that the fit follows.
void require_good_layout(const ControlPoints& points, const Attempt& result) {
  const double length = spread_of(points, result.kept).along;
  const std::string fault = "the control points cannot determine " + points.model_name();
  if (length <= rounding_in_pixels(points, result.fit))
    throw TooFewPoints(fault + ": they coincide in the source");
  if (points.handedness != 0) return;
  if (is_on_a_line(points, result)) {
    throw TooFewPoints(fault +
                       ": to within their errors they lie along one line in the source; "
                       "add points off that line, or if one is wrong pass loss=\"biweight\"");
  }
  // Halfway from each point to the mean, any sound layout pins the mapping down.
  Matrix probes = points.target(result.kept, kAll);
  probes = (probes.rowwise() + probes.colwise().mean()).eval() / 2;
  Vector variances(probes.rows());
  const Vector evenly = (result.fit.weights.array() > 0).cast<double>();
  evaluate_leverage(
      evenly == result.fit.weights ? result.fit.polynomial : fit_points(points, evenly).polynomial,
      {view_of(probes)}, variances.data());
  const double gain = std::sqrt(variances.maxCoeff());
  if (gain > 20 && gain * result.noise > length / 50) {
    throw TooFewPoints(fault +
                       ": they lie near one curve, or leave a gap where the mapping is "
                       "uncertain by " +
                       to_text(std::round(gain * result.noise)) +
                       " pixels; spread them out, or lower the degree");
  }
}

// Leaves the points with the handedness that fits better.
Attempt choose_handedness(ControlPoints& points, const MappingOptions& options) {
  const auto misfit = [&](const Attempt& result) {
    Vector distances = Vector::Constant(padded(points.size()), NAN);
    for (const Index i : points.counted)
      distances[i] = std::sqrt(points.weights[i]) * result.fit.distance(i);
    const auto count = static_cast<Index>(points.counted.size());
    return options.loss
               ? ranked_size({distances.data(), distances.size(), count}, breakdown_rank(count, 2))
               : result.noise;
  };
  Attempt best = attempt(points, options);
  points.handedness = -1;
  Attempt mirrored = attempt(points, options);
  if (misfit(mirrored) < misfit(best)) {
    best = std::move(mirrored);
  } else {
    points.handedness = 1;
  }
  require_good_layout(points, best);
  if (is_on_a_line(points, best)) {
    throw TooFewPoints(
        "control points along one line fit a similarity and its mirror image alike; pass y_up=True "
        "if the target's y points up, as on a map, or y_up=False if it points down");
  }
  return best;
}

MappingFit report(const ControlPoints& points, Attempt result, const MappingOptions& options) {
  const Index n = points.size();
  const double outlying = options.loss ? outlier_weight(*options.loss) : -1;
  MappingFit out;
  out.converged = result.robust.converged;
  out.robust_weights.assign(result.robust.weights.data(), result.robust.weights.data() + n);
  Indices good;
  for (Index i = 0; i < n; ++i) {
    const double freedom = result.fit.freedom(i);
    out.residuals.insert(out.residuals.end(),
                         {result.fit.residuals(i, 0), result.fit.residuals(i, 1)});
    out.loo_errors.push_back(freedom > 0 ? result.fit.distance(i) / freedom : HUGE_VAL);
    out.outliers.push_back(points.weights[i] > 0 && out.robust_weights[i] <= outlying);
    if (points.weights[i] > 0 && !out.outliers[i]) good.push_back(i);
  }
  if (good.empty()) {
    throw TooFewPoints("every control point is an outlier to " + points.model_name() +
                       "; check the points and their weights");
  }
  const auto box_of = [&](const Matrix& all) {
    const Matrix some = all(good, kAll);
    return Box{some.colwise().minCoeff(), some.colwise().maxCoeff()};
  };
  out.mapping = {
      std::move(result.fit.polynomial), options.first_centre, {points.middle[0], points.middle[1]}};
  const auto count = static_cast<Index>(good.size());
  for (const Index k : spread_rows(nullptr, count, count, kMostAnchors)) {
    out.mapping.anchors.insert(out.mapping.anchors.end(),
                               {points.target(good[k], 0), points.target(good[k], 1)});
  }
  LocalMap map(out.mapping);
  out.folds = folds_within(map, box_of(points.target), box_of(points.source));
  return out;
}

}  // namespace

MappingFit fit_mapping(const MatrixView& source, const MatrixView& target,
                       const MappingOptions& options) {
  ControlPoints points = read_points(source, target, options);
  if (options.similarity && !options.y_up) {
    Attempt best = choose_handedness(points, options);
    return report(points, std::move(best), options);
  }
  if (options.similarity && *options.y_up) points.handedness = -1;
  Attempt result = attempt(points, options);
  require_good_layout(points, result);
  return report(points, std::move(result), options);
}

}  // namespace lsqcore
