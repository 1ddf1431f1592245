// Elementary functions of a register. Lanes outside the range of the fast method, and functions
// that have none, go to the C library one at a time. So no lane's value depends on its neighbours.
#pragma once
#include "kernels/vectors.h"

namespace lsqcore::LSQCORE_ISA {

template <class Function>
LSQCORE_OUT_OF_LINE Pack by_lane(Pack a, Pack b, Function function) {
  double first[kLanes], second[kLanes];
  a.store(first);
  b.store(second);
  for (int k = 0; k < kLanes; ++k) first[k] = function(first[k], second[k]);
  return Pack::load(first);
}

// `fast` in the lanes where size <= limit, and function(a, b) in the others.
template <class Function>
LSQCORE_INLINE Pack within(Pack size, double limit, Pack fast, Pack a, Pack b, Function function) {
  if (__builtin_expect(all_at_most(size, limit), 1)) return fast;
  return choose_at_most(size, limit, fast, by_lane(a, b, function));
}

// For |a| < 2^51.
LSQCORE_INLINE Pack nearest_whole(Pack a) { return (a + 0x1.8p52) - 0x1.8p52; }

constexpr double inverse_factorial(int n) {
  double factorial = 1;  // Exact up to 22.
  for (int k = 2; k <= n; ++k) factorial *= k;
  return 1 / factorial;
}

// The sum of x^k / (First + Step k)! over k < Count.
template <int First, int Step, int Count>
LSQCORE_INLINE Pack taylor(Pack x) {
  constexpr double kLeading = inverse_factorial(First);
  if constexpr (Count == 1) {
    return kLeading;
  } else {
    return multiply_add(taylor<First + Step, Step, Count - 1>(x), x, kLeading);
  }
}

// exp(a) = power (1 + rest), for |a| <= kNormalExponent. Eigen's exponential takes twice as long,
// and gives no way to exp(a) - 1.
constexpr double kNormalExponent = 708;
struct Exponential {
  Pack power, rest;

  LSQCORE_INLINE explicit Exponential(Pack a) {
    constexpr double kBias = 0x1.8p52 + 1023;  // Leaves the exponent in the lowest bits.
    const Pack biased = multiply_add(a, 0x1.71547652b82fep0, kBias), k = biased - kBias;
    const Pack r = multiply_add(k, -0x1.a39ef35793c76p-33, multiply_add(k, -0x1.62e42feep-1, a));
    const Pack square = r * r;
    power = Pack::of((Packet)((Vec<std::uint64_t>)biased.lanes << 52));
    rest =
        multiply_add(multiply_add(taylor<3, 2, 6>(square), r, taylor<2, 2, 6>(square)), square, r);
  }
  LSQCORE_INLINE Pack less_one() const { return multiply_add(power, rest, power - 1.0); }
};

// The tails of peaks underflow too often to leave that to the library.
LSQCORE_INLINE Pack exp(Pack a) {
  const Pack kept = choose_at_most(a, -746.0, 0.0, a);
  const Exponential e(kept);
  return within(abs(kept), kNormalExponent,
                choose_at_most(a, -746.0, 0.0, multiply_add(e.power, e.rest, e.power)), a, a,
                [](double x, double) { return ::exp(x); });
}

LSQCORE_INLINE Pack expm1(Pack a) {
  const Pack kept = choose_at_most(a, -40.0, -40.0, a);
  return within(kept, kNormalExponent, Exponential(kept).less_one(), a, a,
                [](double x, double) { return ::expm1(x); });
}

LSQCORE_INLINE Pack tanh(Pack a) {
  const Pack rise = Exponential(choose_at_most(20.0, abs(a), 20.0, abs(a)) * -2.0).less_one();
  return choose_at_most(0.0, a, -rise, rise) / (rise + 2.0);
}

// With a = (k - shift) pi + r for a whole k, sin(a + shift pi) = (-1)^k sin(r), where |r| <= pi
// / 2. Eigen 3.4 has no sine for registers of doubles. The first two parts of pi have 30 bits, so
// that their products with k are exact.
template <bool Cosine>
LSQCORE_INLINE Pack sine(Pack a) {
  constexpr double kShift = Cosine ? 0.5 : 0.0;
  const Pack k = nearest_whole(multiply_add(a, 0x1.45f306dc9c883p-2, kShift)), turns = k - kShift;
  Pack r = multiply_add(turns, -0x1.921fb54p+1, a);
  r = multiply_add(turns, -0x1.10b46118p-29, r);
  r = multiply_add(turns, -0x1.313198a2e037p-60, r);
  r = r * multiply_add(abs(multiply_add(nearest_whole(k * 0.5), -2.0, k)), -2.0, 1.0);
  const Pack square = -(r * r);
  return within(abs(a), 0x1p22, multiply_add(r * square, taylor<3, 2, 10>(square), r), a, a,
                [](double x, double) { return Cosine ? ::cos(x) : ::sin(x); });
}

// Eigen takes subnormal numbers for the least normal one.
LSQCORE_INLINE Pack logarithm(Pack a) {
  return within(where_less(0.0, a, -a), -0x1p-1022, normal_log(a), a, a,
                [](double x, double) { return ::log(x); });
}

// The error is that of rounding the exponent b once or twice.
LSQCORE_INLINE Pack power(Pack a, Pack b, Pack log_a) {
  const Pack product = b * log_a;
  return within(abs(product), 0x1p1000, exp(product), a, b,
                [](double x, double y) { return ::pow(x, y); });
}

}  // namespace lsqcore::LSQCORE_ISA
