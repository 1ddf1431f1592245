// Random numbers that are the same on every platform, unlike those of the standard distributions.
#pragma once
#include <cstdint>

#include "lsqcore/views.h"

namespace lsqcore {

// SplitMix64 (Steele, Lea and Flood, 2014). Streams let each task draw without the others.
class Random {
 public:
  Random(std::uint64_t seed, Index stream)
      : state_(mix(mix(seed + kStep) + static_cast<std::uint64_t>(stream))) {}

  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(mix(state_ += kStep) >> 11)) * 0x1p-53;
  }
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  std::uint64_t state_;
};

}  // namespace lsqcore
