#include "src/robust_values.h"

#include <atomic>

#include "runtime/pool.h"
#include "src/conversion.h"
#include "src/model_checks.h"
#include "src/model_rows.h"
#include "src/model_values.h"

namespace lsqcore {
namespace {

using Column = Eigen::Map<Eigen::ArrayXd>;

bool shares_a_basis(const RobustModel& model) {
  return std::find(model.part_of.begin(), model.part_of.end(), 0) != model.part_of.end();
}

// Calls visit(j) for every response, on one thread unless there are many.
template <class Visit>
void for_each_response(const RobustModel& model, Visit visit) {
  const Index q = model.responses, pieces = std::clamp<Index>(q / 64, 1, 256);
  parallel_for(pieces, [&](Index piece) {
    for (Index j = piece_start(piece, pieces, q); j < piece_start(piece + 1, pieces, q); ++j)
      visit(j);
  });
}

// Adds |L' a|^2 for the responses from `first` on, which have this basis.
bool add_variances(const RobustModel& model, const Basis& basis, const Points& x, Index first,
                   Index count, double* out) {
  const ModelRows rows(basis, x);
  const Index terms = basis.terms();
  const std::vector<int> exponents(terms, 0);
  std::atomic<bool> finite{true};
  RowPass(rows, terms, exponents.data(), false, 1,
          2 * static_cast<double>((terms + 8) * terms * count))
      .run([&](const BlockVisit& block) {
        if (!is_finite(block.a)) finite.store(false);
        for (Index e = first * terms; e < (first + count) * terms; ++e) {
          kernels().combine(block.a, nullptr, &model.roots[e * terms], nullptr,
                            {block.spare(0), nullptr}, block.lookahead);
          Column(out + e / terms * rows.rows() + block.row, block.count) +=
              Column(block.spare(0), block.count).square();
          if (e % 4096 == 4095) checkpoint();
        }
      });
  return finite.load();
}

}  // namespace

bool evaluate(const RobustModel& model, const Points& x, const GridView* y,
              const RowOutputs& outputs) {
  const Index n = x.front().rows();
  std::atomic<bool> finite{!shares_a_basis(model) || evaluate(model.parts.front(), x, y, outputs)};
  for_each_response(model, [&](Index j) {
    const auto at = [&](double* values) { return values != nullptr ? values + j * n : nullptr; };
    if (model.part_of[j] < 0) {
      for (double* values : {at(outputs.fitted), at(outputs.residuals)})
        std::fill_n(values, values != nullptr ? n : 0, NAN);
    } else if (model.part_of[j] > 0) {
      const GridView one = y != nullptr ? column_of(*y, j) : GridView{};
      if (!evaluate(model.parts[model.part_of[j]], x, y != nullptr ? &one : nullptr,
                    {at(outputs.fitted), at(outputs.residuals)}))
        finite.store(false);
    }
  });
  return finite.load();
}

void predict(const RobustModel& model, const Points& x, double* out, Missing missing) {
  at_points(model.basis(), x, missing, [&] { return evaluate(model, x, nullptr, {out, nullptr}); });
}

void leverage(const RobustModel& model, const Points& x, double* out, Missing missing) {
  at_points(model.basis(), x, missing, [&] {
    const Index n = x.front().rows();
    std::fill_n(out, n * model.responses, 0.0);
    std::atomic<bool> finite{!shares_a_basis(model) ||
                             add_variances(model, model.basis(), x, 0, model.responses, out)};
    for_each_response(model, [&](Index j) {
      if (model.part_of[j] == 0) return;
      Column variance(out + j * n, n);
      variance = model.part_of[j] < 0 ? NAN : 0;
      if (model.part_of[j] < 0) return;
      const LinearModel& part = model.parts[model.part_of[j]];
      if (part.rank < part.basis.terms()) {  // Keeps only the marks of undetermined points.
        evaluate_leverage(part, x, variance.data());
        variance = (variance == HUGE_VAL).select(variance, 0);
      }
      if (!add_variances(model, part.basis, x, j, 1, out)) finite.store(false);
    });
    return finite.load();
  });
}

std::vector<double> covariance_root(const RobustModel& model) {
  const Index terms = model.basis().terms();
  const std::vector<int> exponents(terms, 0);
  const Conversion shared(model.basis(), exponents.data());
  std::vector<double> roots = model.roots;
  for_each_response(model, [&](Index j) {
    double* root = roots.data() + j * terms * terms;
    if (model.part_of[j] == 0) shared.report(root, terms);
    if (model.part_of[j] <= 0) return;
    const LinearModel& part = model.parts[model.part_of[j]];
    Conversion(part.basis, exponents.data()).report(root, terms);
    for (const int term : part.aliased) Eigen::Map<Matrix>(root, terms, terms).row(term).fill(NAN);
  });
  return roots;
}

std::vector<double> standard_errors(const RobustModel& model) {
  const Index terms = model.basis().terms();
  const std::vector<double> roots = covariance_root(model);
  std::vector<double> errors(terms * model.responses);
  for_each_response(model, [&](Index j) {
    for (Index k = 0; k < terms; ++k)
      errors[j * terms + k] =
          model.scales[j] * row_norm(&roots[j * terms * terms + k], terms, terms);
  });
  return errors;
}

}  // namespace lsqcore
