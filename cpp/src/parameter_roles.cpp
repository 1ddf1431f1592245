#include "src/parameter_roles.h"

#include "lsqcore/lstsq.h"
#include "src/derivatives.h"

namespace lsqcore {
namespace {

using Op = Operation;

// The logarithm of each step's size is a linear form in those of the parameters. Its last entry is
// the constant.
class Dimensions {
 public:
  Dimensions(const Formula& formula, const Indices& rows)
      : steps_(formula.steps()),
        count_(formula.parameters()),
        forms_(Matrix::Zero(count_ + 1, static_cast<Index>(steps_.size()))),
        by_row_(steps_.size()),
        roles_(count_) {
    for (const MatrixView& column : formula.columns()) {
      std::vector<double>& sample = samples_.emplace_back();
      for (const Index row : rows) {
        double value;
        kernels().load(part(column, row, 1, 0, 1), &value, 1);
        if (std::isfinite(value)) sample.push_back(value);
      }
    }
    for (int i = 0; i <= formula.result(); ++i) visit(i);
    solve(forms_.col(formula.result()));
  }

  std::vector<Role> roles() && { return std::move(roles_); }

 private:
  bool is(int index, Op operation) const { return steps_[index].operation == operation; }
  Role& role_of(int index) { return roles_[static_cast<int>(steps_[index].value)]; }
  bool is_sizeless(int index) const {
    return is(index, Op::kConstant) && !std::isnormal(steps_[index].value);
  }

  // Returns the form of their sum. Data decide it where they can.
  Vector equate(int a, int b) {
    if (is_sizeless(a) || is_sizeless(b)) return forms_.col(is_sizeless(a) ? b : a);
    equations_.push_back(forms_.col(a) - forms_.col(b));
    return forms_.col(by_row_[a] || !by_row_[b] ? a : b);
  }

  void note_place(int parameter, int column, bool is_added) {
    if (!is(parameter, Op::kParameter) || !is(column, Op::kColumn)) return;
    role_of(parameter).places = samples_[static_cast<int>(steps_[column].value)];
    role_of(parameter).is_added = is_added;
  }

  void note_angle(int angle) {
    std::vector<int> terms{angle};
    for (std::size_t k = 0; k < terms.size() && k < 64; ++k) {
      const int i = terms[k];
      if (is(i, Op::kAdd) || is(i, Op::kSubtract)) {
        terms.insert(terms.end(), {steps_[i].operands[0], steps_[i].operands[1]});
      } else if (is(i, Op::kParameter)) {
        role_of(i).is_phase = true;
      } else if (by_row_[i]) {
        for (Index j = 0; j < count_; ++j) {
          if (forms_(j, i) != 0) roles_[j].frequency_power = forms_(j, i);
        }
      }
    }
  }

  void visit(int i) {
    const auto& [operation, operands, value] = steps_[i];
    const auto [a, b, c] = operands;
    for (const int operand : operands) by_row_[i] |= operand >= 0 && by_row_[operand];
    auto form = forms_.col(i);
    const auto set_size = [&](double size) {
      form[count_] = std::isnormal(size) ? std::log(size) : 0;
    };
    switch (operation) {
      case Op::kParameter:
        form[static_cast<int>(value)] = 1;
        return;
      case Op::kConstant:
        return set_size(std::abs(value));
      case Op::kColumn: {
        by_row_[i] = true;
        const std::vector<double>& sample = samples_[static_cast<int>(value)];
        if (sample.empty()) return;
        const auto [least, most] = std::minmax_element(sample.begin(), sample.end());
        return set_size(*most > *least ? *most - *least : std::abs(*most));
      }
      case Op::kNegate:
      case Op::kAbs:
      case Op::kFloor:
        form = forms_.col(a);
        return;
      case Op::kSqrt:
      case Op::kCbrt:
        form = forms_.col(a) / (operation == Op::kSqrt ? 2 : 3);
        return;
      case Op::kMultiply:
      case Op::kChain:
        form = forms_.col(a) + forms_.col(b);
        return;
      case Op::kDivide:
        form = forms_.col(a) - forms_.col(b);
        return;
      case Op::kPower:
        form = forms_.col(a) * (is(b, Op::kConstant) && !is_sizeless(b) ? steps_[b].value : 1);
        if (!is(b, Op::kConstant)) equations_.push_back(forms_.col(b));
        return;
      case Op::kAdd:
      case Op::kSubtract:
        form = equate(a, b);
        [[fallthrough]];
      case Op::kLess:
      case Op::kAtMost:
      case Op::kAtan2:
        if (operation > Op::kSubtract) equate(a, b);
        note_place(a, b, operation == Op::kAdd);
        return note_place(b, a, operation == Op::kAdd);
      case Op::kSelect:
        form = equate(b, c);
        return;
      case Op::kLog:
        return;
      case Op::kSin:
      case Op::kCos:
        note_angle(a);
        [[fallthrough]];
      default:
        equations_.push_back(forms_.col(a));
    }
  }

  // What the equations leave open gets the least logarithms, and so sizes near 1.
  void solve(const Vector& result) {
    equations_.push_back(result);
    const auto rows = static_cast<Index>(equations_.size());
    Matrix a(rows, count_), b = Matrix::Zero(rows, 2);
    for (Index i = 0; i < rows; ++i)
      a.row(i) = equations_[i].head(count_), b(i, 0) = -equations_[i][count_];
    b(rows - 1, 1) = 1;
    if (!a.allFinite() || !b.allFinite()) return;
    const LstsqResult solution = lstsq(view_of(a), view_of(b));
    for (Index j = 0; j < count_; ++j)
      roles_[j].log_size = solution.x[2 * j], roles_[j].y_power = solution.x[2 * j + 1];
  }

  const std::vector<Formula::Step>& steps_;
  const Index count_;
  Matrix forms_;
  std::vector<char> by_row_;
  std::vector<std::vector<double>> samples_;
  std::vector<Vector> equations_;
  std::vector<Role> roles_;
};

// Entry (j, k) says whether the slope by parameter j changes with parameter k.
using Couplings = Eigen::Matrix<char, Eigen::Dynamic, Eigen::Dynamic>;

Couplings couplings_of(Formula formula, const Indices& free) {
  const int count = formula.parameters();
  const std::vector<int> slopes = differentiate(formula);
  Couplings coupled = Couplings::Zero(count, count);
  for (const Index k : free) {
    std::vector<char> marked(count);
    marked[k] = 1;
    const std::vector<char> depends = dependence(formula, marked);
    for (const Index j : free) coupled(j, k) = depends[slopes[j]];
    // What only moves a step or a threshold has a constant slope, and is not linear.
    for (std::size_t i = 0; i < depends.size(); ++i) {
      const Op operation = formula.steps()[i].operation;
      if (operation == Op::kLess || operation == Op::kAtMost || operation == Op::kFloor)
        coupled(k, k) |= depends[i];
    }
  }
  return coupled;
}

// By second differences over wide steps. A parameter with no effect there counts as nonlinear.
Couplings couplings_of(const CurveFunction& function, const Box& box, const Indices& free,
                       const Vector& typical) {
  const auto values_at = [&](Index j, Index k) {
    Vector at = typical, values(function.rows);
    for (const Index moved : {j, k}) {
      if (moved < 0) continue;
      const double above = box.upper[moved] - typical[moved],
                   below = typical[moved] - box.lower[moved];
      const double step = 0.37 * (typical[moved] == 0 ? 1 : std::abs(typical[moved]));
      at[moved] += above >= below ? std::min(step, above / 2.1) : -std::min(step, below / 2.1);
    }
    function.values(at.data(), values.data());
    return Vector(values.array().isFinite().select(values, 0));
  };
  const Vector base = values_at(-1, -1);
  const double rounding = 1e3 * function.precision * base.stableNorm();
  Couplings coupled = Couplings::Ones(function.parameters, function.parameters);
  std::vector<std::pair<Index, Vector>> linear;
  for (const Index j : free) {
    const Vector effect = values_at(j, -1) - base;
    const auto bends = [&](Index k, const Vector& other) {
      const double bend = (values_at(j, k) - base - effect - other).stableNorm();
      return !(bend + rounding < std::sqrt(function.precision) * effect.stableNorm());
    };
    if ((coupled(j, j) = bends(j, effect))) continue;
    for (const auto& [k, other] : linear) coupled(j, k) = coupled(k, j) = bends(k, other);
    linear.emplace_back(j, effect);
  }
  return coupled;
}

}  // namespace

std::vector<Role> infer_roles(const Formula& formula, const Indices& rows) {
  return Dimensions(formula, rows).roles();
}

// Those with the fewest couplings go first: in a (b u + c v), that takes b and c rather than a.
Indices linear_parameters(const CurveModel& model, const Box& box, const Indices& free,
                          const Vector& typical) {
  const Couplings coupled = model.formula != nullptr
                                ? couplings_of(*model.formula, free)
                                : couplings_of(*model.function, box, free, typical);
  Indices eligible, chosen, degrees(model.parameters());
  std::copy_if(free.begin(), free.end(), std::back_inserter(eligible),
               [&](Index j) { return !coupled(j, j); });
  for (const Index j : eligible) {
    for (const Index k : eligible) degrees[j] += coupled(j, k);
  }
  std::stable_sort(eligible.begin(), eligible.end(),
                   [&](Index j, Index k) { return degrees[j] < degrees[k]; });
  for (const Index j : eligible) {
    if (std::none_of(chosen.begin(), chosen.end(), [&](Index k) { return coupled(j, k); }))
      chosen.push_back(j);
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace lsqcore
