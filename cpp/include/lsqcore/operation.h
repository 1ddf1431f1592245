// The steps that a Formula is made of.
#pragma once

namespace lsqcore {

enum class Operation {
  // Without operands.
  kParameter,
  kConstant,
  kColumn,

  // Of one operand, as in <cmath>.
  kNegate,
  kAbs,
  kSqrt,
  kCbrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kErf,
  kErfc,
  kFloor,

  // Of two.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kChain,  // A product that is zero if either factor is, even beside infinity or NaN.
  kLess,   // Comparisons give 1 or 0.
  kAtMost,
  kAtan2,
  kPower,

  kSelect,  // The second operand where the first is not zero, and elsewhere the third.
};

}  // namespace lsqcore
