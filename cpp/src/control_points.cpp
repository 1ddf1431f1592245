#include "src/control_points.h"

#include "src/model_values.h"

namespace lsqcore {
namespace {

Observations observations(const Matrix& x, const Matrix& y, const Vector& weights) {
  return {{view_of(x)}, view_of(y), column(weights.data(), weights.size())};
}

void fit_polynomial(const ControlPoints& points, PointFit& fit) {
  try {
    fit.polynomial = polyfit(observations(points.target, points.source, fit.weights),
                             {points.degree, {}}, {nullptr, fit.residuals.data()});
  } catch (const TooFewPoints&) {
    throw TooFewPoints("the control points cannot determine " + points.model_name() +
                       ": in the target they repeat, or lie along one line" +
                       (points.degree > 1 ? " or curve; spread them out, or lower the degree"
                                          : "; add a point off that line"));
  }
  evaluate_leverage(fit.polynomial, {view_of(points.target)}, fit.leverage.data());
}

// A point's two rows are orthogonal under the fit and have the same leverage.
void fit_similarity(const ControlPoints& points, PointFit& fit) {
  const Index n = points.size();
  const Matrix terms = similarity_terms(points.target, points.middle, points.handedness);
  const Matrix source = points.source.transpose().reshaped();
  const Vector weights = fit.weights.transpose().replicate(2, 1).reshaped();
  Matrix by_row(2, n);
  const LinearModel model =
      ols(observations(terms, source, weights), false, {nullptr, by_row.data()});
  if (model.rank < 4)
    throw TooFewPoints("the control points cannot determine a similarity: their targets coincide");
  fit.residuals = by_row.transpose();
  evaluate_leverage(model, {view_of(terms)}, by_row.data());
  fit.leverage = by_row.row(0);

  // As a polynomial, it is the plane through three of its points.
  double reach = 0;
  for (const Index i : points.counted) {
    if (fit.weights[i] > 0)
      reach =
          std::max(reach, (points.target.row(i).transpose().array() - points.middle).abs().sum());
  }
  Matrix corners = points.middle.matrix().transpose().replicate(3, 1), images(2, 3);
  corners.bottomRows(2).diagonal().array() += reach;
  predict(model, {view_of(similarity_terms(corners, points.middle, points.handedness))},
          images.data());
  fit.polynomial =
      polyfit({{view_of(corners)}, transposed(view_of(images)), std::nullopt}, {1, {}});
}

}  // namespace

std::string ControlPoints::model_name() const {
  return handedness != 0 ? "a similarity" : "a mapping of degree " + std::to_string(degree);
}

Matrix similarity_terms(const Matrix& target, const Point& middle, int handedness) {
  Matrix terms(2 * target.rows(), 4);
  for (Index i = 0; i < target.rows(); ++i) {
    const double x = target(i, 0) - middle[0], y = handedness * (target(i, 1) - middle[1]);
    terms.middleRows(2 * i, 2) << 1, 1, x, -y, 1, -1, y, x;
  }
  return terms;
}

double PointFit::freedom(Index i) const {
  const double share = weights[i] > 0 ? 1 - weights[i] * leverage[i] : 1;
  return share > 1e-10 ? share : 0;
}

PointFit fit_points(const ControlPoints& points, const Vector& weights) {
  PointFit fit{{}, weights, Matrix(points.size(), 2), Vector(points.size())};
  points.handedness != 0 ? fit_similarity(points, fit) : fit_polynomial(points, fit);
  return fit;
}

double rounding_in_pixels(const ControlPoints& points, const PointFit& fit) {
  const Mapping mapping{fit.polynomial, 0, {points.middle[0], points.middle[1]}};
  const Eigen::Matrix2d slopes = LocalMap(mapping).jacobian().cwiseAbs();
  double size = 0;
  for (const Index i : points.counted) {
    if (fit.weights[i] == 0) continue;
    size = std::max(size, points.source.row(i).cwiseAbs().sum() +
                              (slopes * points.target.row(i).cwiseAbs().transpose()).sum());
  }
  return 4 * kEpsilon * size;
}

}  // namespace lsqcore
