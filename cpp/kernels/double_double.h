// Numbers held as the unevaluated sum of two doubles, about 31 digits (Dekker, 1971). `Real` is
// double or Pack. Relies on the build's -ffp-contract=off.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

template <class Real>
struct DoubleDouble {
  Real high, low;
};

template <class Real>
LSQCORE_INLINE DoubleDouble<Real> exact_sum(Real a, Real b) {
  const Real sum = a + b, b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// Needs |a| and |b| below 2^995.
template <class Real>
LSQCORE_INLINE DoubleDouble<Real> exact_product(Real a, Real b) {
  const Real product = a * b;
  if constexpr (kFusedMultiplyAdd) {
    return {product, multiply_add(a, b, -product)};
  } else {
    const auto halves = [](Real x) {
      const Real big = x * Real(0x1p27 + 1), high = big - (big - x);
      return DoubleDouble<Real>{high, x - high};
    };
    const auto x = halves(a), y = halves(b);
    return {product,
            ((x.high * y.high - product) + x.high * y.low + x.low * y.high) + x.low * y.low};
  }
}

template <class Real>
LSQCORE_INLINE DoubleDouble<Real> operator+(DoubleDouble<Real> a, DoubleDouble<Real> b) {
  const auto sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + (a.low + b.low));
}

// Products are not renormalised: the high word is what plain arithmetic gives.
template <class Real>
LSQCORE_INLINE DoubleDouble<Real> operator*(DoubleDouble<Real> a, Real b) {
  const auto product = exact_product(a.high, b);
  return {product.high, multiply_add(a.low, b, product.low)};
}

template <class Real>
LSQCORE_INLINE DoubleDouble<Real> operator*(DoubleDouble<Real> a, DoubleDouble<Real> b) {
  const auto product = a * b.high;
  return {product.high, multiply_add(a.high, b.low, product.low)};
}

// A sum of products with an error near 2^-104 times a known bound on all its partial sums.
//
// The running sum rides on an offset of four times the bound, so successive values are within a
// factor of two and their difference is exact. One multiply-add then recovers what the last one
// rounded away: five operations a term, where a general double-double sum takes eleven.
class OffsetSum {
 public:
  OffsetSum() = default;
  LSQCORE_INLINE explicit OffsetSum(Pack offset) : sum_(offset), low_(0.0) {}

  // Adds a (b + b_low).
  LSQCORE_INLINE void add_product(Pack a, Pack b, Pack b_low) {
    const Pack before = sum_;
    if constexpr (kFusedMultiplyAdd) {
      sum_ = multiply_add(a, b, before);
      low_ = low_ + multiply_add(a, b_low, multiply_add(a, b, before - sum_));
    } else {
      const auto product = exact_product(a, b);
      sum_ = before + product.high;
      low_ = low_ + ((product.high + (before - sum_)) + (product.low + a * b_low));
    }
  }

  LSQCORE_INLINE void add_product(Pack a, Pack b) {
    if constexpr (kFusedMultiplyAdd) {
      const Pack before = sum_;
      sum_ = multiply_add(a, b, before);
      low_ = low_ + multiply_add(a, b, before - sum_);
    } else {
      add_product(a, b, 0.0);
    }
  }

  // For a product that is itself at the level of rounding error.
  LSQCORE_INLINE void add_small_product(Pack a, Pack b) { low_ = multiply_add(a, b, low_); }

  // High words from one offset are multiples of one unit, so they add up exactly.
  LSQCORE_INLINE Pack high(Pack offset) const { return sum_ - offset; }
  LSQCORE_INLINE Pack low() const { return low_; }

 private:
  Pack sum_, low_;
};

}  // namespace lsqcore::LSQCORE_ISA
