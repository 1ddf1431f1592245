// Reverse mode: the adjoint of a step is the derivative of the result by that step, so all slopes
// together cost a small multiple of the value. Products along the chain let zero win over infinity
// and NaN. That gives the right limits for x^b at x = 0, for a saturated logistic, and for the
// branch that a selection leaves out.
#include "src/derivatives.h"

#include <cmath>
#include <optional>

namespace lsqcore {
namespace {

using Op = Operation;

Term chain(Term a, Term b) { return apply(Op::kChain, a, b); }
Term choose(Term condition, Term yes, Term no) { return apply(Op::kSelect, condition, yes, no); }

// Of value = operation(a).
Term slope_of(Op operation, Term a, Term value) {
  constexpr double kErfSlope = 1.1283791670955126;  // 2 / sqrt(pi)
  switch (operation) {
    case Op::kAbs:
      return choose(apply(Op::kLess, a, 0), -1, 1);
    case Op::kSqrt:
      return 0.5 / value;
    case Op::kCbrt:
      return (1.0 / 3) / (value * value);
    case Op::kExp:
      return value;
    case Op::kExpm1:
      return exp(a);
    case Op::kLog:
      return 1 / a;
    case Op::kLog1p:
      return 1 / (1 + a);
    case Op::kSin:
      return cos(a);
    case Op::kCos:
      return -sin(a);
    case Op::kTan:
      return 1 + value * value;
    case Op::kAsin:
    case Op::kAcos:
      return (operation == Op::kAsin ? 1 : -1) / sqrt((1 - a) * (1 + a));
    case Op::kAtan:
      return 1 / (1 + a * a);
    case Op::kSinh:
      return apply(Op::kCosh, a);
    case Op::kCosh:
      return apply(Op::kSinh, a);
    case Op::kTanh:
      return (1 - value) * (1 + value);
    case Op::kAsinh:
      return 1 / sqrt(1 + a * a);
    default:
      return (operation == Op::kErf ? kErfSlope : -kErfSlope) * exp(-(a * a));
  }
}

class Adjoints {
 public:
  explicit Adjoints(Formula& formula)
      : formula_(formula),
        varies_(dependence(formula, std::vector<char>(formula.parameters(), 1))),
        adjoints_(varies_.size()),
        one_(formula.constant(1)) {
    adjoints_[formula.result()] = one_;
    for (int i = formula.result(); i >= 0; --i) {
      if (adjoints_[i] && varies_[i]) pass_back(i, *adjoints_[i]);
    }
  }

  int of(Term term) const {
    const bool is_used = term.index < static_cast<int>(adjoints_.size()) && adjoints_[term.index];
    return (is_used ? *adjoints_[term.index] : formula_.constant(0)).index;
  }

 private:
  // `share` is called only if the operand varies, so that no needless step is recorded.
  template <class Share>
  void add(Term operand, Share share) {
    if (!varies_[operand.index]) return;
    std::optional<Term>& sum = adjoints_[operand.index];
    const Term term = share();
    sum = sum ? *sum + term : term;
  }

  void pass_back(int index, Term adjoint) {
    const Formula::Step step = formula_.steps()[index];
    const Term value(&formula_, index), a(&formula_, step.operands[0]),
        b(&formula_, step.operands[1]), c(&formula_, step.operands[2]);
    const auto times = [&](Term x) { return adjoint.index == one_.index ? x : chain(adjoint, x); };
    switch (step.operation) {
      case Op::kParameter:
      case Op::kFloor:
      case Op::kLess:
      case Op::kAtMost:
        return;
      case Op::kNegate:
        return add(a, [&] { return -adjoint; });
      case Op::kAdd:
        add(a, [&] { return adjoint; });
        return add(b, [&] { return adjoint; });
      case Op::kSubtract:
        add(a, [&] { return adjoint; });
        return add(b, [&] { return -adjoint; });
      case Op::kMultiply:
      case Op::kChain:
        add(a, [&] { return times(b); });
        return add(b, [&] { return times(a); });
      case Op::kDivide:
        add(a, [&] { return times(1 / b); });
        return add(b, [&] { return chain(times(-1 * (1 / b)), value); });
      case Op::kAtan2:
        add(a, [&] { return times(b / (a * a + b * b)); });
        return add(b, [&] { return times(-a / (a * a + b * b)); });
      case Op::kPower:
        add(a, [&] { return times(chain(b, pow(a, b - 1))); });
        return add(b, [&] { return times(chain(value, c)); });
      case Op::kSelect:
        add(b, [&] { return choose(a, adjoint, 0); });
        return add(c, [&] { return choose(a, 0, adjoint); });
      default:
        return add(a, [&] { return times(slope_of(step.operation, a, value)); });
    }
  }

  Formula& formula_;
  const std::vector<char> varies_;
  std::vector<std::optional<Term>> adjoints_;
  const Term one_;
};

}  // namespace

std::vector<char> dependence(const Formula& formula, const std::vector<char>& marked) {
  std::vector<char> depends;
  depends.reserve(formula.steps().size());
  for (const Formula::Step& step : formula.steps()) {
    bool any = step.operation == Op::kParameter && marked[static_cast<int>(step.value)];
    for (const int operand : step.operands) any |= operand >= 0 && depends[operand];
    depends.push_back(any);
  }
  return depends;
}

std::vector<int> differentiate(Formula& formula) {
  const Adjoints adjoints(formula);
  std::vector<int> slopes(formula.parameters());
  for (int j = 0; j < formula.parameters(); ++j) slopes[j] = adjoints.of(formula.parameter(j));
  return slopes;
}

}  // namespace lsqcore
