// How a robust fit weighs a residual r, with u = |r| / cutoff.
#pragma once

namespace lsqcore {

enum class Loss {
  kBiweight,  // (1 - u^2)^2 below 1, and 0 from there on.
  kHuber,     // min(1, 1 / u)
  kCauchy,    // 1 / (1 + u^2)
};

}  // namespace lsqcore
