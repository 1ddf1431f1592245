// X is never deflated. Each score comes from X itself, through a rotation that does the deflating,
// and is then made orthogonal to the earlier ones once more. So one pass over the rows gives a
// component, and folds can share them.
#include "src/components.h"

#include "lsqcore/subspace.h"
#include "runtime/pool.h"
#include "src/sample_scores.h"
#include "src/svd.h"
#include "src/symmetric.h"

namespace lsqcore {
namespace {

// Updating X'Y loses the digits by which it shrinks, so past this it is computed afresh.
constexpr double kMostShrinking = 1e-3;
constexpr double kRounding = 32 * kEpsilon;  // Of a sum, relative to the norms of its factors.

Eigen::Map<Vector> column_of(const Panel& panel, Index k) {
  return {panel.block().data + k * panel.block().stride, panel.rows()};
}

// v -= A c, over the first `count` columns.
void subtract(const Panel& a, Vector& c, Index count, double* v) {
  c.head(count) = -c.head(count);
  kernels().add_combination(columns_of(a.block(), 0, count), c.data(), v);
  c.head(count) = -c.head(count);
}

void project_out(const Panel& basis, Index count, Vector& overlap, double* v) {
  kernels().dots(columns_of(basis.block(), 0, count), v, overlap.data());
  subtract(basis, overlap, count, v);
}

}  // namespace

Components::Components(Index p, const Vector& rounding, const LatentOptions& options)
    : width_(rounding.size()),
      p_(p),
      q_(width_ - 1 - p),
      rounding_(rounding),
      options_(options),
      covariances_(width_, q_),
      work_(width_, 2) {}

// Rows go in groups that stay in cache between their two uses.
template <class Add>
void Components::sum_over_groups(double* sum, Add add) {
  const Index group = std::max<Index>(3072 / rows_.rows / 4, 1) * 4;
  const Index pieces = piece_count(static_cast<double>(width_ * rows_.cols),
                                   std::min<Index>(ceil_div(rows_.cols, 32), 16));
  if (partial_sums_.cols() < pieces - 1) partial_sums_ = Panel(width_, pieces - 1);
  is_backward_ = !is_backward_;  // The rows read last are the likeliest to be in cache.
  parallel_for(pieces, [&](Index task) {
    const Index piece = is_backward_ ? pieces - 1 - task : task;
    double* to = piece == 0 ? sum : column_of(partial_sums_, piece - 1).data();
    std::fill_n(to, width_, 0.0);
    const auto add_range = [&](Index first, Index end) {
      for (; first < end; first += group)
        add(columns_of(rows_, first, std::min(group, end - first)), first, to);
    };
    const Index first = piece_start(piece, pieces, rows_.cols),
                end = piece_start(piece + 1, pieces, rows_.cols);
    add_range(first, std::min(end, first_held_));
    add_range(std::max(first, first_held_ + held_), end);
  });
  for (Index piece = 1; piece < pieces; ++piece)
    Column(sum, width_) += column_of(partial_sums_, piece - 1);
}

void Components::sweep(const double* along, double* t, double* sum) {
  const Kernels& kernel = kernels();
  std::fill_n(t + first_held_, held_, 0.0);
  sum_over_groups(sum, [&](const Block& some, Index first, double* to) {
    if (along != nullptr) kernel.dots(some, along, t + first);
    kernel.add_combination(some, t + first, to);
  });
}

// From a sum of rows to the same sum of their centred and scaled X.
void Components::to_variables(double* sum) const {
  const double constant = std::exchange(sum[0], 0);
  Column(sum + 1, p_) =
      (Column(sum + 1, p_) - constant * mean_.segment(1, p_)).cwiseProduct(factors_.segment(1, p_));
  std::fill_n(sum + 1 + p_, q_, 0.0);
}

// The means, scales and centred responses of the rows that are not held out.
void Components::measure() {
  const Index m = rows_.cols;
  if (residuals_.rows() != m) residuals_ = Panel(m, q_ + 1);
  auto ones = column_of(residuals_, q_);
  for (Index i = 0; i < m; ++i) ones[i] = rows_.data[i * rows_.stride];
  auto mean = column_of(work_, 0), squares = column_of(work_, 1);
  sweep(nullptr, ones.data(), mean.data());
  const double samples = std::round(mean[0]);
  mean_ = mean /= double{mean[0]};
  sum_over_groups(squares.data(), [&](const Block& some, Index, double* to) {
    kernels().add_squared_deviations(some, mean.data(), to);
  });
  if (!(squares.sum() < 1e280))
    throw std::range_error("some values of X or Y are too far from the rest for float64");

  norms_ = squares.cwiseSqrt();
  const double root = std::sqrt(samples), spread = std::sqrt(samples - 1);
  noise_ = kRounding * (norms_ + root * mean_.cwiseAbs()) + 2 * root * rounding_;
  factors_.resize(width_);
  for (Index k = 0; k < width_; ++k) {
    const bool is_scaled = k <= p_ ? options_.scale_x : options_.scale_y;
    factors_[k] = k == 0 || norms_[k] <= noise_[k] ? 0 : is_scaled ? spread / norms_[k] : 1;
  }
  // A direction can line up with the rounding of all the columns at once.
  noise_ = (noise_ + std::sqrt(static_cast<double>(p_)) * rounding_).cwiseProduct(factors_);
  norms_ = norms_.cwiseProduct(factors_);
  for (Index j = 0, k = 1 + p_; j < q_; ++j, ++k) {
    auto y = column_of(residuals_, j);
    for (Index i = 0; i < m; ++i)
      y[i] = (rows_.data[i * rows_.stride + k] - ones[i] * mean_[k]) * factors_[k];
    y.segment(first_held_, held_).setZero();
  }
  count_ = std::min({options_.components, p_, static_cast<Index>(samples) - 1, m - held_ - 1});
}

void Components::renew_covariances() {
  if (q_ < 3) {
    for (Index j = 0; j < q_; ++j)
      sweep(nullptr, column_of(residuals_, j).data(), column_of(covariances_, j).data());
  } else {
    covariances_ = product(rows_, width_, residuals_.matrix().leftCols(q_));
  }
  for (Index j = 0; j < q_; ++j) to_variables(column_of(covariances_, j).data());
  renewed_size_ = covariances_.matrix().norm();
}

// Reflecting the first column onto a constant makes the rows a plain table with the same scatter.
Panel Components::plain_table() const {
  const Index m = rows_.cols - held_;
  Panel table(p_, m, Panel::Uninitialised());
  Vector mirror(m);
  for (Index i = 0; i < m; ++i) {
    const Column row(rows_.data + (i < first_held_ ? i : i + held_) * rows_.stride, width_);
    table.matrix().col(i) =
        (row - (mirror[i] = row[0]) * mean_).cwiseProduct(factors_).segment(1, p_);
  }
  if (!mirror.isOnes(0)) {
    mirror =
        (mirror.normalized().array() + 1 / std::sqrt(static_cast<double>(m))).matrix().normalized();
    const Vector image = 2 * (table.matrix() * mirror);
    for (Index i = 0; i < m; ++i) table.matrix().col(i) -= mirror[i] * image;
  }
  return table;
}

void Components::find_principal_axes(const MatrixView* x) {
  const bool is_as_given = x != nullptr && (factors_.segment(1, p_).array() > 0).all();
  const Subspace axes = is_as_given ? pca(*x, {count_, options_.scale_x, {}})
                                    : pca(transposed(plain_table().view()), {count_, false, {}});
  weights_.matrix().block(1, 0, p_, count_) =
      Eigen::Map<const Matrix>(axes.components.data(), p_, count_);
  for (Index j = 1; j <= p_; ++j) {
    if (factors_[j] == 0) weights_.matrix().row(j).setZero();
  }
}

// Principal axes seldom need deflating, so two products give all their scores and loadings.
void Components::project_on_axes() {
  const Panel along(factors_.asDiagonal() * weights_.matrix().leftCols(count_));
  along.matrix().row(0) = -mean_.transpose() * along.matrix();
  scores_ = cross(rows_, along.block());
  scores_.matrix().middleRows(first_held_, held_).setZero();
  loadings_.matrix().leftCols(count_) = product(rows_, width_, scores_.matrix()).matrix();
}

// The direction in X that covaries most with what is left of Y.
bool Components::choose_direction(Index k) {
  const bool is_simpls = options_.method == LatentMethod::kSimpls;
  const auto deflate = [&] {
    for (Index j = 0; j < q_ && is_simpls; ++j)
      project_out(basis_, k, overlap_, column_of(covariances_, j).data());
  };
  deflate();
  if (k == 0 || covariances_.matrix().norm() < kMostShrinking * renewed_size_)
    renew_covariances(), deflate();
  bool covaries = false;
  for (Index j = 0; j < q_ && !covaries; ++j) {
    const double left = k == 0 ? norms_[1 + p_ + j] : residual_norms_(j, k - 1);
    covaries = (column_of(covariances_, j).array().abs() > kRounding * left * norms_.array()).any();
  }
  if (!covaries) return false;
  auto w = column_of(weights_, k);
  if (q_ == 1) {
    w = column_of(covariances_, 0);
  } else {
    const Block all = covariances_.block();
    Vector mix;
    if (q_ <= width_) {
      mix = eigensystem(cross(all, all)).vectors.first_columns(1).matrix();
    } else {
      const auto turned = covariances_.matrix().transpose();
      mix = turned * right_svd(Panel(turned), 1).vectors.matrix();
    }
    if (mix.maxCoeff() < -mix.minCoeff()) mix = -mix;
    w.setZero();
    kernels().add_combination(covariances_.block(), mix.data(), w.data());
  }
  for (int round = 0; round < 2; ++round)
    project_out(is_simpls ? basis_ : weights_, k, overlap_, w.data());
  const double size = w.norm();
  w /= size > 0 ? size : 1;
  return size > 0;
}

// Returns false where the score, or in PLS what it explains, would be rounding error.
bool Components::add_component(Index k) {
  const Kernels& kernel = kernels();
  auto r = column_of(rotations_, k), p = column_of(loadings_, k), t = column_of(scores_, k),
       along = column_of(work_, 0);
  r = column_of(weights_, k);
  // The score of a very weak principal axis can be mostly the rounding of the strong ones.
  const bool is_principal = options_.method == LatentMethod::kPrincipal;
  if (is_principal) kernel.dots(columns_of(scores_.block(), 0, k), t.data(), overlap_.data());
  if (!is_principal || overlap_.head(k).norm() > 0.1 * t.norm()) {
    kernel.dots(columns_of(loadings_.block(), 0, k), r.data(), overlap_.data());
    subtract(rotations_, overlap_, k, r.data());
    along = r.cwiseProduct(factors_);
    along[0] = -along.dot(mean_);
    sweep(along.data(), t.data(), p.data());
  }
  to_variables(p.data());
  // The rounding goes with the size that the rotation had before it cancelled.
  const double noise =
      (r.cwiseAbs() + column_of(weights_, k).cwiseAbs()).cwiseProduct(noise_).norm();
  project_out(scores_, k, overlap_, t.data());
  subtract(rotations_, overlap_, k, r.data());
  subtract(loadings_, overlap_, k, p.data());
  const double size = score_norms_[k] = t.norm();
  if (!(size > noise + r.cwiseProduct(noise_).norm())) return false;
  r *= 1 / size, p *= 1 / size, t *= 1 / size;

  kernel.dots(columns_of(residuals_.block(), 0, q_), t.data(), &y_loadings_(0, k));
  if (!is_principal &&
      (y_loadings_.col(k).array().abs() <= kRounding * norms_.tail(q_).array()).all())
    return false;
  for (Index j = 0; j < q_; ++j) {
    residual_norms_(j, k) = (column_of(residuals_, j) -= y_loadings_(j, k) * t).norm();
    column_of(covariances_, j) -= y_loadings_(j, k) * p;
  }
  if (options_.method == LatentMethod::kSimpls) {
    auto v = column_of(basis_, k);
    v = p;
    for (int round = 0; round < 2; ++round) project_out(basis_, k, overlap_, v.data());
    v.normalize();
  }
  return true;
}

void Components::fit(const Panel& rows, Index first_held, Index held, const MatrixView* x) {
  rows_ = rows.block(), first_held_ = first_held, held_ = held;
  measure();
  if (weights_.cols() < count_) {
    for (Panel* panel : {&weights_, &rotations_, &loadings_}) *panel = Panel(width_, count_);
    if (options_.method == LatentMethod::kSimpls) basis_ = Panel(width_, count_);
    y_loadings_.resize(q_, count_), residual_norms_.resize(q_, count_);
    score_norms_.resize(count_), overlap_.resize(count_);
  }
  const bool is_principal = options_.method == LatentMethod::kPrincipal;
  if (is_principal && count_ > 0) {
    find_principal_axes(x);
    project_on_axes();
  } else if (scores_.rows() != rows.cols() || scores_.cols() < count_) {
    scores_ = Panel(rows.cols(), count_);
  }
  const double enough = (options_.share - 1e-14) * norms_.segment(1, p_).squaredNorm();
  double explained = 0;
  Index k = 0;
  for (; k < count_ && explained < enough && (is_principal || choose_direction(k)) &&
         add_component(k);
       ++k) {
    explained += column_of(loadings_, k).squaredNorm();
    if (width_ * rows_.cols > 10'000) checkpoint();
  }
  count_ = k;
}

void Components::predict(const double* row, double* responses, double* x_errors) {
  auto x = column_of(work_, 0);
  x = Eigen::Map<const Vector>(row, width_);
  const double unseen =  // In columns that were constant in the fit.
      x_errors == nullptr
          ? 0
          : (factors_.array() == 0).select(x - mean_, 0).segment(1, p_).squaredNorm();
  to_variables(x.data());
  kernels().dots(columns_of(rotations_.block(), 0, count_), x.data(), overlap_.data());
  std::copy_n(&mean_[1 + p_], q_, responses);
  for (Index k = 0; k <= options_.components; ++k) {
    for (Index j = 0; j < q_ && k > 0; ++j) {
      const double factor = factors_[1 + p_ + j];
      const double step =
          k <= count_ && factor > 0 ? overlap_[k - 1] * y_loadings_(j, k - 1) / factor : 0;
      responses[k * q_ + j] = responses[(k - 1) * q_ + j] + step;
    }
    if (x_errors == nullptr) continue;
    if (k > 0 && k <= count_) x -= overlap_[k - 1] * column_of(loadings_, k - 1);
    x_errors[k] = x.squaredNorm() + unseen;
  }
}

// Unscaled data are still in the units of the rows, which are then the same throughout X, and Y.
LatentModel Components::model(const LatentFrame& data, Index samples) const {
  const auto to_vector = [](const auto& values) {
    std::vector<double> out(values.size());
    Eigen::Map<Matrix>(out.data(), values.rows(), values.cols()) = values;
    return out;
  };
  const auto scales = [&](Index first, Index count, bool is_scaled) {
    const auto factors = factors_.segment(first, count).array();
    return to_vector((is_scaled
                          ? (factors > 0)
                                .select(1 / factors / data.units.segment(first, count).array(), 1.0)
                                .eval()
                          : Eigen::ArrayXd::Ones(count).eval())
                         .matrix());
  };
  const auto of_x = [&](const Panel& panel) { return panel.matrix().block(1, 0, p_, count_); };
  const double x_unit = options_.scale_x ? 1 : data.units[1],
               y_unit = options_.scale_y ? 1 : data.units[1 + p_];
  const Vector means = data.shift + mean_.cwiseQuotient(data.units),
               sizes = score_norms_.head(count_), inverses = sizes.cwiseInverse();
  LatentModel model{samples,
                    to_vector(means.segment(1, p_)),
                    scales(1, p_, options_.scale_x),
                    to_vector(means.tail(q_)),
                    scales(1 + p_, q_, options_.scale_y),
                    to_vector(norms_.segment(1, p_) / x_unit),
                    to_vector(norms_.tail(q_) / y_unit),
                    {},
                    {},
                    {},
                    {},
                    to_vector(sizes / x_unit),
                    {}};
  if (!as_vector(model.x_norms).allFinite() || !as_vector(model.y_norms).allFinite())
    throw std::range_error("the spread of X or Y is beyond float64; rescale them");
  if (count_ == 0) return model;
  model.weights = to_vector(of_x(weights_));
  model.rotations = to_vector(of_x(rotations_) * sizes.asDiagonal());
  model.x_loadings = to_vector(of_x(loadings_) * inverses.asDiagonal());
  model.y_loadings =
      to_vector(y_loadings_.leftCols(count_) * inverses.asDiagonal() * (x_unit / y_unit));
  model.residual_norms = to_vector(residual_norms_.leftCols(count_) / y_unit);
  if (!Column(model.y_loadings.data(), q_ * count_).allFinite())
    throw std::range_error("the coefficients are beyond float64; rescale X or Y");
  return model;
}

}  // namespace lsqcore
