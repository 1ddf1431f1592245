// Estimates the error of a least-squares solution, to decide whether it needs refinement.
//
// An error is described by one number: the size of a perturbation of the right-hand side of the
// triangular system. With columns at unit length, it moves coefficient k by sensitivity[k] times as
// much.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

constexpr double kWantedAccuracy = 1e-13;  // Relative, in every coefficient.

template <class Entry>
class ErrorModel {
 public:
  ErrorModel(const Triangle<Entry>& r, const Entry* norms, const Entry* sensitivity,
             Spectrum<Entry> spectrum, Entry effective_rows)
      : size_(r.size),
        norms_(norms),
        sensitivity_(sensitivity),
        spectrum_(spectrum),
        averaging_(Entry(1.0) / sqrt(effective_rows)) {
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
  Entry after_factoring(const Entry* x, Entry b_norm, Entry r_norm) const {
    return Entry(kEpsilon) * ((overlap_ + averaging_) * spectrum_.norm * largest(x) +
                              averaging_ * (b_norm + spectrum_.inverse_norm * r_norm));
  }

  // For a refinement step that moved the fitted values by `step_size`.
  Entry after_step(Entry step_size) const {
    return Entry(4 * kEpsilon) * spectrum_.norm * spectrum_.inverse_norm * step_size;
  }

  // Positive if some coefficient is less accurate than wanted. One that is zero has no relative
  // error, so those below eps times the largest are held to that size.
  Entry excess(const Entry* x, Entry perturbation) const {
    const Entry floor = Entry(kEpsilon) * largest(x);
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
  Entry averaging_, overlap_;
};

}  // namespace lsqcore::LSQCORE_ISA
