// The public entry points: argument checks and error messages.
#include "lsqcore/lstsq.h"

#include <stdexcept>

#include "src/bad_values.h"
#include "src/stack.h"
#include "src/weights.h"

namespace lsqcore {
namespace {

void require_consistent(const LstsqStack& stack) {
  const Index rows = stack.a.first.rows * problem_count(stack);
  require_view("A", {stack.a.first, stack.shape, stack.a.strides}, rows);
  require_view("b", {stack.b.first, stack.shape, stack.b.strides}, rows);
  if (stack.weights && rows > 0) require_weights_view(stack.weights->first, stack.a.first.rows);
  if (stack.weights)
    require_view("weights", {stack.weights->first, stack.shape, stack.weights->strides}, rows);
  if (stack.rcond && !(*stack.rcond >= 0 && *stack.rcond < 1)) {
    throw std::invalid_argument("rcond must be at least 0 and below 1, got " +
                                to_text(*stack.rcond) +
                                "; leave it out to drop only rounding noise");
  }
}

[[noreturn]] void report_bad_value(const LstsqStack& stack) {
  for (Index number = 0; number < problem_count(stack); ++number) {
    const Problem problem = problem_at(stack, number);
    const char* way_out = "drop that row or give it a weight of 0";
    const ValueRule rule{problem.weights, describe_place(stack, number), way_out, way_out};
    require_valid_weights(problem.weights, rule.place);
    require_finite("A", problem.a, rule);
    require_finite("b", problem.b, rule);
  }
  throw std::range_error(
      "the rows of A differ in size by more than float64 can hold; rescale them");
}

}  // namespace

void lstsq(const LstsqStack& stack, const LstsqOutput& output) {
  require_consistent(stack);
  try {
    solve_stack(stack, output);
  } catch (const BadValue&) {
    report_bad_value(stack);
  }
}

LstsqResult lstsq(const MatrixView& a, const MatrixView& b, const LstsqOptions& options) {
  LstsqStack stack{{}, {a, {}}, {b, {}}, std::nullopt, options.rcond};
  if (options.weights) stack.weights = StackView{*options.weights, {}};
  require_consistent(stack);
  if (b.cols > 0 && a.cols > PTRDIFF_MAX / 8 / b.cols) throw std::bad_alloc();
  LstsqResult result;
  result.x.resize(a.cols * b.cols);
  result.rss.resize(b.cols);
  lstsq(stack, {result.x.data(), result.rss.data(), &result.rank, &result.cond});
  return result;
}

}  // namespace lsqcore
