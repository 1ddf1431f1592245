// A nonlinear model as a record of its arithmetic, which lsqcore differentiates and evaluates.
//
//   Formula formula(rows, 2);
//   formula.set_result(formula.parameter(0) * exp(-formula.parameter(1) * formula.column(t)));
#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "lsqcore/operation.h"
#include "lsqcore/views.h"

namespace lsqcore {

constexpr int kMostCurveParameters = 1000;
constexpr int kMostFormulaSteps = 10000;

class Formula;
struct Term;

// Formula::apply, in the formula of the operands.
Term apply(Operation operation, const Term& a, const Term& b, const Term& c);

// A value for each row. It refers to its formula, which must stay where it is. A number converts to
// a term, and joins the formula of the other operand.
struct Term {
  Term(double value = 0) : number(value) {}
  Term(Formula* owner, int step) : formula(owner), index(step) {}

  Formula* formula = nullptr;
  int index = -1;
  double number = 0;

  friend Term apply(Operation operation, Term a) { return apply(operation, a, {}, {}); }
  friend Term apply(Operation operation, Term a, Term b) { return apply(operation, a, b, {}); }
  friend Term operator+(Term a, Term b) { return apply(Operation::kAdd, a, b); }
  friend Term operator-(Term a, Term b) { return apply(Operation::kSubtract, a, b); }
  friend Term operator*(Term a, Term b) { return apply(Operation::kMultiply, a, b); }
  friend Term operator/(Term a, Term b) { return apply(Operation::kDivide, a, b); }
  friend Term operator-(Term a) { return apply(Operation::kNegate, a); }
  friend Term pow(Term a, Term b) { return apply(Operation::kPower, a, b); }
  friend Term sqrt(Term a) { return apply(Operation::kSqrt, a); }
  friend Term exp(Term a) { return apply(Operation::kExp, a); }
  friend Term log(Term a) { return apply(Operation::kLog, a); }
  friend Term sin(Term a) { return apply(Operation::kSin, a); }
  friend Term cos(Term a) { return apply(Operation::kCos, a); }
};

class Formula {
 public:
  struct Step {
    Operation operation;
    std::array<int, 3> operands;  // Earlier steps, or -1.
    double value;                 // A constant, or the number of a parameter or column.
  };

  Formula(Index rows, int parameters);

  Term parameter(int number);
  Term constant(double value);
  // One number for each row. The data must outlive the formula.
  Term column(const MatrixView& values);
  // Equal steps are recorded once. Operands beyond those that the operation takes are ignored.
  Term apply(Operation operation, Term a, Term b = {}, Term c = {});
  void set_result(Term term) { result_ = adopt(term); }

  Index rows() const { return rows_; }
  int parameters() const { return parameters_; }
  int result() const { return result_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<MatrixView>& columns() const { return columns_; }

 private:
  int adopt(Term term);
  Term record(const Step& step);
  Term power(Term base, Term exponent);

  Index rows_;
  int parameters_, result_ = -1;
  std::vector<Step> steps_;
  std::vector<MatrixView> columns_;
  std::map<std::array<std::int64_t, 3>, int> known_;
};

}  // namespace lsqcore
