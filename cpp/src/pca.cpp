// The public PCA: argument checks, and the choice of route.
#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/principal_axes.h"

namespace lsqcore {
namespace {

// With more columns, a Gram matrix seldom resolves every axis, so trying it first would be a waste.
constexpr Index kMostForWholeGram = 16;

constexpr double kMostForWeakAxes = 1e5;  // A mean over its spread.

Index axis_count(const PcaOptions& options, const Moments& moments) {
  const auto n = static_cast<Index>(moments.counts[0]);
  const Index p = moments.counts.size(), axes = options.axes.value_or(std::min(n - 1, p));
  if (n < 2)
    throw TooFewPoints("X must have at least 2 samples without gaps, got " + std::to_string(n));
  require_axes(axes, n, p);
  return axes;
}

Subspace start(const Moments& moments, const PcaOptions& options) {
  return subspace_without_axes(moments, static_cast<Index>(moments.counts[0]), options.standardise);
}

Vector inverse_scales(const Subspace& subspace) {
  const Vector inverses =
      Eigen::Map<const Vector>(subspace.scale.data(), subspace.variables()).cwiseInverse();
  if (!inverses.allFinite())
    throw std::range_error("a column of X is too small for float64; rescale it");
  return inverses;
}

Subspace finish(Subspace subspace, const Axes& axes) {
  set_axes(subspace, axes);
  return subspace;
}

// Whether no mean exceeds its spread by this factor, so that its rounding is negligible.
bool centres_well(const Moments& moments, double most) {
  return (moments.norms.array() == 0 ||
          moments.means.array().abs() * std::sqrt(moments.counts[0]) < most * moments.norms.array())
      .all();
}

Samples centred(Samples samples, const Moments& moments, const Vector& units) {
  samples.shift = moments.means;
  if (!units.isOnes(0)) samples.factors = units;
  return samples;
}

// For more axes than this, most are likely to need polishing, which then costs what a factor does.
bool gram_pays(Index rows, Index cols, Index wanted) {
  return wanted * (rows >= 4 * cols ? 2 : 3) <= cols;
}

// Of [X | 1], or nothing if a square leaves the range of double.
std::optional<Matrix> gram_of(const Samples& samples) {
  const Index size = samples.cols() + 1;
  const Panel upper = samples.pass({8.0 + static_cast<double>(size), 0, size, size},
                                   [&](const SampleBlock& block, const Block& out) {
                                     const Block both = columns_of(block.values, 0, size);
                                     kernels().add_cross(both, both, true, out, block.lookahead);
                                   });
  const Eigen::ArrayXd squares = upper.matrix().diagonal();
  if (!(squares < 1e250).all()) return std::nullopt;
  if (!(squares > 1e-250).all()) {  // Constant columns, or underflow.
    const Vector norms = moments_of(samples, true).norms;
    if ((squares.head(size - 1) <= 1e-250 && norms.array() > 0).any()) return std::nullopt;
  }
  return Matrix(upper.matrix().selfadjointView<Eigen::Upper>());
}

std::optional<Subspace> by_gram(const Samples& samples, const PcaOptions& options) {
  const std::optional<Matrix> gram = gram_of(samples);
  if (!gram) return std::nullopt;
  const Index p = samples.cols();
  const double count = (*gram)(p, p);
  const Vector sums = gram->col(p).head(p), offsets = sums / std::max(count, 1.0);
  const Matrix scatter = gram->topLeftCorner(p, p) - offsets * sums.transpose();
  const Moments moments{Vector::Constant(p, count), samples.shift + offsets,
                        scatter.diagonal().cwiseMax(0.0).cwiseSqrt()};
  const Index wanted = axis_count(options, moments);
  Subspace subspace = start(moments, options);
  const Vector units = inverse_scales(subspace);
  const double size = gram->diagonal().head(p).cwiseProduct(units.cwiseAbs2()).maxCoeff();
  const Samples exact = centred(samples, moments, units);
  const auto axes =
      axes_from_gram(Panel(units.asDiagonal() * scatter * units.asDiagonal()), wanted, size,
                     centres_well(moments, kMostForWeakAxes) ? &exact : nullptr);
  return axes ? std::optional(finish(std::move(subspace), *axes)) : std::nullopt;
}

Subspace by_factor(const Samples& samples, const PcaOptions& options) {
  CentredFactor factor = centred_factor(samples, true);
  const Index wanted = axis_count(options, factor.moments);
  Subspace subspace = start(factor.moments, options);
  factor.r.matrix() *= inverse_scales(subspace).asDiagonal();
  return finish(std::move(subspace), axes_of(right_svd(std::move(factor.r), wanted)));
}

// The left singular vectors U come from the transpose, and the axes are then the columns of X'U.
Subspace by_transpose(const Samples& samples, const PcaOptions& options) {
  const Index n = samples.x.rows(), p = samples.cols();
  Panel wide(p, n);
  Vector present(n);
  samples.pass({8}, [&](const SampleBlock& block, const Block&) {
    kernels().load(strided(block.values.data, p, block.count, block.values.stride, 1),
                   &wide.matrix()(0, block.row), wide.block().stride);
    std::copy_n(block.present.data, block.count, &present[block.row]);
  });
  const Moments moments = moments_of(samples, true);
  const Index wanted = axis_count(options, moments);
  Subspace subspace = start(moments, options);
  // The mean, once rounded, would be too coarse under a large offset.
  const Vector offsets = product(wide, present / moments.counts[0]).matrix(),
               units = inverse_scales(subspace);
  parallel(n, piece_count(16.0 * static_cast<double>(n * p), n), [&](Tasks& tasks) {
    while (const auto i = tasks.next())
      wide.matrix().col(*i) = (wide.matrix().col(*i) - present[*i] * offsets).cwiseProduct(units);
  });

  const GridView view(wide.view());
  const Samples variables{view, {}};
  std::optional<Axes> axes;
  if (const auto gram = gram_pays(p, n, wanted) ? gram_of(variables) : std::nullopt)
    axes = axes_from_gram(Panel(gram->topLeftCorner(n, n)), wanted, 0, &variables);
  if (!axes) axes = axes_of(right_svd(centred_factor(variables, false).r, wanted));
  axes->vectors = product(wide, axes->vectors.matrix());
  orthonormalise(axes->vectors);
  return finish(std::move(subspace), *axes);
}

std::optional<Subspace> by_iteration(const Samples& samples, const PcaOptions& options) {
  const Moments moments = moments_of(samples, true);
  const Index wanted = axis_count(options, moments);
  Subspace subspace = start(moments, options);
  const Vector units = inverse_scales(subspace);
  const double total = moments.norms.cwiseProduct(units).squaredNorm();
  if (!(total > 1e-100 && total < 1e100) || !centres_well(moments, 1e10)) return std::nullopt;
  const auto axes = axes_by_iteration(centred(samples, moments, units), wanted, total,
                                      centres_well(moments, kMostForWeakAxes));
  return axes ? std::optional(finish(std::move(subspace), *axes)) : std::nullopt;
}

}  // namespace

Subspace pca(const GridView& x, const PcaOptions& options) {
  const Index n = x.rows(), p = x.cols();
  require_table(x);
  if (options.axes) require_axes(*options.axes, n, p);
  const Index wanted = options.axes.value_or(p);
  Samples samples{x, options.gaps};
  std::optional<Subspace> found;
  if (iteration_pays(n, p, wanted)) found = by_iteration(samples, options);
  if (found) return std::move(*found);
  samples.shift_by_medians();
  if (n <= p) return by_transpose(samples, options);
  if (p <= kMostForWholeGram || gram_pays(n, p, wanted)) found = by_gram(samples, options);
  return found ? std::move(*found) : by_factor(samples, options);
}

}  // namespace lsqcore
