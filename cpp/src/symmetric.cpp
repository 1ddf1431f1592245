// Reflections make the matrix tridiagonal, and shifted sweeps of rotations make that diagonal.
#include "src/symmetric.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// A reflection I - tau v v' from both sides subtracts v w' + w v'. One pass over the trailing lower
// triangle does that for the last step, and multiplies by the new v, from which the new w follows.
void reduce(const Panel& a, Vector& diagonal, Vector& links, Orthogonal& q) {
  const Index n = a.cols();
  const Panel work(n, 3 + reduction_pieces(n * n / 2));
  auto old_v = work.matrix().col(0), w = work.matrix().col(1), v = work.matrix().col(2),
       image = work.matrix().col(3);
  for (Index k = 0; k < n; ++k) {
    const Index rest = n - k - 1, pieces = reduction_pieces(rest * rest / 2);
    v.tail(n - k) = (a.matrix().col(k) - w[k] * old_v - old_v[k] * w).tail(n - k);
    diagonal[k] = std::exchange(v[k], 0);
    if (rest == 0) break;
    links[k] = q.reflect(k, v.tail(rest));
    const auto start = [&](Index piece) {  // Of pieces with equal areas.
      const double share = static_cast<double>(pieces - piece) / static_cast<double>(pieces);
      return n - static_cast<Index>(static_cast<double>(rest) * std::sqrt(share));
    };
    parallel_for(pieces, [&](Index piece) {
      work.matrix().col(3 + piece).setZero();
      kernels().reduce_symmetric({a.block(), start(piece), start(piece + 1), old_v.data(), w.data(),
                                  v.data(), &work.matrix()(0, 3 + piece)});
    });
    for (Index piece = 1; piece < pieces; ++piece) image += work.matrix().col(3 + piece);
    const double tau = q.tau(k), along = tau * tau / 2 * image.tail(rest).dot(v.tail(rest));
    w[k] = old_v[k] = 0;
    w.tail(rest) = tau * image.tail(rest) - along * v.tail(rest);
    old_v.tail(rest) = v.tail(rest);
    if (n > 100) checkpoint();
  }
}

// One step of the QR algorithm. Each rotation chases the bulge down a row, and moves an amount
// between two neighbours on the diagonal, so the trace is kept.
void sweep(Vector& d, Vector& e, Index first, Index last, Orthogonal& q) {
  double lead = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
  double bulge = e[first], link = e[first], here = d[first];
  for (Index k = first; k < last; ++k) {
    const Givens g(lead, bulge);
    q.rotate(k, k + 1, g);
    if (k > first) e[k - 1] = g.length;
    const double turn = (d[k + 1] - here) * g.sine + 2 * link * g.cosine, moved = g.sine * turn;
    d[k] = here + moved, here = d[k + 1] - moved;
    lead = g.cosine * turn - link;
    bulge = g.sine * e[k + 1], link = g.cosine * e[k + 1];
  }
  d[last] = here, e[last - 1] = lead;
}

}  // namespace

Eigensystem eigensystem(Panel a) {
  const Index n = a.cols();
  const int exponent = take_out_exponent(a);
  Eigensystem out{Vector(n), Orthogonal(n)};
  Vector links = Vector::Zero(n);
  reduce(a, out.values, links, out.vectors);
  a = Panel();
  Deflation deflation(out.values, links);
  for (Index last = n - 1; last > 0;) {
    const Index first = deflation.split(out.values, links, last);
    first == last ? void(--last) : sweep(out.values, links, first, last, out.vectors);
  }
  out.values = out.vectors.sort_by(out.values);
  scale_by_power_of_two(out.values.data(), n, exponent);
  return out;
}

}  // namespace lsqcore
