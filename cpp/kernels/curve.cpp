// Runs the instructions of a recorded model on one block of rows, and weighs what they give.
#include "kernels/elementary.h"

namespace lsqcore::LSQCORE_ISA {
namespace {

LSQCORE_INLINE Pack where_nonzero(Pack a, Pack value) {
  return choose_at_most(abs(a), 0.0, 0.0, value);
}

void run(const Instruction& instruction, const Slot* slots, Index rows) {
  const Slot a = slots[instruction.a], b = slots[instruction.b], c = slots[instruction.c];
  double* out = slots[instruction.out].data;
  const auto each = [=](auto function) {
    for (Index i = 0; i < rows; i += kLanes) {
      const auto at = [i](Slot slot) { return Pack::load(slot.data + (i & slot.mask)); };
      function(at(a), at(b), at(c)).store(out + i);
    }
  };
  const auto library = [=](double (*function)(double)) {
    for (Index i = 0; i < rows; ++i) out[i] = function(a.data[i]);
  };
  switch (instruction.operation) {
    case Operation::kParameter:
    case Operation::kConstant:
    case Operation::kColumn:
      return each([](Pack x, Pack, Pack) { return x; });
    case Operation::kNegate:
      return each([](Pack x, Pack, Pack) { return x * -1.0; });
    case Operation::kAbs:
      return each([](Pack x, Pack, Pack) { return abs(x); });
    case Operation::kSqrt:
      return each([](Pack x, Pack, Pack) { return sqrt(x); });
    case Operation::kExp:
      return each([](Pack x, Pack, Pack) { return exp(x); });
    case Operation::kLog:
      return each([](Pack x, Pack, Pack) { return logarithm(x); });
    case Operation::kSin:
      return each([](Pack x, Pack, Pack) { return sine<false>(x); });
    case Operation::kCos:
      return each([](Pack x, Pack, Pack) { return sine<true>(x); });
    case Operation::kAdd:
      return each([](Pack x, Pack y, Pack) { return x + y; });
    case Operation::kSubtract:
      return each([](Pack x, Pack y, Pack) { return x - y; });
    case Operation::kMultiply:
      return each([](Pack x, Pack y, Pack) { return x * y; });
    case Operation::kDivide:
      return each([](Pack x, Pack y, Pack) { return x / y; });
    case Operation::kChain:
      return each([](Pack x, Pack y, Pack) { return where_nonzero(x, where_nonzero(y, x * y)); });
    case Operation::kLess:
      return each([](Pack x, Pack y, Pack) { return where_less(x, y, 1.0); });
    case Operation::kAtMost:
      return each([](Pack x, Pack y, Pack) { return choose_at_most(x, y, 1.0, 0.0); });
    case Operation::kPower:
      return each([](Pack x, Pack y, Pack log_x) { return power(x, y, log_x); });
    case Operation::kSelect:
      return each([](Pack x, Pack y, Pack z) { return choose_at_most(abs(x), 0.0, z, y); });
    case Operation::kAtan2:
      return each([](Pack x, Pack y, Pack) {
        return by_lane(x, y, [](double u, double v) { return ::atan2(u, v); });
      });
    case Operation::kCbrt:
      return library(::cbrt);
    case Operation::kExpm1:
      return each([](Pack x, Pack, Pack) { return expm1(x); });
    case Operation::kLog1p:
      return library(::log1p);
    case Operation::kTan:
      return library(::tan);
    case Operation::kAsin:
      return library(::asin);
    case Operation::kAcos:
      return library(::acos);
    case Operation::kAtan:
      return library(::atan);
    case Operation::kSinh:
      return library(::sinh);
    case Operation::kCosh:
      return library(::cosh);
    case Operation::kTanh:
      return each([](Pack x, Pack, Pack) { return tanh(x); });
    case Operation::kAsinh:
      return library(::asinh);
    case Operation::kErf:
      return library(::erf);
    case Operation::kErfc:
      return library(::erfc);
    case Operation::kFloor:
      return library(::floor);
  }
}

}  // namespace

void run_instructions(const Instruction* instructions, Index count, const Slot* slots, Index rows) {
  for (Index k = 0; k < count; ++k) run(instructions[k], slots, rows);
}

void weigh_curve(const CurveStep& step) {
  const Index rows = step.block.rows;
  const double *roots = step.roots, *y = step.y;
  const auto scale = [&](Index k, auto entry) {
    double* column = step.block.data + k * step.block.stride;
    const Pack unit = step.units[k];
    Pack most[2] = {0.0, 0.0};
    for (Index first = 0; first < rows; first += 2 * kLanes) {
      LSQCORE_UNROLL
      for (int u = 0; u < 2; ++u) {
        const Index i = first + u * kLanes;
        const Pack root = Pack::load(roots + i);
        const Pack value = where_less(0.0, root, root * entry(i, Pack::load(column + i)));
        most[u] = max(most[u], abs(value));
        (value * unit).store(column + i);
      }
    }
    step.largest[k] = max(step.largest[k], greatest(max(most[0], most[1])));
  };
  for (Index k = 0; k + 1 < step.block.cols; ++k) scale(k, [](Index, Pack slope) { return slope; });
  scale(step.block.cols - 1, [y](Index i, Pack value) { return Pack::load(y + i) - value; });
}

}  // namespace lsqcore::LSQCORE_ISA
