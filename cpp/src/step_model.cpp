#include "src/step_model.h"

namespace lsqcore {
namespace {

constexpr double kRadiusSlack = 0.15;

}  // namespace

StepModel::StepModel(Index size)
    : size_(size),
      roles_(size),
      gradient_(size),
      step_(size),
      work_(size),
      factor_(size + 1, size + 1),
      block_(padded(size + 1) * (size + 1)),
      panels_(panel_room(size + 1)) {}

void StepModel::reset(const Linearisation& at) {
  at_ = &at;
  std::fill(roles_.begin(), roles_.end(), kFree);
  for (Index j = 0; j < size_; ++j) {
    double sum = 0;
    for (Index i = 0; i <= j; ++i) sum += at.triangle(i, j) * at.triangle(i, size_);
    gradient_[j] = sum;
  }
}

// Folds the columns that may move into the diagonal sqrt(damping) metric. The others keep their
// step, whose effect leaves the right-hand side.
void StepModel::factor(const Vector* metric) {
  const Index rows = padded(size_ + 1);
  const Block block{block_.data(), rows, size_ + 1, rows};
  std::fill_n(block.data, rows * block.cols, 0.0);
  factor_.setZero();
  double* side = block.data + size_ * rows;
  std::copy_n(at_->triangle.col(size_).data(), size_ + 1, side);
  const double root = std::sqrt(damping_);
  for (Index j = 0; j < size_; ++j) {
    const double* column = at_->triangle.col(j).data();
    if (is_fixed(j)) {
      factor_(j, j) = 1;
      for (Index i = 0; i <= j; ++i) side[i] -= column[i] * step_[j];
    } else {
      if (damping_ > 0) factor_(j, j) = root * (*metric)[j];
      std::copy_n(column, j + 1, block.data + j * rows);
    }
  }
  fold_rows(block, factor_.data(), panels_.data());
  solved_ = &factor_;
}

void StepModel::substitute() {
  const Matrix& r = *solved_;
  for (Index j = size_; j-- > 0;) {
    if (is_fixed(j)) continue;
    double sum = r(j, size_);
    for (Index k = size_; --k > j;) sum -= r(j, k) * step_[k];
    step_[j] = sum / r(j, j);
  }
}

double StepModel::solve_undamped() {
  damping_ = 0;
  step_.setZero();
  solved_ = &at_->triangle;
  if (std::any_of(roles_.begin(), roles_.end(), [](Role role) { return role != kFree; }))
    factor(nullptr);
  double square = 0;
  for (Index j = 0; j < size_; ++j) {
    if (roles_[j] == kFree && (*solved_)(j, j) <= at_->error) {
      roles_[j] = kDependent;
      factor(nullptr);
    }
    square += (*solved_)(j, size_) * (*solved_)(j, size_);
  }
  substitute();
  return std::sqrt(square);
}

// Newton's method on 1 / |metric z|, which is nearly linear in the damping (Hebden 1973; More
// 1978).
void StepModel::shorten(const Vector& metric, double radius) {
  double length = metric.cwiseProduct(step_).norm();
  if (length <= (1 + kRadiusSlack) * radius) return;
  double low = 0, high = 0;
  for (Index j = 0; j < size_; ++j) high += is_held(j) ? 0 : std::abs(gradient_[j]) / metric[j];
  high /= radius;
  for (int round = 0; round < 12; ++round) {
    double square = 0;
    for (Index j = 0; j < size_; ++j) {
      double sum = metric[j] * (metric[j] * step_[j] / length);
      for (Index i = 0; i < j; ++i) sum -= (*solved_)(i, j) * work_[i];
      work_[j] = sum / (*solved_)(j, j);
      square += work_[j] * work_[j];
    }
    damping_ += (length / radius - 1) / square;
    if (!(damping_ > low && damping_ <= high))
      damping_ = std::max(1e-3 * high, std::sqrt(low) * std::sqrt(high));
    damping_ = std::clamp(damping_, 1e-200, 1e200);
    factor(&metric);
    substitute();
    length = metric.cwiseProduct(step_).norm();
    if (std::abs(length - radius) <= kRadiusSlack * radius) break;
    (length > radius ? low : high) = damping_;
  }
  if (length > (1 + kRadiusSlack) * radius) step_ *= radius / length;
}

// Each leg lowers the damped model, so the bent step is still one of descent.
void StepModel::confine(const Vector& metric, const Vector& least, const Vector& most) {
  Vector& reached = work_;
  reached.setZero();
  for (;;) {
    double share = 1, limit = 0;
    Index first = -1;
    for (Index j = 0; j < size_; ++j) {
      const double end = std::clamp(step_[j], least[j], most[j]);
      const double part = (end - reached[j]) / (step_[j] - reached[j]);
      if (!is_fixed(j) && end != step_[j] && part <= share) share = part, first = j, limit = end;
    }
    if (first < 0) return;
    reached += std::max(share, 0.0) * (step_ - reached);
    reached[first] = limit;
    step_ = reached;
    hold(first);
    factor(&metric);
    substitute();
  }
}

double StepModel::predicted_gain(const Vector& z) const {
  double gain = 0;
  for (Index i = 0; i < size_; ++i) {
    double effect = 0;
    for (Index j = i; j < size_; ++j) effect += at_->triangle(i, j) * z[j];
    gain += effect * (2 * at_->triangle(i, size_) - effect);
  }
  return gain;
}

}  // namespace lsqcore
