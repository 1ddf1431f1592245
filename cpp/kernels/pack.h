// One SIMD register of doubles. Every kernel is written on this type, so that one source serves
// every instruction set; no other file touches Eigen's packet layer.
#pragma once
#include <Eigen/Core>
#include <type_traits>
#include <utility>

#include "kernels/table.h"

#define LSQCORE_INLINE EIGEN_ALWAYS_INLINE
#define LSQCORE_OUT_OF_LINE EIGEN_DONT_INLINE

// Loops over arrays of Pack must unroll fully for the arrays to live in registers.
#if defined(__GNUC__)
#define LSQCORE_UNROLL _Pragma("GCC unroll 16")
#else
#define LSQCORE_UNROLL
#endif

namespace lsqcore::LSQCORE_ISA {

namespace packet = Eigen::internal;
using Packet = packet::packet_traits<double>::type;

constexpr int kLanes = packet::packet_traits<double>::size;
constexpr int kStep = kPacksPerStep * kLanes;
constexpr int kRegisters = EIGEN_ARCH_ARM64 || kLanes == 8 ? 32 : 16;
#if defined(EIGEN_VECTORIZE_FMA) || EIGEN_ARCH_ARM64
constexpr bool kFusedMultiplyAdd = true;
#else
constexpr bool kFusedMultiplyAdd = false;
#endif

struct Pack {
  Packet lanes;

  Pack() = default;
  LSQCORE_INLINE Pack(double value) : lanes(packet::pset1<Packet>(value)) {}
  static LSQCORE_INLINE Pack of(Packet lanes) {
    Pack pack;
    pack.lanes = lanes;
    return pack;
  }
  static LSQCORE_INLINE Pack load(const double* from) { return of(packet::ploadu<Packet>(from)); }
  LSQCORE_INLINE void store(double* to) const { packet::pstoreu(to, lanes); }
};

LSQCORE_INLINE Pack operator+(Pack a, Pack b) { return Pack::of(packet::padd(a.lanes, b.lanes)); }
LSQCORE_INLINE Pack operator-(Pack a, Pack b) { return Pack::of(packet::psub(a.lanes, b.lanes)); }
LSQCORE_INLINE Pack operator*(Pack a, Pack b) { return Pack::of(packet::pmul(a.lanes, b.lanes)); }
LSQCORE_INLINE Pack operator/(Pack a, Pack b) { return Pack::of(packet::pdiv(a.lanes, b.lanes)); }
LSQCORE_INLINE Pack operator-(Pack a) { return Pack::of(packet::pnegate(a.lanes)); }
LSQCORE_INLINE Pack sqrt(Pack a) { return Pack::of(packet::psqrt(a.lanes)); }
LSQCORE_INLINE Pack max(Pack a, Pack b) { return Pack::of(packet::pmax(a.lanes, b.lanes)); }
LSQCORE_INLINE Pack min(Pack a, Pack b) { return Pack::of(packet::pmin(a.lanes, b.lanes)); }
LSQCORE_INLINE Pack abs(Pack a) { return Pack::of(packet::pabs(a.lanes)); }
LSQCORE_INLINE Pack normal_log(Pack a) { return Pack::of(packet::plog(a.lanes)); }
LSQCORE_INLINE double sum(Pack a) { return packet::predux(a.lanes); }
LSQCORE_INLINE double greatest(Pack a) { return packet::predux_max(a.lanes); }

// a b + c, rounded once where kFusedMultiplyAdd holds.
LSQCORE_INLINE Pack multiply_add(Pack a, Pack b, Pack c) {
  return Pack::of(packet::pmadd(a.lanes, b.lanes, c.lanes));
}

// `value` in the lanes where a < b, and zero in the others, whatever `value` holds there.
LSQCORE_INLINE Pack where_less(Pack a, Pack b, Pack value) {
  return Pack::of(packet::pand(packet::pcmp_lt(a.lanes, b.lanes), value.lanes));
}

// `yes` in the lanes where a <= b, and `no` in the others.
LSQCORE_INLINE Pack choose_at_most(Pack a, Pack b, Pack yes, Pack no) {
  return Pack::of(packet::pselect(packet::pcmp_le(a.lanes, b.lanes), yes.lanes, no.lanes));
}

// Whether a <= b in every lane. Eigen 3.4 reduces masks only as floats.
LSQCORE_INLINE bool all_at_most(Pack a, Pack b) {
  using Floats = packet::packet_traits<float>::type;
  const Packet fails = packet::pandnot(packet::ptrue(a.lanes), packet::pcmp_le(a.lanes, b.lanes));
  return !packet::predux_any((Floats)fails);
}

// The largest power of two not above a normal a > 0. The bits of infinity mask the exponent.
LSQCORE_INLINE Pack power_of_two_floor(Pack a) {
  return Pack::of(packet::pand(a.lanes, Pack(HUGE_VAL).lanes));
}

// Entry j is the entry of [a b] that Pick::at(j) names.
template <class Pick, class Vector, std::size_t... J>
LSQCORE_INLINE auto shuffle(Vector a, Vector b, std::index_sequence<J...>) {
  return __builtin_shufflevector(a, b, Pick::at(J)...);
}

template <int Width, int Half>
struct Butterfly {
  static constexpr int at(int j) {
    return ((j & Width) != 0 ? kLanes + j - Width : j) + Half * Width;
  }
};

// Swaps ever larger blocks across the diagonal. At 8 lanes that is half the shuffles of
// Eigen 3.4's.
template <int Width = 1>
LSQCORE_INLINE void transpose(Pack (&square)[kLanes]) {
  if constexpr (Width < kLanes) {
    constexpr auto lanes = std::make_index_sequence<kLanes>();
    LSQCORE_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      if ((i & Width) != 0) continue;
      const Packet a = square[i].lanes, b = square[i + Width].lanes;
      square[i].lanes = shuffle<Butterfly<Width, 0>>(a, b, lanes);
      square[i + Width].lanes = shuffle<Butterfly<Width, 1>>(a, b, lanes);
    }
    transpose<2 * Width>(square);
  }
}

// Lane u is the sum of packs[u], which is overwritten.
LSQCORE_INLINE Pack sum_each(Pack (&packs)[kLanes]) {
  transpose(packs);
  LSQCORE_UNROLL
  for (int width = kLanes / 2; width > 0; width /= 2) {
    LSQCORE_UNROLL
    for (int u = 0; u < width; ++u) packs[u] = packs[u] + packs[u + width];
  }
  return packs[0];
}

// Stops GCC from loading a value afresh for each product that uses it.
LSQCORE_INLINE void keep_in_register([[maybe_unused]] Pack& a) {
#if EIGEN_ARCH_x86_64
  asm("" : "+v"(a.lanes));
#endif
}

LSQCORE_INLINE void prefetch(const char* address) { packet::prefetch(address); }

// Most kernels are templates on `Entry`, the type of one entry of a small matrix such as R:
//   double  one problem, whose rows are spread over the lanes;
//   Pack    one problem in each lane.
// The two differ only in whether a sum over rows ends with a sum over lanes.
template <class Entry>
constexpr bool kOneProblem = std::is_same_v<Entry, double>;

template <class Entry>
LSQCORE_INLINE Entry total(Pack partial_sums) {
  if constexpr (kOneProblem<Entry>) {
    return sum(partial_sums);
  } else {
    return partial_sums;
  }
}

LSQCORE_INLINE double sqrt(double a) { return ::sqrt(a); }
LSQCORE_INLINE double abs(double a) { return ::fabs(a); }
LSQCORE_INLINE double max(double a, double b) { return a < b ? b : a; }
LSQCORE_INLINE double where_less(double a, double b, double value) { return a < b ? value : 0.0; }
LSQCORE_INLINE double multiply_add(double a, double b, double c) {
  if constexpr (kFusedMultiplyAdd) {
    return ::fma(a, b, c);
  } else {
    return a * b + c;
  }
}

constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }

// Calls body(std::integral_constant<int, min(count, Most)>), for count >= 1.
template <int Most, class Body>
LSQCORE_INLINE void with_constant(Index count, Body body) {
  if (Most == 1 || count >= Most) {
    body(std::integral_constant<int, Most>());
  } else if constexpr (Most > 1) {
    with_constant<Most - 1>(count, body);
  }
}

}  // namespace lsqcore::LSQCORE_ISA
