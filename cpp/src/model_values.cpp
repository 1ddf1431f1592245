#include "src/model_values.h"

#include <atomic>
#include <map>

#include "src/model_rows.h"

namespace lsqcore {
namespace {

using Column = Eigen::Map<Eigen::ArrayXd>;

// A polynomial in several variables, regrouped as polynomials in the last variable times terms in
// the others. `basis` lists those terms, then the last variable's own, and so is far shorter than
// the model's.
struct Nesting {
  Basis basis;
  std::vector<int> lengths;
  std::vector<double> coefficients;
  std::vector<int> exponents;

  explicit Nesting(const LinearModel& model) : basis(model.basis) {
    const Index terms = basis.terms(), last = basis.variables - 1;
    std::map<std::vector<int>, Indices> groups;  // Within each, the last power rises from 0.
    for (Index t = 0; t < terms; ++t) {
      const int* powers = &basis.powers[t * basis.variables];
      groups[{powers, powers + last}].push_back(t);
    }
    basis.powers.clear();
    for (const auto& [powers, members] : groups) {
      basis.powers.insert(basis.powers.end(), powers.begin(), powers.end());
      basis.powers.push_back(0);
      lengths.push_back(static_cast<int>(members.size()));
    }
    for (int power = 0; power <= basis.degrees[last]; ++power) {
      basis.powers.insert(basis.powers.end(), last, 0);
      basis.powers.push_back(power);
    }
    for (Index j = 0; j < model.responses; ++j) {
      for (const auto& group : groups) {
        for (const Index t : group.second)
          coefficients.push_back(
              times_power_of_two(model.high[j * terms + t], -model.exponents[t]));
      }
    }
    exponents.assign(basis.terms(), 0);
    exponents.insert(exponents.end(), model.exponents.begin() + terms, model.exponents.end());
  }

  void combine(const Block& a, Index first_coefficient, double* out) const {
    const auto count = static_cast<Index>(lengths.size());
    kernels().combine_nested({a.data, a.rows, count, a.stride},
                             {a.data + count * a.stride, a.rows, a.cols - count, a.stride},
                             lengths.data(), coefficients.data() + first_coefficient, out);
  }
};

// Marks the rows that break a dependency of the fitted rows, so that the data say nothing about
// them.
void mark_undetermined(const LinearModel& model, const BlockVisit& block, double* out) {
  const Index rank = model.rank, rows = block.count;
  const auto term = [&](Index k) {
    return Column(block.a.data + model.dependency_order[k] * block.a.stride, rows);
  };
  Column misfit(block.spare(0), rows), size(block.spare(1), rows);
  for (Index j = rank; j < block.a.cols; ++j) {
    misfit = term(j);
    size = misfit.abs();
    double rounding = 0;  // Of the caller's data, before it was shifted.
    const auto add_rounding = [&](Index k, double multiple) {
      const int number = model.dependency_order[k];
      if (!model.basis.has_constant || number == 0) return;
      rounding +=
          std::abs(multiple * std::ldexp(model.basis.shifts[number - 1], -model.exponents[number]));
    };
    add_rounding(j, 1);
    for (Index k = 0; k < rank; ++k) {
      const double multiple = model.dependencies[(j - rank) * rank + k];
      if (multiple == 0) continue;
      misfit -= multiple * term(k);
      size += (multiple * term(k)).abs();
      add_rounding(k, multiple);
    }
    for (Index i = 0; i < rows; ++i) {
      if (std::abs(misfit[i]) > 1e-7 * size[i] + 1e-13 * rounding) out[i] = HUGE_VAL;
    }
  }
}

}  // namespace

bool evaluate(const LinearModel& model, const Points& x, const GridView* y,
              const RowOutputs& outputs) {
  std::optional<Nesting> nesting;
  if (model.basis.degrees.size() > 1 && !model.cancels) nesting.emplace(model);
  const Basis& basis = nesting ? nesting->basis : model.basis;
  const ModelRows rows(basis, x, y, model.response_shifts.data());
  const Index terms = model.basis.terms(), cols = basis.terms(), n = rows.rows();
  const double work =
      static_cast<double>((terms + 8) * (model.responses + 2)) * (model.cancels ? 30 : 4);
  // One matrix product fits this many responses. It sums in the order that `combine` does.
  const Index batch = nesting || model.cancels ? 1 : std::min<Index>(model.responses, 12);
  std::atomic<bool> finite{true};
  RowPass(rows, cols, (nesting ? nesting->exponents : model.exponents).data(), model.cancels,
          3 + batch, work)
      .run([&](const BlockVisit& block) {
        const Words seen{block.spare(1), block.a_low != nullptr ? block.spare(2) : nullptr};
        const auto column = [&](double* data) { return Column(data, block.count); };
        for (Index j = 0; j < model.responses; ++j) {
          const Words fit{block.spare(3 + j % batch), model.cancels ? block.spare(0) : nullptr};
          if (nesting) {
            nesting->combine(block.a, j * terms, fit.high);
          } else if (batch > 1) {
            const Block fits{fit.high, block.a.rows, std::min(batch, model.responses - j),
                             block.a.stride};
            if (j % batch == 0)
              kernels().product(block.a, model.high.data() + j * terms, terms, false, fits);
          } else {
            kernels().combine(block.a, block.a_low, model.high.data() + j * terms,
                              model.low.data() + j * terms, fit, block.lookahead);
          }
          const int exponent = model.exponents[terms + j];
          if (outputs.residuals != nullptr) {
            block.read(cols + j, seen);
            Column residuals = column(outputs.residuals + j * n + block.row);
            residuals = column(seen.high) - column(fit.high);
            if (fit.low != nullptr) residuals -= column(fit.low);
            if (seen.low != nullptr) residuals += column(seen.low);
            scale_by_power_of_two(residuals.data(), block.count, exponent);
          }
          if (outputs.fitted == nullptr) continue;
          scale_by_power_of_two(fit.high, block.count, exponent);
          if (y == nullptr && !kernels().extremes(fit.high, block.a.rows).finite)
            finite.store(false);
          column(outputs.fitted + j * n + block.row) =
              column(fit.high) + (model.basis.has_constant ? model.response_shifts[j] : 0.0);
        }
      });
  return finite.load();
}

void orthonormalise(const LinearModel& model, const BlockVisit& block) {
  constexpr Index kPanel = 6;
  const Index rank = model.rank, rows = block.a.rows;
  const auto found = [&](Index first, Index count) {
    return Block{block.spare(first), rows, count, block.a.stride};
  };
  for (Index k = 0; k < rank; ++k) {
    const Index first = k / kPanel * kPanel;
    const int term = model.triangle_terms[k];
    const double* r = model.triangle.data() + k * rank;
    if (k == first)
      kernels().product(found(0, k), r, rank, false, found(k, std::min(kPanel, rank - k)));
    kernels().add_combination(found(first, k - first), r + first, block.spare(k));
    double* a = block.a.data + term * block.a.stride;
    if (const int change = model.exponents[term] - model.triangle_exponents[k]; change != 0) {
      a = std::copy_n(a, rows, block.spare(rank)) - rows;
      scale_by_power_of_two(a, rows, change);
    }
    Column q(block.spare(k), rows);
    q = (Column(a, rows) - q) * (1 / r[k]);
  }
}

bool evaluate_leverage(const LinearModel& model, const Points& x, double* out) {
  const ModelRows rows(model.basis, x);
  const Index terms = model.basis.terms();
  const double work = 2 * static_cast<double>((terms + 8) * (model.rank + 8));
  std::atomic<bool> finite{true};
  RowPass(rows, terms, model.exponents.data(), false, model.rank + 2, work)
      .run([&](const BlockVisit& block) {
        Column leverage(out + block.row, block.count);
        leverage = 0;
        if (!is_finite(block.a)) {  // A gap counts even in a term that the triangle leaves out.
          finite.store(false);
          for (Index k = 0; k < terms; ++k)
            leverage += 0 * Column(block.a.data + k * block.a.stride, block.count);
        }
        orthonormalise(model, block);
        for (Index k = 0; k < model.rank; ++k)
          leverage += Column(block.spare(k), block.count).square();
        if (model.rank < terms) mark_undetermined(model, block, leverage.data());
      });
  return finite.load();
}

}  // namespace lsqcore
