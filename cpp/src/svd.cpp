// Golub and Kahan's method: reflections make the matrix bidiagonal, and shifted sweeps of rotations
// make that diagonal.
#include "src/svd.h"

#include <Eigen/Householder>

#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr std::size_t kRotationsPerBatch = 1 << 14;
constexpr double kNegligible = 1e-100;  // The largest entry is near 1.

struct Bidiagonal {
  Vector diagonal, above;
  Matrix reflectors;  // Column k holds right reflector k, from row k + 1 on.
  Vector taus;
};

// Turns x into a reflector, with a first entry of 1. Returns what the reflector maps x to.
double make_reflector(Eigen::Ref<Vector> x, double& tau) {
  double beta = 0;
  x.makeHouseholderInPlace(tau, beta);
  x[0] = 1;
  return beta;
}

// One pass over the trailing columns for each step. It finishes the last right reflection, applies
// the left one, and multiplies by the new top row, from which the next right one follows.
Bidiagonal reduce(const Panel& panel) {
  const Index m = panel.rows(), n = panel.cols(), step = padded(1);
  const Block block = panel.block();
  auto a = panel.matrix();
  Bidiagonal out{Vector(n), Vector::Zero(n), Matrix::Zero(n, n), Vector::Zero(n)};
  const Panel work(m, 3);
  auto v = work.matrix().col(0), pending = work.matrix().col(1), image = work.matrix().col(2);
  Vector row = Vector::Zero(n);
  for (Index k = 0; k < n; ++k) {
    v = a.col(k) - row[k] * pending;
    v.head(k).setZero();
    double tau = 0;
    out.diagonal[k] = make_reflector(v.tail(m - k), tau);
    const Index rest = n - k - 1, start = k / step * step;
    if (rest == 0) break;
    image.setZero();
    kernels().reduce_columns({{&a(start, k + 1), block.rows - start, rest, block.stride},
                              k - start,
                              &v[start],
                              tau,
                              &pending[start],
                              &row[k + 1],
                              &image[start]});
    const double head = row[k + 1];
    out.above[k] = make_reflector(row.tail(rest), out.taus[k]);
    out.reflectors.col(k).tail(rest) = row.tail(rest);
    pending =
        out.taus[k] * (a.col(k + 1) + image * (out.taus[k] == 0 ? 0 : 1 / (head - out.above[k])));
    if (n > 100) checkpoint();
  }
  return out;
}

Panel product_of_reflectors(const Bidiagonal& b) {
  constexpr Index kGroup = 16;
  const Index n = b.taus.size(), groups = ceil_div(n, kGroup);
  Panel v(Matrix::Identity(n, n));
  parallel(groups, piece_count(static_cast<double>(n * n * n), groups), [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const Index end = n - *task * kGroup, first = std::max<Index>(end - kGroup, 0);
      double squares[kGroup];
      for (Index k = end - 2; k >= 0; --k) {
        kernels().reflect(&b.reflectors(k + 1, k), b.taus[k], 0,
                          {&v.matrix()(k + 1, first), n - k - 1, end - first, v.block().stride},
                          squares);
      }
    }
  });
  return v;
}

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

class Sweeper {
 public:
  Sweeper(Bidiagonal& b, const Panel& v) : d_(b.diagonal), e_(b.above), v_(v.block()) {}

  void run() {
    const double tiny = std::max(
        kNegligible,
        1e-3 * kEpsilon * std::max(d_.lpNorm<Eigen::Infinity>(), e_.lpNorm<Eigen::Infinity>()));
    Index sweeps = 0;
    for (Index last = d_.size() - 1; last > 0;) {
      Index first = last;
      while (first > 0 && std::abs(e_[first - 1]) >
                              tiny + kEpsilon / 2 * (std::abs(d_[first - 1]) + std::abs(d_[first])))
        --first;
      if (first > 0) e_[first - 1] = 0;
      Index zero = first;
      while (zero <= last && std::abs(d_[zero]) > tiny) ++zero;
      if (first == last) {
        --last;
      } else if (zero <= last) {
        zero < last ? clear_row(zero, last) : clear_column(first, last);
      } else {
        sweep(first, last);
      }
      if (rotations_.size() >= kRotationsPerBatch) flush();
      if (++sweeps > 100 * d_.size()) throw std::range_error("the SVD did not converge");
    }
    flush();
  }

 private:
  void record(Index first, Index second, const Givens& g) {
    rotations_.push_back({static_cast<int>(first), static_cast<int>(second), g.cosine, g.sine});
  }

  void flush() {
    const Index step = padded(1), strips = v_.rows / step, count = rotations_.size();
    parallel(strips, piece_count(6.0 * static_cast<double>(count * v_.rows), strips),
             [&](Tasks& tasks) {
               while (const auto strip = tasks.next())
                 kernels().rotate(rotations_.data(), count, v_.data + *strip * step, v_.stride);
             });
    rotations_.clear();
  }

  // A zero on the diagonal lets the matrix split there.
  void clear_row(Index row, Index last) {
    double bulge = std::exchange(e_[row], 0);
    d_[row] = 0;
    for (Index k = row + 1; k <= last; ++k) {
      const Givens g(d_[k], std::exchange(bulge, 0));
      d_[k] = g.length;
      g.apply(e_[k], bulge);
    }
  }

  void clear_column(Index first, Index last) {
    double bulge = std::exchange(e_[last - 1], 0);
    d_[last] = 0;
    for (Index k = last - 1; k >= first; --k) {
      const Givens g(d_[k], std::exchange(bulge, 0));
      d_[k] = g.length;
      record(k, last, g);
      if (k > first) g.apply(e_[k - 1], bulge);
    }
  }

  // The shift is Wilkinson's: the eigenvalue of the last 2 x 2 block of B'B that is nearer its end.
  void sweep(Index first, Index last) {
    const auto square = [](double x) { return x * x; };
    const double end = square(d_[last]) + square(e_[last - 1]), link = d_[last - 1] * e_[last - 1];
    const double half =
        (square(d_[last - 1]) + (last - 1 > first ? square(e_[last - 2]) : 0) - end) / 2;
    const double shift = end - link * (link / (half + std::copysign(std::hypot(half, link), half)));
    double lead = square(d_[first]) - shift, bulge = d_[first] * e_[first];
    for (Index k = first; k < last; ++k) {
      const Givens right(lead, std::exchange(bulge, 0));
      record(k, k + 1, right);
      if (k > first) e_[k - 1] = right.length;
      right.apply(d_[k], e_[k]);
      right.apply(bulge, d_[k + 1]);
      const Givens left(d_[k], std::exchange(bulge, 0));
      d_[k] = left.length;
      left.apply(e_[k], d_[k + 1]);
      left.apply(bulge, e_[k + 1]);
      lead = e_[k];
    }
  }

  Vector &d_, &e_;
  const Block v_;
  std::vector<Rotation> rotations_;
};

}  // namespace

Svd right_svd(Panel a, Index wanted) {
  const Index n = a.cols();
  if (!a.matrix().allFinite())
    throw std::range_error("X is too large or small for float64; rescale it");
  const double largest = a.matrix().lpNorm<Eigen::Infinity>();
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  scale_by_power_of_two(a.block().data, a.block().stride * n, -exponent);
  Bidiagonal b = reduce(a);
  a = product_of_reflectors(b);
  Sweeper(b, a).run();

  Indices order = first_indices(n);
  const Vector sizes = b.diagonal.cwiseAbs();
  std::stable_sort(order.begin(), order.end(),
                   [&](Index i, Index j) { return sizes[i] > sizes[j]; });
  Svd svd{sizes(order), Panel(n, wanted)};
  scale_by_power_of_two(svd.values.data(), n, exponent);
  for (Index k = 0; k < wanted; ++k) svd.vectors.matrix().col(k) = a.matrix().col(order[k]);
  return svd;
}

}  // namespace lsqcore
