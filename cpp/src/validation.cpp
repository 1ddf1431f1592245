#include "lsqcore/validation.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace lsqcore {
namespace {

constexpr Index kMostSize = Index{1} << 30;  // So that products of two sizes cannot overflow.

void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(std::string("the model's ") + what + " do not agree");
}

template <class... Vectors>
bool have_size(Index size, const Vectors&... vectors) {
  return ((static_cast<Index>(vectors.size()) == size) && ...);
}

bool is_size(Index size, Index least = 0) { return size >= least && size < kMostSize; }

bool are_within(const std::vector<int>& values, Index least, Index end) {
  return std::all_of(values.begin(), values.end(), [=](int v) { return v >= least && v < end; });
}

// Coefficients are converted through the lower powers of each term, so those must be there too.
void require_polynomial(const Basis& basis) {
  const Index d = basis.variables;
  require(d > 0 && basis.has_constant && have_size(basis.terms() * d, basis.powers) &&
              basis.terms() <= kMaxTerms && have_size(d, basis.degrees) &&
              are_within(basis.degrees, 0, kMaxDegree + 1),
          "powers and variables");
  require(have_size(std::accumulate(basis.degrees.begin(), basis.degrees.end(), Index{0}),
                    basis.centres, basis.scales, basis.carries),
          "degrees and recurrences");
  std::vector<int> highest(d);
  std::set<std::vector<int>> seen;
  for (auto first = basis.powers.begin(); first != basis.powers.end(); first += d) {
    std::vector<int> term(first, first + d);
    for (Index v = 0; v < d; ++v) {
      require(term[v] >= 0, "powers");
      highest[v] = std::max(highest[v], term[v]);
      require(term[v]-- == 0 || seen.count(term) > 0, "powers");
      ++term[v];
    }
    require(seen.insert(term).second, "powers");
  }
  require(highest == basis.degrees, "powers and degrees");
}

// What predictions need.
void require_values(const LinearModel& model) {
  const Basis& basis = model.basis;
  require(is_size(basis.variables) && is_size(model.responses), "sizes");
  if (!basis.powers.empty()) require_polynomial(basis);
  const Index terms = basis.terms(), q = model.responses;
  require(
      !basis.has_constant || (have_size(q, model.response_shifts) &&
                              (!basis.powers.empty() || have_size(basis.variables, basis.shifts))),
      "shifts and variables");
  require(have_size(terms * q, model.high, model.low) && have_size(terms + q, model.exponents) &&
              are_within(model.exponents, -10000, 10000),
          "coefficients and terms");
  const Index rank = model.rank;
  require(rank >= 0 && rank <= terms && have_size(rank * rank, model.triangle) &&
              have_size(rank, model.triangle_terms, model.triangle_exponents) &&
              are_within(model.triangle_terms, 0, terms) && are_within(model.aliased, 0, terms) &&
              are_within(model.triangle_exponents, -10000, 10000),
          "triangle and rank");
  require(model.dependency_order.empty() || (have_size(terms, model.dependency_order) &&
                                             have_size(rank * (terms - rank), model.dependencies) &&
                                             are_within(model.dependency_order, 0, terms)),
          "dependencies and rank");
}

}  // namespace

void require_valid(const LinearModel& model) {
  require_values(model);
  // The first part of a robust model has values alone.
  if (model.rank == 0 && model.coefficients.empty() && model.observations == 0) return;
  require(have_size(model.basis.terms() * model.responses, model.coefficients) &&
              have_size(model.responses, model.rss, model.residual_norms, model.explained_norms) &&
              (model.rank == model.basis.terms() || !model.dependency_order.empty()),
          "statistics and responses");
}

void require_valid(const RobustModel& model) {
  require(!model.parts.empty() && is_size(model.responses), "parts");
  const Index q = model.responses;
  for (const LinearModel& part : model.parts) {
    require_valid(part);
    require(part.responses == (&part == &model.parts.front() ? q : 1) &&
                part.basis.terms() == model.basis().terms() &&
                part.basis.variables == model.basis().variables,
            "parts");
  }
  const Index terms = model.basis().terms();
  require(have_size(terms * q, model.coefficients) &&
              have_size(terms * static_cast<Index>(model.coefficients.size()), model.roots) &&
              have_size(q, model.scales, model.observations, model.ranks, model.iterations,
                        model.converged, model.part_of) &&
              are_within(model.part_of, -1, static_cast<Index>(model.parts.size())),
          "statistics and responses");
}

void require_valid(const Mapping& mapping) {
  const LinearModel& polynomial = mapping.polynomial;
  require_values(polynomial);
  require(polynomial.basis.variables == 2 && polynomial.responses == 2 &&
              !polynomial.basis.powers.empty() && !mapping.anchors.empty() &&
              mapping.anchors.size() % 2 == 0,
          "points and polynomial");
}

void require_valid(const Subspace& subspace) {
  const Index p = subspace.variables(), k = subspace.axes();
  require(is_size(p, 1) && k >= 1 && k <= p && have_size(p, subspace.scale, subspace.deviations) &&
              have_size(k * p, subspace.components) &&
              (subspace.ridges.empty() || have_size(k, subspace.ridges)),
          "axes and variables");
}

void require_valid(const LatentModel& model) {
  const Index p = model.variables(), q = model.responses(), k = model.components();
  require(is_size(p, 1) && is_size(q, 1) && is_size(k) &&
              have_size(p, model.x_scale, model.x_norms) &&
              have_size(q, model.y_scale, model.y_norms) &&
              have_size(p * k, model.weights, model.rotations, model.x_loadings) &&
              have_size(q * k, model.y_loadings, model.residual_norms),
          "components and variables");
}

void require_valid(const Accumulator& accumulator) {
  const bool is_empty = accumulator.samples == 0;
  require(is_size(accumulator.variables, is_empty ? 0 : 1) && is_size(accumulator.responses) &&
              accumulator.samples >= 0 &&
              have_size(is_empty ? 0 : accumulator.width() - 1, accumulator.shifts) &&
              have_size(accumulator.height() * accumulator.width(), accumulator.rows),
          "rows and variables");
}

}  // namespace lsqcore
