#include "src/broyden.h"

namespace lsqcore {
namespace {

constexpr double kLongestStep = 30;  // In plain steps.

double dot(const double* a, const double* b, Index size) {
  double sum = 0;
  for (Index i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace

// h_ holds the transpose of H. Plain loops, because at these sizes Eigen's set-up would dominate.
void Broyden::learn(const Vector& f) {
  const Index size = f.size();
  double *fall = last_f_.data(), *step = last_step_.data();
  for (Index i = 0; i < size; ++i) fall[i] -= f[i];
  if (steps_ == 1) {  // With many rows, every direction contracts at about the same rate.
    const double gain = dot(step, fall, size) / dot(fall, fall, size);
    h_.setZero(size, size);
    h_.diagonal().setConstant(gain > 0.2 && gain < 4 ? gain : 1);
  }
  miss_.resize(size);
  for (Index i = 0; i < size; ++i) miss_[i] = dot(&h_(0, i), fall, size);
  const double inverse = 1 / dot(step, miss_.data(), size);
  std::fill_n(fall, size, 0.0);
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k) fall[k] += step[i] * h_(k, i);
  }
  for (Index i = 0; i < size; ++i) {
    const double multiple = (step[i] - miss_[i]) * inverse;
    for (Index k = 0; k < size; ++k) h_(k, i) += multiple * fall[k];
  }
}

double Broyden::improve(Vector& f) {
  const Index size = f.size();
  const double plain = dot(f.data(), f.data(), size);
  if (steps_ > 0) learn(f);
  last_f_ = f;
  for (Index i = 0; i < size && steps_ > 0; ++i) f[i] = dot(&h_(0, i), last_f_.data(), size);
  double square = dot(f.data(), f.data(), size);
  // A step against the plain one heads for a fixed point that the plain iteration would leave.
  if (!(dot(f.data(), last_f_.data(), size) > 0 && square < HUGE_VAL)) {
    f = last_f_, square = plain, steps_ = 0;
  } else if (square > kLongestStep * kLongestStep * plain) {
    f *= kLongestStep * std::sqrt(plain / square);
  }
  last_step_ = f;
  ++steps_;
  return square < plain ? std::sqrt(plain / square) : 1;
}

}  // namespace lsqcore
