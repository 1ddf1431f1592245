#include "src/principal_axes.h"

#include "src/bad_values.h"
#include "src/factor.h"
#include "src/model_rows.h"
#include "src/symmetric.h"

namespace lsqcore {
namespace {

constexpr double kTolerance = 1e-10;
constexpr double kPolishable = 1e-3;  // As an estimate. True errors are mostly far smaller.
constexpr double kLeastRest =
    1e-4;  // A smaller share of the variance cannot be had by subtraction.

// From eigenvalue k to the nearest other.
double gap_at(const Vector& values, Index k) {
  const double below = values[k] - (k + 1 < values.size() ? values[k + 1] : 0);
  return k > 0 ? std::min(below, values[k - 1] - values[k]) : below;
}

// How many of the first vectors survive squaring. Each errs by the rounding over its gap. Where the
// eigenvalue is itself large, a small gap would cost the factor's route nearly as much.
Index survivors(const Vector& values, Index wanted, double size, double tolerance = kTolerance) {
  Index k = 0;
  while (k < wanted &&
         (2 * kEpsilon * size < tolerance * gap_at(values, k) || values[k] > 1e-3 * size))
    ++k;
  return k;
}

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
    if (!(contraction * change.matrix().col(k).norm() < kTolerance)) return false;
  }
  gram.vectors.multiply(change, false);
  axes.vectors.matrix().rightCols(count) += change.matrix();
  orthonormalise(axes.vectors);
  axes.norms.tail(count) = values.cwiseSqrt();
  return true;
}

Index block_size(Index wanted) { return std::max<Index>(round_up(wanted + 2, 3), 6); }

// The leading eigenvectors of the p x p operator `apply`, from at most `most` basis vectors. It
// leaves the residual norm zero. `least_size` is as `size` in axes_from_gram.
template <class Apply>
std::optional<Axes> lanczos(Apply apply, Index p, Index most, Index wanted, double least_size) {
  const Index b = block_size(wanted);
  std::vector<Panel> blocks;
  Matrix projected;
  Panel next = random_panel(p, b, 0);
  orthonormalise(next);
  const Index steps = std::min<Index>(most / b, 40);
  double last_excess = HUGE_VAL;
  for (Index step = 1, size = b; step <= steps; ++step, size += b) {
    blocks.push_back(std::move(next));
    next = apply(blocks.back());
    const auto deflate = [&](bool records) {
      double removed = 0;
      for (std::size_t j = 0; j < blocks.size(); ++j) {
        const Panel overlap = cross(blocks[j].block(), next.block());
        if (records) projected.block(j * b, size - b, b, b) = overlap.matrix();
        next.matrix() -= product(blocks[j], overlap.matrix()).matrix();
        removed += overlap.matrix().squaredNorm();
      }
      return removed;
    };
    projected.conservativeResize(size, size);
    deflate(true);
    const Eigensystem ritz = eigensystem(Panel(Matrix(projected.selfadjointView<Eigen::Upper>())));
    const Panel mixes = ritz.vectors.first_columns(wanted);
    // All that a Ritz vector misses by lies in what the last block leaves.
    const Vector misses = product(next, mixes.matrix().bottomRows(b)).matrix().colwise().norm();
    double excess = 0;  // The logarithm of the worst miss over what is allowed.
    for (Index k = 0; k < wanted; ++k) {
      const double allowed =
          std::max(kTolerance * gap_at(ritz.values, k), 16 * kEpsilon * ritz.values[0]);
      if (!(misses[k] <= allowed)) excess = std::max(excess, std::log(misses[k] / allowed) + 1e-9);
    }
    // Gaps mostly narrow from here on, and convergence seldom more than triples its pace.
    const double pace = std::max(std::exchange(last_excess, excess) - excess, 0.4);
    if ((excess == 0 || step >= 3) &&
        survivors(ritz.values, wanted, std::max(least_size, ritz.values[0])) < wanted)
      return std::nullopt;
    if (step >= 4 && excess > 3 * pace * static_cast<double>(steps - step)) return std::nullopt;
    if (excess == 0) {
      Panel vectors(p, wanted);
      for (std::size_t j = 0; j < blocks.size(); ++j)
        vectors.matrix() += product(blocks[j], mixes.matrix().middleRows(j * b, b)).matrix();
      return Axes{ritz.values.head(wanted).cwiseSqrt(), std::move(vectors), 0};
    }
    // Once the data are exhausted what is left is rounding, and may lie wholly in the old blocks.
    orthonormalise(next);
    for (double removed = 1; removed > 0.01; orthonormalise(next)) removed = deflate(false);
  }
  return std::nullopt;
}

}  // namespace

Axes axes_of(Svd svd) {
  const Index wanted = svd.vectors.cols();
  return {svd.values.head(wanted), std::move(svd.vectors),
          row_norm(svd.values.data() + wanted, svd.values.size() - wanted, 1)};
}

std::optional<Axes> axes_from_gram(Panel gram, Index wanted, double size, const Samples* samples) {
  const double total = gram.matrix().trace();
  if (total > 1e-100 && total < 1e100 && gram.rows() >= 12 * block_size(wanted)) {
    const auto apply = [&](const Panel& v) { return product(gram, v.matrix()); };
    std::optional<Axes> axes = lanczos(apply, gram.rows(), 2 * gram.rows() / 3, wanted, size);
    const double rest = axes ? total - axes->norms.squaredNorm() : 0;
    if (rest > kLeastRest * total) return axes->residual_norm = std::sqrt(rest), std::move(axes);
  }
  const Eigensystem system = eigensystem(std::move(gram));
  const Vector& values = system.values;
  size = std::max(size, values[0]);
  const Index others = values.size() - wanted;
  const double rest = values.tail(others).sum(),
               doubt = 2 * kEpsilon * size * std::sqrt(static_cast<double>(others));
  if (survivors(values, wanted, size, samples != nullptr ? kPolishable : kTolerance) < wanted ||
      doubt > kTolerance * rest)
    return std::nullopt;
  Axes axes{values.head(wanted).cwiseSqrt(), system.vectors.first_columns(wanted), std::sqrt(rest)};
  const Index sound = survivors(values, wanted, size);
  if (sound < wanted && !polish(axes, sound, system, size, *samples)) return std::nullopt;
  return axes;
}

bool iteration_pays(Index rows, Index cols, Index wanted) {
  // The direct route for a wide table also copies it.
  return std::min(rows, cols) >= (rows < cols ? 170 : 200) + 24 * block_size(wanted);
}

std::optional<Axes> axes_by_iteration(const Samples& samples, Index wanted, double total) {
  const auto apply = [&](const Panel& v) { return project(samples, v, Extras::kNone).pull; };
  std::optional<Axes> axes =
      lanczos(apply, samples.cols(), std::min(samples.x.rows(), samples.cols()) / 3, wanted, 0);
  if (!axes) return axes;
  const double rest = total - axes->norms.squaredNorm();
  axes->residual_norm =
      std::sqrt(rest < kLeastRest * total
                    ? project(samples, axes->vectors, Extras::kResiduals).residual_squares
                    : rest);
  return axes;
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
