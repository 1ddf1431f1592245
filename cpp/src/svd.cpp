// Golub and Kahan's method: reflections make the matrix bidiagonal, and shifted sweeps of rotations
// make that diagonal.
#include "src/svd.h"

#include "runtime/pool.h"
#include "src/orthogonal.h"

namespace lsqcore {
namespace {

// One pass over the trailing columns for each step. It finishes the last right reflection, applies
// the left one, and multiplies by the new top row, from which the next right one follows.
void reduce(const Panel& panel, Vector& diagonal, Vector& above, Orthogonal& right) {
  const Index m = panel.rows(), n = panel.cols(), step = padded(1);
  const Block block = panel.block();
  auto a = panel.matrix();
  const Panel work(m, 2 + reduction_pieces(m * n));
  auto v = work.matrix().col(0), pending = work.matrix().col(1), image = work.matrix().col(2);
  Vector row = Vector::Zero(n);
  for (Index k = 0; k < n; ++k) {
    v = a.col(k) - row[k] * pending;
    v.head(k).setZero();
    double tau = 0;
    diagonal[k] = make_reflector(v.tail(m - k), tau);
    const Index rest = n - k - 1, start = k / step * step;
    if (rest == 0) break;
    const Index pieces = std::min(reduction_pieces((m - k) * rest), rest);
    parallel_for(pieces, [&](Index piece) {
      const Index first = k + 1 + piece_start(piece, pieces, rest),
                  end = k + 1 + piece_start(piece + 1, pieces, rest);
      work.matrix().col(2 + piece).setZero();
      kernels().reduce_columns({{&a(start, first), block.rows - start, end - first, block.stride},
                                k - start,
                                piece == 0,
                                &v[start],
                                tau,
                                &pending[start],
                                &row[first],
                                &work.matrix()(start, 2 + piece)});
    });
    for (Index piece = 1; piece < pieces; ++piece) image += work.matrix().col(2 + piece);
    const double head = row[k + 1];
    above[k] = right.reflect(k, row.tail(rest));
    pending =
        right.tau(k) * (a.col(k + 1) + image * (right.tau(k) == 0 ? 0 : 1 / (head - above[k])));
    if (n > 100) checkpoint();
  }
}

class Sweeper {
 public:
  Sweeper(Vector& diagonal, Vector& above, Orthogonal& v) : d_(diagonal), e_(above), v_(v) {}

  void run() {
    Deflation deflation(d_, e_);
    for (Index last = d_.size() - 1; last > 0;) {
      const Index first = deflation.split(d_, e_, last);
      Index zero = first;
      while (zero <= last && std::abs(d_[zero]) > deflation.tiny) ++zero;
      if (first == last) {
        --last;
      } else if (zero <= last) {
        zero < last ? clear_row(zero, last) : clear_column(first, last);
      } else {
        sweep(first, last);
      }
    }
  }

 private:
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
      v_.rotate(k, last, g);
      if (k > first) g.apply(e_[k - 1], bulge);
    }
  }

  // The shift comes from the last 2 x 2 block of B'B.
  void sweep(Index first, Index last) {
    const auto square = [](double x) { return x * x; };
    const double shift =
        wilkinson_shift(square(d_[last - 1]) + (last - 1 > first ? square(e_[last - 2]) : 0),
                        d_[last - 1] * e_[last - 1], square(d_[last]) + square(e_[last - 1]));
    double lead = square(d_[first]) - shift, bulge = d_[first] * e_[first];
    for (Index k = first; k < last; ++k) {
      const Givens right(lead, std::exchange(bulge, 0));
      v_.rotate(k, k + 1, right);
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
  Orthogonal& v_;
};

}  // namespace

Svd right_svd(Panel a, Index wanted) {
  const Index n = a.cols();
  const int exponent = take_out_exponent(a);
  Vector diagonal(n), above = Vector::Zero(n);
  Orthogonal v(n);
  reduce(a, diagonal, above, v);
  a = Panel();
  Sweeper(diagonal, above, v).run();
  Vector values = v.sort_by(diagonal.cwiseAbs());
  scale_by_power_of_two(values.data(), n, exponent);
  return {std::move(values), v.first_columns(wanted)};
}

}  // namespace lsqcore
