// Alternating least squares for X = U V'. A pass solves for each row of U and, while that row is in
// cache, adds its share to the equations of V. The data are scaled to a sum of squares near 1.
#include <Eigen/Cholesky>

#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/gappy_rows.h"
#include "src/principal_axes.h"
#include "src/triangle.h"

namespace lsqcore {
namespace {

constexpr Index kMostAxesWithGaps = 200;  // The equations hold variables x axes^2 / 2 numbers.

// The loss is flat where two singular values are close, but the subspace still moves. If its moves
// shrink by a ratio q, what remains of its way is move q / (1 - q).
class Settling {
 public:
  explicit Settling(double tolerance) : tolerance_(tolerance) {}

  bool is_done(double move) {
    const double ratio = move / std::exchange(last_, move);
    return move <= 1e-13 ||
           (move <= tolerance_ && ratio < 1 && move * ratio <= tolerance_ * (1 - ratio));
  }

 private:
  const double tolerance_;
  double last_ = 0;
};

// The ridge keeps it definite when there are more axes than the data have.
Matrix root_of(Matrix gram) {
  gram.diagonal().array() += 1e-14 * gram.diagonal().array() + 1e-200;
  return Eigen::LLT<Matrix>(gram).matrixU();
}

// How far the first `count` columns of `to` leave the span of `from`. Both are orthonormal.
double move_between(const Panel& from, const Panel& to, Index count) {
  const Panel overlap = cross(from.block(), columns_of(to.block(), 0, count));
  return (to.matrix().leftCols(count) - product(from, overlap.matrix()).matrix()).norm();
}

Axes alternate(const Samples& samples, double total, Index k, const AlsOptions& options,
               AlsFit& fit) {
  Panel v = random_panel(samples.cols(), k, options.seed);
  orthonormalise(v);
  Settling settling(options.tolerance);
  double loss = total;
  for (int done = 0;; ++done) {
    // A small loss cannot be had as a difference of sums of squares.
    bool is_explicit = loss < 1e-4 * total;
    Projection at = project(samples, v, is_explicit ? Extras::kResiduals : Extras::kGram);
    if (!is_explicit) at.pull.matrix() -= product(v, at.gram).matrix();
    loss = is_explicit ? at.residual_squares : std::max(total - at.gram.trace(), 0.0);
    const Matrix root = root_of(at.gram);
    const Svd ritz = right_svd(Panel(root), k);
    if (fit.converged || done == options.max_iterations)
      return {ritz.values, product(v, ritz.vectors.matrix()), std::sqrt(loss)};

    for (Index j = 0; j < k; ++j) {  // An axis that holds only rounding would wander for ever.
      if (at.gram(j, j) < 1e-29 * total) at.pull.matrix().col(j).setZero();
    }
    const Matrix inverse = invert_triangle(leading_triangle(root, k));
    const Panel gain = product(at.pull, inverse);
    fit.losses.push_back(loss);
    fit.losses.push_back(loss = std::max(loss - gain.matrix().squaredNorm(), 0.0));
    Panel next = product(gain, inverse.transpose());
    next.matrix() += v.matrix();
    next = product(next, ritz.vectors.matrix());
    orthonormalise(next);
    const double move =
        move_between(v, next, (ritz.values.array() > 3e-15 * ritz.values[0]).count());
    fit.converged = settling.is_done(move) && (is_explicit || loss >= 1e-4 * total);
    v = std::move(next);
    checkpoint();
  }
}

// Minimises the squared residuals plus ridge (|U|^2 + |V|^2). The ridge is the noise variance over
// the variance that the data suggest for the factors, so it vanishes with the residual. It never
// rises, and so neither does the loss.
class GappyAls {
 public:
  GappyAls(Samples& samples, Index rows, const Moments& moments, double total, Axes start,
           bool centre)
      : samples_(samples),
        p_(samples.cols()),
        k_(start.norms.size()),
        terms_(k_ + centre),
        n_(static_cast<double>(rows)),
        axes_(std::move(start)) {
    const double p = static_cast<double>(p_), k = static_cast<double>(k_),
                 entries = moments.counts.sum();
    const double share = entries / (n_ * p), spare = entries - k * (n_ + p - k) - centre * (p - k);
    size_ = std::sqrt(total / share / k);
    ridge_per_loss_ = (n_ + p) / size_ / std::max(spare, entries / 10);
    ridge_ = std::max(std::min(ridge_per_loss_ * axes_.residual_norm * axes_.residual_norm,
                               axes_.norms[k_ - 1] / 2),
                      kLeastRidge * size_);
    // With few entries, or few to spare, there are false minima. A ridge that falls slowly leads
    // past them.
    least_fall_ = spare < entries * 0.75 || entries < 20'000 ? 0.7 : 0;
    // Shrinking leaves a residual of its own. In a tiny table that alone could keep the ridge up.
    own_residual_ = entries < 50 ? k / share : 0;
    axes_.norms /= share;
  }

  Axes run(const AlsOptions& options, AlsFit& fit) {
    Settling settling(options.tolerance);
    for (int done = 0; done < options.max_iterations && !fit.converged; ++done) {
      fit.converged = settling.is_done(step(fit.losses));
      checkpoint();
    }
    for (const double norm : axes_.norms)
      fit.subspace.ridges.push_back(ridge_ / std::max(norm, kLeastRidge * ridge_));
    return std::move(axes_);
  }

 private:
  static constexpr double kLeastRidge = 1e-14;

  // Returns how far the fit moved.
  double step(std::vector<double>& losses) {
    const Kernels& kernel = kernels();
    Panel v(axes_.vectors.matrix() * axes_.norms.cwiseSqrt().asDiagonal());
    const GappyRows rows(v, Vector::Constant(k_, ridge_), false);
    // For each variable: its equations, their right sides, and its squared residuals. Below them is
    // U'U, with the sums of U if there is a mean.
    const Index pairs = pair_count(terms_), below = round_up(p_, 8);
    const Panel totals = samples_.pass(
        {static_cast<double>(4 * pairs + 8 * terms_), rows.spare_columns(), below + terms_,
         pairs + terms_ + 1},
        [&](const SampleBlock& block, const Block& out) {
          rows.fit(block);
          const Block u = columns_of(block.spare, 0, terms_),
                      products = columns_of(block.spare, terms_, pairs);
          for (Index i = 0; i < u.rows && terms_ > k_; ++i)
            u.data[k_ * u.stride + i] = i < block.count;
          multiply_pairs(u, products);
          kernel.add_cross(block.present, products, false, out, block.lookahead);
          kernel.add_cross(block.values, u, false, columns_of(out, pairs, terms_), block.lookahead);
          kernel.add_cross(u, u, false, {out.data + below, 0, terms_, out.stride}, block.lookahead);
          block.add_squares(out.data + (pairs + terms_) * out.stride);
        });
    const auto sums = totals.matrix();
    Matrix gram = sums.block(below, 0, k_, k_);
    const double squares = sums.col(pairs + terms_).sum();
    losses.push_back(squares + ridge_ * (gram.trace() + v.matrix().squaredNorm()));

    const Panel normal(sums.topLeftCorner(p_, pairs));
    Matrix pull = sums.block(0, pairs, p_, terms_);
    pull.leftCols(k_) -= ridge_ * v.matrix();
    for (Index r = 0; r < k_; ++r) normal.matrix().col(pair_count(r + 1) - 1).array() += ridge_;
    const Panel change(pull);
    kernel.solve_small_systems(normal.block(), change.block());
    losses.push_back(std::max(losses.back() - change.matrix().cwiseProduct(pull).sum(), 0.0));
    v.matrix() += change.matrix().leftCols(k_);

    // Centring U and sharing the singular values evenly lower the penalty, and keep the product.
    // Only the step itself counts as a move: rows with few entries make the sharing noisy.
    double drift = change.matrix().leftCols(k_).norm() / std::sqrt(size_);
    if (terms_ > k_) {
      const Vector mean = sums.block(below, k_, k_, 1) / n_;
      const auto step = change.matrix().col(k_).array();
      const Eigen::ArrayXd rounding =
          4 * kEpsilon * samples_.shift.cwiseProduct(samples_.factors).cwiseAbs();
      drift += (step.abs() - rounding).max(0.0).matrix().norm() * std::sqrt(n_) / size_;
      samples_.shift += (step.matrix() + v.matrix() * mean).cwiseQuotient(samples_.factors);
      gram -= n_ * mean * mean.transpose();
    }
    const Panel scaled = product(v, root_of(gram).transpose());
    const Svd svd = right_svd(Panel(scaled.matrix()), k_);
    Panel next = product(scaled, svd.vectors.matrix());
    orthonormalise(next);
    drift += move_between(axes_.vectors, next, (svd.values.array() > 1e-11 * size_).count());
    axes_ = {svd.values, std::move(next), std::sqrt(squares)};
    const double noise = squares - own_residual_ * ridge_ * ridge_;
    const double before =
        std::exchange(ridge_, std::clamp(std::max(ridge_per_loss_ * noise, least_fall_ * ridge_),
                                         kLeastRidge * size_, ridge_));
    return drift + (before - ridge_) / size_;
  }

  Samples& samples_;
  const Index p_, k_, terms_;
  const double n_;
  Axes axes_;
  double size_;          // Of a typical singular value.
  double own_residual_;  // Over the square of the ridge.
  double ridge_, ridge_per_loss_, least_fall_;
};

void require_options(const GridView& x, Index axes, const AlsOptions& options) {
  require_table(x);
  require_axes(axes, x.rows(), x.cols());
  if (options.max_iterations < 1) throw std::invalid_argument("max_iter must be at least 1");
  if (!(options.tolerance > 0))
    throw std::invalid_argument("tol must be positive, got " + to_text(options.tolerance));
}

}  // namespace

AlsFit als(const GridView& x, Index k, const AlsOptions& options) {
  require_options(x, k, options);
  const Index p = x.cols();
  Samples samples{x, {options.nodata, true}, true};
  const Moments moments = moments_of(samples, options.centre);
  Index emptiest = 0;
  const double fewest = moments.counts.minCoeff(&emptiest);
  if (fewest == 0)
    throw TooFewPoints("column " + std::to_string(emptiest) +
                       " of X is missing in every row; drop it");
  const Index n = fewest < static_cast<double>(x.rows()) ? rows_with_values(samples) : x.rows();
  require_axes(k, n, p);
  const bool has_gaps = fewest < static_cast<double>(n);
  if (has_gaps && k > kMostAxesWithGaps)
    throw std::invalid_argument("with gaps k must be at most 200, got " + std::to_string(k));
  if (has_gaps) require_linked_columns(samples);
  const double norm = row_norm(moments.norms.data(), p, 1);
  const double unit = norm > 1e-300 && (has_gaps || norm < 1e-20 || norm > 1e20)
                          ? std::ldexp(1.0, std::ilogb(norm))
                          : 1;
  const double total = std::max(norm / unit * (norm / unit), 1e-100);
  samples.by_entry = has_gaps;
  if (!has_gaps && n == x.rows()) samples.gaps = {};
  samples.shift = moments.means;
  if (has_gaps || unit != 1) samples.factors = Vector::Constant(p, 1 / unit);

  AlsFit fit;
  fit.subspace = subspace_without_axes(moments, n, false);
  Axes axes;
  if (has_gaps) {  // The start is roughly the SVD of the table with its means filled in.
    AlsFit rough;
    Axes start =
        alternate(samples, total, k,
                  {options.centre, n * p < 100'000 ? 30 : 3, 1e-2, options.seed, {}}, rough);
    axes = GappyAls(samples, n, moments, total, std::move(start), options.centre).run(options, fit);
    fit.subspace.mean.assign(samples.shift.begin(), samples.shift.end());
    axes.residual_norm *= std::sqrt(static_cast<double>(n * p) / moments.counts.sum());
  } else if (n > 2 * p && p < 10 * kernels().lanes + k * (n < 8 * p ? 7 : 28)) {
    // The factor gives the same steps as the rows, and here costs less than some eight of them.
    const Panel r = centred_factor(samples, options.centre).r;
    r.matrix() /= unit;
    axes = alternate({r.view(), {}}, total, k, options, fit);
  } else {
    axes = alternate(samples, total, k, options, fit);
  }
  // A new sample with gaps needs ridges too: the noise variance over that of each axis.
  const double noise =
      axes.residual_norm / std::sqrt(static_cast<double>(std::max<Index>(p - k, 1)));
  for (Index j = 0; j < k && !has_gaps; ++j)
    fit.subspace.ridges.push_back(1e-14 + std::pow(noise / axes.norms[j], 2));
  axes.norms = (axes.norms.array() > 1e-90).select(axes.norms * unit, 0),
  axes.residual_norm *= unit;
  for (double& loss : fit.losses) loss = loss * unit * unit;
  set_axes(fit.subspace, axes);
  return fit;
}

}  // namespace lsqcore
