// The weights of the taps around a position that lies a fraction t past tap kAnchor<Taps>.
#pragma once
#include "kernels/vectors.h"

namespace lsqcore::LSQCORE_ISA {

template <int Taps>
constexpr int kAnchor = (Taps - 1) / 2;

// sin(z) / z at z = pi d / 3, for |d| <= 3, by its series.
template <class Real>
LSQCORE_INLINE Vec<Real> lanczos_window(Vec<Real> d) {
  constexpr int kTerms = sizeof(Real) == 4 ? 8 : 14;
  constexpr double kUnit = -EIGEN_PI * EIGEN_PI / 9;
  double coefficients[kTerms + 1] = {1};
  LSQCORE_UNROLL
  for (int k = 1; k <= kTerms; ++k)
    coefficients[k] = coefficients[k - 1] * kUnit / (2 * k * (2 * k + 1));
  Vec<Real> sum = all<Real>(coefficients[kTerms]);
  LSQCORE_UNROLL
  for (int k = kTerms - 1; k >= 0; --k) sum = multiply_add(sum, d * d, all<Real>(coefficients[k]));
  return sum;
}

// The weights sum to 1, so the anchor's is never used. At t = 0 the others are exactly zero.
template <class Real, int Taps>
LSQCORE_INLINE void tap_weights(Vec<Real> t, Vec<Real> (&weights)[Taps]) {
  const Vec<Real> rest = 1 - t;
  if constexpr (Taps == 2) {
    weights[1] = t;
  } else if constexpr (Taps == 4) {  // Keys's cubic with a = -1/2.
    const Vec<Real> sag = Real(-0.5) * t * rest;
    weights[0] = sag * rest;
    weights[2] = multiply_add(sag, multiply_add(t, all<Real>(-3), all<Real>(1)), t);
    weights[3] = sag * t;
  } else if constexpr (Taps == 6) {
    // The sines of pi (t - k) differ only in sign. Normalising lets t (1 - t) stand in for them.
    Vec<Real> sum{};
    LSQCORE_UNROLL
    for (int k = -2; k <= 3; ++k) {
      const Vec<Real> d = t - Real(k), lobe = k == 0   ? rest
                                              : k == 1 ? t
                                                       : t * rest / (k % 2 == 0 ? d : -d);
      sum += weights[k + 2] = lobe * lanczos_window<Real>(d);
    }
    const Vec<Real> inverse = 1 / sum;
    LSQCORE_UNROLL
    for (int k = 0; k < Taps; ++k) weights[k] *= inverse;
  }
}

// Weighing differences from the anchor keeps flat regions and whole positions exact.
template <int Taps, class Weight, class Value>
LSQCORE_INLINE auto blend(Weight weight, Value value) {
  const auto anchor = value(kAnchor<Taps>);
  auto sum = anchor;
  LSQCORE_UNROLL
  for (int k = 0; k < Taps; ++k) {
    if (k != kAnchor<Taps>) sum = multiply_add(weight(k), value(k) - anchor, sum);
  }
  return sum;
}

}  // namespace lsqcore::LSQCORE_ISA
