#include "src/principal_axes.h"

#include "src/bad_values.h"
#include "src/factor.h"
#include "src/lanczos.h"
#include "src/model_rows.h"
#include "src/symmetric.h"

namespace lsqcore {
namespace {

constexpr double kPolishable = 1e-3;  // As an estimate. True errors are mostly far smaller.
constexpr double kLeastRest =
    1e-4;  // A smaller share of the variance cannot be had by subtraction.

// One step of Newton's method for the axes from `first` on. X'(X v) is as accurate as the factor,
// and the Gram matrix only serves to solve for the correction. So what is left of an error is the
// correction times that matrix's own relative error. Returns whether that is within the tolerance.
bool polish(Axes& axes, Index first, const Eigensystem& gram, double size, const Samples& samples) {
  const Index count = axes.norms.size() - first;
  const Panel v(axes.vectors.matrix().rightCols(count));
  const Panel change = project(samples, v, Extras::kNone).pull;
  const Vector values = v.matrix()
                            .cwiseProduct(change.matrix())
                            .colwise()
                            .sum()
                            .cwiseQuotient(v.matrix().colwise().squaredNorm());
  change.matrix() -= v.matrix() * values.asDiagonal();
  gram.vectors.multiply(change, true);
  for (Index k = 0; k < count; ++k) {
    change.matrix().col(k).array() /= gram.values[first + k] - gram.values.array();
    change.matrix()(first + k, k) = 0;
    const double contraction = 2 * kEpsilon * size / gap_at(gram.values, first + k);
    if (!(contraction * change.matrix().col(k).norm() < kAxisTolerance)) return false;
  }
  gram.vectors.multiply(change, false);
  axes.vectors.matrix().rightCols(count) += change.matrix();
  orthonormalise(axes.vectors);
  axes.norms.tail(count) = values.cwiseSqrt();
  return true;
}

GramProduct product_with(const Samples& samples) {
  return [&samples](const Panel& v) { return project(samples, v, Extras::kNone).pull; };
}

// Without `samples`, nothing if too little variance is left over.
std::optional<Axes> axes_of(std::optional<Eigenpairs> pairs, double total, const Samples* samples) {
  if (!pairs) return std::nullopt;
  double rest = total - pairs->values.sum();
  if (!(rest > kLeastRest * total)) {
    if (samples == nullptr) return std::nullopt;
    rest = project(*samples, pairs->vectors, Extras::kResiduals).residual_squares;
  }
  return Axes{pairs->values.cwiseSqrt(), std::move(pairs->vectors), std::sqrt(rest)};
}

// The steps over the rows that cost as much as forming a Gram matrix and taking them there. The
// direct route for a wide table also copies it.
Index steps_of_direct_route(Index rows, Index cols) {
  const auto [shorter, longer] = std::minmax(rows, cols);
  return (shorter + (rows < cols ? 60 : 0)) / (40 - 14 * shorter / longer);
}

}  // namespace

Axes axes_of(Svd svd) {
  const Index wanted = svd.vectors.cols();
  return {svd.values.head(wanted), std::move(svd.vectors),
          row_norm(svd.values.data() + wanted, svd.values.size() - wanted, 1)};
}

std::optional<Axes> axes_from_gram(Panel gram, Index wanted, double size, const Samples* samples) {
  const double total = gram.matrix().trace();
  // A basis half as wide as the matrix costs about what its whole eigensystem does. With many axes
  // it must leave room for slow convergence.
  const Index p = gram.rows(), steps = p / (2 * kLanczosBlock) + 2;
  if (total > 1e-100 && total < 1e100 && steps >= likely_steps(wanted) * 7 / 4 - 6) {
    const GramProduct rough = [&](const Panel& v) { return cross(gram.block(), v.block()); },
                      exact = samples != nullptr ? product_with(*samples) : nullptr;
    if (auto axes = axes_of(lanczos({p, wanted, rough, size, exact, steps}), total, samples))
      return axes;
  }
  const Eigensystem system = eigensystem(std::move(gram));
  const Vector& values = system.values;
  size = std::max(size, values[0]);
  const Index others = values.size() - wanted;
  const double rest = values.tail(others).sum(),
               doubt = 2 * kEpsilon * size * std::sqrt(static_cast<double>(others));
  if (survivors(values, wanted, size, samples != nullptr ? kPolishable : kAxisTolerance) < wanted ||
      doubt > kAxisTolerance * rest)
    return std::nullopt;
  Axes axes{values.head(wanted).cwiseSqrt(), system.vectors.first_columns(wanted), std::sqrt(rest)};
  const Index sound = survivors(values, wanted, size);
  if (sound < wanted && !polish(axes, sound, system, size, *samples)) return std::nullopt;
  return axes;
}

bool iteration_pays(Index rows, Index cols, Index wanted) {
  return steps_of_direct_route(rows, cols) >= likely_steps(wanted);
}

std::optional<Axes> axes_by_iteration(const Samples& samples, Index wanted, double total,
                                      bool is_exact) {
  const Index p = samples.cols(), steps = 2 * steps_of_direct_route(samples.x.rows(), p);
  const GramProduct rough = product_with(samples);
  return axes_of(lanczos({p, wanted, rough, 0, is_exact ? rough : nullptr, steps}), total,
                 &samples);
}

// R less its first row and column, from the factor of [1 | X].
CentredFactor centred_factor(const Samples& samples, bool centre) {
  const Index n = samples.x.rows(), p = samples.cols(), skip = centre;
  Basis basis;
  basis.variables = p, basis.has_constant = centre;
  basis.shifts.assign(samples.shift.begin(), samples.shift.end());
  const Points points{samples.x};
  const ModelRows rows(basis, points);
  const std::vector<std::uint8_t> present = samples.rows_present();
  const Weights weights =
      present.empty() ? unit_weights(n) : scan_weights(column(present.data(), n), n);
  try {
    Factor factor = factorize({rows, weights}, p + skip);
    if (factor.is_short()) {  // It holds the rows themselves, and no triangle yet.
      Matrix square = Matrix::Zero(p + skip, p + skip);
      square.topRows(factor.r.rows()) = factor.r;
      const std::vector<int> exponents = factor.exponents;
      factor = factorize({ArrayRows(view_of(square)), unit_weights(p + skip)}, p + skip);
      for (Index k = 0; k < p + skip; ++k) factor.exponents[k] += exponents[k];
    }
    for (Index k = 0; k < p + skip; ++k)
      scale_by_power_of_two(factor.r.col(k).data(), k + 1, factor.exponents[k]);
    if (!factor.r.allFinite()) throw BadValue{};
    CentredFactor out{
        {Vector::Constant(p, static_cast<double>(weights.count)), Vector::Zero(p), Vector(p)},
        Panel(factor.r.bottomRightCorner(p, p))};
    if (centre)
      out.moments.means = samples.shift + factor.r.row(0).tail(p).transpose() / factor.r(0, 0);
    for (Index k = 0; k < p; ++k) out.moments.norms[k] = row_norm(&out.r.matrix()(0, k), k + 1, 1);
    return out;
  } catch (const BadValue&) {
    samples.require_finite();
    throw std::range_error("the differences within X are beyond float64; rescale it");
  }
}

void require_table(const GridView& x) {
  require_view("X", x, x.rows());
  if (x.rows() < 2 || x.cols() < 1)
    throw TooFewPoints("X must have at least 2 samples and 1 variable");
}

void require_axes(Index axes, Index samples, Index variables) {
  const Index most = std::min(samples, variables);
  if (axes >= 1 && axes <= most) return;
  throw std::invalid_argument("k must be from 1 to " + std::to_string(most) + " for " +
                              std::to_string(samples) + " samples of " + std::to_string(variables) +
                              " variables, got " + std::to_string(axes));
}

Subspace subspace_without_axes(const Moments& moments, Index samples, bool standardise) {
  Subspace subspace;
  subspace.samples = samples;
  subspace.mean.assign(moments.means.begin(), moments.means.end());
  for (Index k = 0; k < moments.norms.size(); ++k) {
    const double deviation = moments.norms[k] / std::sqrt(std::max(moments.counts[k] - 1, 1.0));
    subspace.scale.push_back(standardise && deviation > 0 ? deviation : 1);
    subspace.deviations.push_back(deviation / subspace.scale.back());
  }
  return subspace;
}

// Entries that symmetry makes equal must not be ranked by their rounding, so the first of them
// wins.
void set_axes(Subspace& subspace, const Axes& axes) {
  const double root = std::sqrt(static_cast<double>(std::max<Index>(subspace.samples - 1, 1)));
  subspace.residual_deviation = axes.residual_norm / root;
  subspace.components.reserve(axes.vectors.matrix().size());
  for (Index k = 0; k < axes.norms.size(); ++k) {
    const auto axis = axes.vectors.matrix().col(k);
    const double largest = axis.lpNorm<Eigen::Infinity>() * (1 - 1e-7);
    const double lead = *std::find_if(axis.begin(), axis.end() - 1,
                                      [=](double v) { return std::abs(v) >= largest; });
    for (const double entry : axis) subspace.components.push_back(lead < 0 ? 0 - entry : entry);
    subspace.axis_deviations.push_back(axes.norms[k] / root);
  }
}

}  // namespace lsqcore
