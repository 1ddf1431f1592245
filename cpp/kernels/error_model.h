// Estimates the error of a least-squares solution, to decide whether it needs refinement.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

constexpr double kWantedAccuracy = 1e-13;  // Relative, in every coefficient.

// An error, as a perturbation of the right-hand side of the triangular system. With columns at unit
// length it moves coefficient k by sensitivity[k] (uniform + relative m), where m is the largest
// coefficient from k on.
template <class Entry>
struct Perturbation {
  Entry uniform, relative;
};

template <class Entry>
class ErrorModel {
 public:
  // `shuffled` says that any part of the rows looks like the whole. In sorted rows, columns that
  // are orthogonal overall overlap within each part, and the partial sums are large.
  ErrorModel(const Triangle<Entry>& r, const Entry* norms, const Entry* sensitivity,
             Spectrum<Entry> spectrum, Entry effective_rows, bool shuffled)
      : size_(r.size),
        norms_(norms),
        sensitivity_(sensitivity),
        spectrum_(spectrum),
        averaging_(Entry(1.0) / sqrt(effective_rows)),
        order_(shuffled ? 0.0 : 0.5) {
    Entry overlap_square = 0.0;  // The largest share of a column that those before it explain.
    for (Index k = 0; k < size_; ++k) {
      const Entry sine = r.data[k * r.stride + k] / norms[k];
      overlap_square = max(overlap_square, Entry(1.0) - sine * sine);
    }
    overlap_ = sqrt(overlap_square);
  }

  // A likely size and not a bound, which would ask for refinement nearly always. Roundings in the
  // rows average out; those in R do not, but they matter only as far as the columns overlap. The
  // term in the residual is the one that grows with the square of the condition.
  Perturbation<Entry> after_factoring(const Entry* x, Entry b_norm, Entry r_norm) const {
    const Entry fit = spectrum_.norm * largest(x),
                rest = max(b_norm, spectrum_.inverse_norm * r_norm);
    return {Entry(kEpsilon) * (averaging_ * (fit + rest) + order_ * (fit + b_norm)),
            Entry(kEpsilon) * overlap_ * spectrum_.norm};
  }

  // For a refinement step that moved the fitted values by `step_size`.
  Perturbation<Entry> after_step(Entry step_size) const {
    return {Entry(4 * kEpsilon) * spectrum_.norm * spectrum_.inverse_norm * step_size, 0.0};
  }

  // Positive if some coefficient is less accurate than wanted. One that is zero has no relative
  // error, so those below eps times the largest are held to that size.
  // Repeated rows repeat their roundings, so for safety m is the largest coefficient of all.
  Entry excess(const Entry* x, Perturbation<Entry> error) const {
    const Entry most = largest(x), floor = Entry(kEpsilon) * most;
    const Entry perturbation = error.uniform + error.relative * most;
    Entry worst = 0.0;
    for (Index k = 0; k < size_; ++k) {
      const Entry allowed = Entry(kWantedAccuracy) * max(abs(x[k]) * norms_[k], floor);
      worst = max(worst, sensitivity_[k] * perturbation - allowed);
    }
    return worst;
  }

 private:
  Entry largest(const Entry* x) const {
    Entry most = 0.0;
    for (Index k = 0; k < size_; ++k) most = max(most, abs(x[k]) * norms_[k]);
    return most;
  }

  Index size_;
  const Entry *norms_, *sensitivity_;
  Spectrum<Entry> spectrum_;
  Entry averaging_, order_, overlap_;
};

}  // namespace lsqcore::LSQCORE_ISA
