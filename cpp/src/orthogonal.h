// An orthogonal matrix, kept as the reflections and rotations that it is the product of. So a few
// of its columns cost far less than all of them.
#pragma once
#include "src/panel.h"

namespace lsqcore {

struct Givens {
  double cosine = 1, sine = 0, length;

  Givens(double a, double b) : length(std::sqrt(a * a + b * b)) {
    if (length < 1e-140) length = std::hypot(a, b);
    if (length > 0) cosine = a / length, sine = b / length;
  }
  void apply(double& a, double& b) const {
    const double old = a;
    a = cosine * old + sine * b, b = cosine * b - sine * old;
  }
};

// Turns x into a reflector, with a first entry of 1. Returns what the reflector maps x to.
double make_reflector(Eigen::Ref<Vector> x, double& tau);

// Divides a finite matrix by the power of two that brings its largest entry near 1.
int take_out_exponent(const Panel& a);

// How many pieces to cut one step of a reduction into, which reads and writes this many entries.
inline Index reduction_pieces(Index entries) {
  return entries < 90'000 ? 1 : entries < 300'000 ? 2 : entries < 1'200'000 ? 4 : 8;
}

// Decides where the entry that links two neighbours on a diagonal may be dropped.
class Deflation {
 public:
  Deflation(const Vector& diagonal, const Vector& links);

  // Where the block that ends at `last` begins. The link before it is set to zero.
  Index split(const Vector& diagonal, Vector& links, Index last);

  const double tiny;

 private:
  Index sweeps_left_;
};

// The eigenvalue of [start link; link end] that is nearer `end`.
inline double wilkinson_shift(double start, double link, double end) {
  const double half = (start - end) / 2;
  return end - link * (link / (half + std::copysign(std::hypot(half, link), half)));
}

class Orthogonal {
 public:
  explicit Orthogonal(Index size) : reflectors_(size, size), taus_(Vector::Zero(size)) {}

  // These multiply it from the right, in this order. Reflector k is made from x in place, acts from
  // entry k + 1 on, and maps x to what is returned.
  double reflect(Index k, Eigen::Ref<Vector> x);
  void rotate(Index first, Index second, const Givens& g) {
    if (rotations_.empty() || rotations_.back().size() == kBatch) start_batch();
    rotations_.back().push_back(
        {static_cast<int>(first), static_cast<int>(second), g.cosine, g.sine});
  }
  Vector sort_by(const Vector& values);  // Returns them, falling.

  double tau(Index k) const { return taus_[k]; }
  Panel first_columns(Index count) const;
  void multiply(const Panel& x, bool by_transpose) const;  // In place.

 private:
  static constexpr std::size_t kBatch = 1 << 14;

  void start_batch();

  Panel reflectors_;
  Vector taus_;
  std::vector<std::vector<Rotation>> rotations_;
  Indices order_;
};

}  // namespace lsqcore
