#include "lsqcore/formula.h"

#include <cstring>

#include "src/bad_values.h"

namespace lsqcore {
namespace {

constexpr double kMostMultiplied = 16;  // Whole powers up to this one become products.

int operand_count(Operation operation) {
  if (operation <= Operation::kColumn || operation > Operation::kSelect)
    throw std::invalid_argument("a formula can only apply an operation that takes operands");
  return operation < Operation::kAdd ? 1 : operation < Operation::kSelect ? 2 : 3;
}

}  // namespace

Formula::Formula(Index rows, int parameters) : rows_(rows), parameters_(parameters) {
  steps_.reserve(64);
}

Term Formula::parameter(int number) {
  if (number < 0 || number >= parameters_) {
    throw std::invalid_argument("the formula has " + std::to_string(parameters_) +
                                " parameters, so none has the number " + std::to_string(number));
  }
  return record({Operation::kParameter, {-1, -1, -1}, static_cast<double>(number)});
}

Term Formula::constant(double value) { return record({Operation::kConstant, {-1, -1, -1}, value}); }

Term Formula::column(const MatrixView& values) {
  require_view("a column of a formula", values, rows_);
  if (values.cols != 1) throw std::invalid_argument("a column of a formula must be one column");
  columns_.push_back(values);
  return record({Operation::kColumn, {-1, -1, -1}, static_cast<double>(columns_.size() - 1)});
}

int Formula::adopt(Term term) {
  if (term.formula == nullptr) return constant(term.number).index;
  if (term.formula != this || term.index < 0 || term.index >= static_cast<int>(steps_.size()))
    throw std::invalid_argument("the terms of one operation must belong to one formula");
  return term.index;
}

Term Formula::record(const Step& step) {
  const auto pair = [](int high, int low) { return high * (std::int64_t{1} << 32) + low; };
  std::array<std::int64_t, 3> key = {pair(static_cast<int>(step.operation), step.operands[0]),
                                     pair(step.operands[1], step.operands[2]), 0};
  std::memcpy(&key[2], &step.value, sizeof(double));
  const auto [entry, is_new] = known_.try_emplace(key, static_cast<int>(steps_.size()));
  if (is_new) steps_.push_back(step);
  return {this, entry->second};
}

// A general power keeps the logarithm of its base as a third operand, which its slope shares.
Term Formula::power(Term base, Term exponent) {
  const Step step = steps_[exponent.index];
  const double n = step.operation == Operation::kConstant ? step.value : NAN;
  if (!(std::abs(n) <= kMostMultiplied) || (n != std::round(n) && std::abs(n) != 0.5))
    return record({Operation::kPower, {base.index, exponent.index, log(base).index}, 0});
  if (n < 0) return 1 / pow(base, -n);
  if (n <= 1) return n == 1 ? base : n == 0 ? constant(1) : sqrt(base);
  const Term half = pow(base, std::floor(n / 2));
  return std::fmod(n, 2) == 0 ? half * half : half * half * base;
}

Term Formula::apply(Operation operation, Term a, Term b, Term c) {
  const int count = operand_count(operation);
  const Step step{operation, {adopt(a), count > 1 ? adopt(b) : -1, count > 2 ? adopt(c) : -1}, 0};
  if (operation != Operation::kPower) return record(step);
  return power({this, step.operands[0]}, {this, step.operands[1]});
}

Term apply(Operation operation, const Term& a, const Term& b, const Term& c) {
  for (const Term* term : {&a, &b, &c}) {
    if (term->formula != nullptr) return term->formula->apply(operation, a, b, c);
  }
  throw std::invalid_argument("an operation needs an operand that belongs to a formula");
}

}  // namespace lsqcore
