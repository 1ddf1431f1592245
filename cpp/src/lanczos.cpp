// Block Lanczos with full orthogonalisation. A narrow block reaches the highest degree for its
// work.
#include "src/lanczos.h"

#include "src/symmetric.h"

namespace lsqcore {
namespace {

// Vectors orthogonal to the strong ones escape their rounding. What remains is the square of those
// vectors' errors, which is like a rounding relative to this share of the largest eigenvalue.
constexpr double kLeak = 1e-4;
constexpr Index kSpareVectors = 6;  // Past those wanted, so that a second run starts with a gap.
constexpr Index kMostSecondSteps = 8;
constexpr double kStrong = 1e-3;  // Of the largest eigenvalue.

// An orthonormal basis, whose first `locked` vectors take no part but to be kept out of the rest.
class Krylov {
 public:
  Krylov(const Eigen::Ref<const Matrix>& locked, Panel start, Index most_steps)
      : locked_(locked.cols()),
        width_(start.cols()),
        basis_(start.rows(), locked_ + most_steps * width_, Panel::Uninitialised()),
        next_(std::move(start)) {
    append(Panel(locked));
  }

  Index size() const { return filled_ - locked_; }

  void extend(const GramProduct& apply) {
    // Once the data are exhausted what is left is rounding, and may lie wholly in the old blocks.
    orthonormalise(next_);
    for (double removed = filled_ > 0; removed > 0.01; orthonormalise(next_))
      removed = deflate().matrix().squaredNorm();
    append(next_);
    next_ = apply(next_);
    projected_.conservativeResize(size(), size());
    projected_.rightCols(width_) = deflate().matrix().bottomRows(size());
  }

  Eigensystem ritz() const {
    return eigensystem(Panel(Matrix(projected_.selfadjointView<Eigen::Upper>())));
  }

  // All that a Ritz vector misses by lies in what the last block leaves.
  Vector misses(const Panel& mixes) const {
    return product(next_, mixes.matrix().bottomRows(width_)).matrix().colwise().norm();
  }

  Panel vectors(const Panel& mixes) const {
    return product(columns_of(basis_.block(), locked_, size()), basis_.rows(), mixes.matrix());
  }

 private:
  void append(const Panel& block) {
    const Index stride = basis_.block().stride;
    std::copy_n(block.block().data, stride * block.cols(), basis_.block().data + filled_ * stride);
    filled_ += block.cols();
  }

  Panel deflate() {
    const Block all = columns_of(basis_.block(), 0, filled_);
    Panel overlap = cross(all, next_.block());
    next_.matrix() -= product(all, basis_.rows(), overlap.matrix()).matrix();
    return overlap;
  }

  const Index locked_, width_;
  Index filled_ = 0;
  Panel basis_, next_;
  Matrix projected_;
};

// The logarithm of the worst miss over what is allowed, or zero. A miss is orthogonal to the basis,
// so it moves its vector towards a neighbour only as far as that is not yet in the basis.
double excess_of(const Vector& misses, const Vector& values, Index wanted) {
  constexpr double kFound = 0.01;  // The error of a neighbour that counts as in the basis.
  Index unfound = wanted;
  while (unfound < std::min(misses.size(), values.size() - 1) &&
         misses[unfound] < kFound * gap_at(values, unfound))
    ++unfound;
  double excess = 0;
  for (Index k = 0; k < wanted; ++k) {
    const double gap = std::min(gap_at(values, k) / kFound, values[k] - values[unfound]),
                 rounding =
                     16 * kEpsilon * values[0] * (values[k] > kStrong * values[0] ? 1 : kLeak),
                 allowed = std::max(kAxisTolerance * gap, rounding);
    if (!(misses[k] <= allowed)) excess = std::max(excess, std::log(misses[k] / allowed) + 1e-9);
  }
  return excess;
}

// Gives every Ritz value, and a few more vectors than are wanted. is_hopeless(values) ends it.
template <class IsHopeless>
std::optional<Eigenpairs> converge(Krylov krylov, const GramProduct& apply, Index wanted,
                                   Index most_steps, IsHopeless is_hopeless) {
  double last_excess = HUGE_VAL;
  for (Index step = 1, last_check = 0, next_check = 1; step <= most_steps; ++step) {
    krylov.extend(apply);
    if (step < next_check || krylov.size() <= wanted) continue;
    const Eigensystem ritz = krylov.ritz();
    const Panel mixes = ritz.vectors.first_columns(std::min(wanted + kSpareVectors, krylov.size()));
    const double excess = excess_of(krylov.misses(mixes), ritz.values, wanted);
    // Before this the last Ritz values are far too low.
    const bool has_formed = krylov.size() >= 2 * wanted + 12;
    if ((excess == 0 || has_formed) && is_hopeless(ritz.values)) break;
    if (excess == 0) return Eigenpairs{ritz.values, krylov.vectors(mixes)};

    // Gaps mostly narrow from here on, and convergence seldom more than triples its pace.
    const double pace =
        std::max((last_excess - excess) / static_cast<double>(step - last_check), 0.4);
    if (step >= 4 && excess > 3 * pace * static_cast<double>(most_steps - step)) break;
    // A check costs the cube of the size, so the next waits for most of the likely way.
    const Index wait =
        std::clamp<Index>(std::lrint(std::min(0.6 * excess / pace, 1e3)), step / 10, step / 3);
    next_check = std::min(step + wait, most_steps);
    last_check = step, last_excess = excess;
  }
  return std::nullopt;
}

// A block finds no more copies of an eigenvalue than it has vectors.
bool may_hide_copies(const Vector& values, Index wanted) {
  for (Index k = 0; k + kLanczosBlock < wanted; ++k) {
    if (values[k] - values[k + kLanczosBlock - 1] < 1e-6 * values[k] + 1e-12 * values[0])
      return true;
  }
  return false;
}

}  // namespace

double gap_at(const Vector& values, Index k) {
  const double below = values[k] - (k + 1 < values.size() ? values[k + 1] : 0);
  return k > 0 ? std::min(below, values[k - 1] - values[k]) : below;
}

// Each errs by the rounding over its gap. Where the eigenvalue is itself large, a small gap would
// cost the factor's route nearly as much.
Index survivors(const Vector& values, Index wanted, double size, double tolerance) {
  Index k = 0;
  while (k < wanted &&
         (2 * kEpsilon * size < tolerance * gap_at(values, k) || values[k] > kStrong * size))
    ++k;
  return k;
}

std::optional<Eigenpairs> lanczos(const LanczosProblem& problem) {
  const Index p = problem.variables, wanted = problem.wanted;
  const auto size_of = [&](const Vector& values) { return std::max(problem.size, values[0]); };
  const std::optional<Eigenpairs> first = converge(
      Krylov(Matrix(p, 0), random_panel(p, kLanczosBlock, 0), problem.most_steps), problem.rough,
      wanted, problem.most_steps, [&](const Vector& values) {
        return survivors(values, wanted, size_of(values) * (problem.exact ? kLeak : 1)) < wanted;
      });
  if (!first || may_hide_copies(first->values, wanted)) return std::nullopt;
  const auto vectors = first->vectors.matrix();
  Eigenpairs found{first->values.head(wanted), Panel(vectors.leftCols(wanted))};
  const double size = size_of(first->values);
  const Index sound = survivors(first->values, wanted, size), weak = wanted - sound;
  if (weak == 0) return found;

  // The weak vectors are nearly right, so a run from all of them at once is short.
  const Index width = vectors.cols() - sound,
              steps = std::min((p - sound) / width, kMostSecondSteps);
  const std::optional<Eigenpairs> second =
      converge(Krylov(vectors.leftCols(sound), Panel(vectors.rightCols(width)), steps),
               problem.exact, weak, steps, [&](const Vector& values) {
                 return survivors(values, weak, std::max(kLeak * size, values[0])) < weak;
               });
  if (!second) return std::nullopt;
  found.values.tail(weak) = second->values.head(weak);
  found.vectors.matrix().rightCols(weak) = second->vectors.matrix().leftCols(weak);
  return found;
}

}  // namespace lsqcore
