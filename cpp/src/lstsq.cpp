// The public entry points: argument checks and error messages.
#include "lsqcore/lstsq.h"

#include <stdexcept>

#include "src/bad_values.h"
#include "src/stack.h"
#include "src/weights.h"

namespace lsqcore {
namespace {

void require_view(const char* name, const StackView& view, const LstsqStack& stack) {
  const MatrixView& first = view.first;
  const char* fault = nullptr;
  if (first.rows < 0 || first.cols < 0) fault = " has a negative size";
  if (first.data == nullptr && first.rows > 0 && first.cols > 0 && problem_count(stack) > 0)
    fault = " has no data";
  if (first.scalar > Scalar::kLongDouble) fault = " has an unknown scalar type";
  if (view.strides.size() != stack.shape.size())
    fault = " needs one stride for each axis of the stack";
  if (fault != nullptr) throw std::invalid_argument(name + std::string(fault));
  if (first.rows != stack.a.first.rows) {
    throw std::invalid_argument(name + std::string(" must have as many rows as A, which has ") +
                                std::to_string(stack.a.first.rows) + ", got " +
                                std::to_string(first.rows));
  }
}

void require_consistent(const LstsqStack& stack) {
  for (const Index length : stack.shape) {
    if (length < 0) throw std::invalid_argument("the shape of the stack has a negative length");
  }
  require_view("A", stack.a, stack);
  require_view("b", stack.b, stack);
  if (stack.weights) {
    require_view("weights", *stack.weights, stack);
    if (stack.weights->first.cols != 1) {
      throw std::invalid_argument("weights must have one column, got " +
                                  std::to_string(stack.weights->first.cols));
    }
  }
  if (stack.rcond && !(*stack.rcond >= 0 && *stack.rcond < 1)) {
    throw std::invalid_argument("rcond must be at least 0 and below 1, got " +
                                to_text(*stack.rcond) +
                                "; leave it out to drop only rounding noise");
  }
}

[[noreturn]] void report_bad_value(const LstsqStack& stack) {
  for (Index number = 0; number < problem_count(stack); ++number) {
    const Problem problem = problem_at(stack, number);
    const std::string place = describe_place(stack, number);
    require_valid_weights(problem.weights, place);
    require_finite("A", problem.a, problem.weights, place);
    require_finite("b", problem.b, problem.weights, place);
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
