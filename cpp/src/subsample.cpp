#include "src/subsample.h"

#include "src/random.h"
#include "src/strips.h"

namespace lsqcore {
namespace {

using Column = Eigen::Map<Eigen::ArrayXd>;

constexpr double kRowsPerLevel = 24;
constexpr Index kLeverageProbes = 16;

// Replaces weights by leverages. For random g of unit variance, (a' inv(R) g)^2 has the mean
// |inv(R') a|^2, so a few products estimate it.
void estimate_leverage(LinearIrls& whole, const Response& response, Random& random,
                       double* weights) {
  const Design& design = whole.design();
  Vector probe;
  whole.factor().solve(weights, response.y.values, probe);
  Matrix probes(design.cols(), kLeverageProbes);
  for (Index j = 0; j < kLeverageProbes; ++j) {
    for (double& entry : probe)
      entry = (random.uniform() - 0.5) * std::sqrt(12.0 / kLeverageProbes);
    whole.factor().solve(probe);
    probes.col(j) = probe;
  }
  design.visit([&](const Design::Part& part) {
    Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(part.a.rows);
    for (Index j = 0; j < kLeverageProbes; ++j) {
      kernels().combine(part.a, nullptr, &probes(0, j), nullptr, {part.spare, nullptr},
                        part.lookahead);
      squares += Column(part.spare, part.a.rows).square();
    }
    Column leverage(weights + part.row, part.a.rows);
    leverage = (leverage > 0).select(leverage * squares, 0);
  });
}

}  // namespace

void damp_extreme_rows(const Design& design, const Response& response, double* damping) {
  design.visit([&](const Design::Part& part) {
    Column distance(damping + part.row, part.a.rows);
    distance = 1;
    for (Index k = 0; k < part.a.cols; ++k) {
      if (design.sizes()[k] == 0) continue;  // An indicator is never extreme.
      distance = distance.max(Column(part.a.data + k * part.a.stride, part.a.rows).abs() *
                              (1 / design.sizes()[k]));
    }
    distance += 0 * Eigen::Map<const Eigen::ArrayXd>(response.y.values + part.row, part.a.rows);
  });
  const Sample distances{damping, design.rows(), response.y.count};
  weigh(Loss::kHuber, distances, median_size(distances, 2), damping);
  Column weights(damping, design.rows());
  weights = weights.square().square().square();
}

Indices choose_subsample(LinearIrls& whole, const Response& response, Index size,
                         std::uint64_t seed, double* scratch) {
  Random random(seed, -1);
  const bool by_leverage = whole.design().has_ties();
  if (by_leverage) {
    damp_extreme_rows(whole.design(), response, scratch);
    estimate_leverage(whole, response, random, scratch);
  }
  // Each row adds its chance to a total, and one row is taken at random from each unit of that.
  const double chance = static_cast<double>(size) / static_cast<double>(response.y.count);
  Indices rows;
  double total = 0, unit = 0, next = random.uniform();
  for (Index i = 0; i < response.y.rows; ++i) {
    if (std::isnan(response.y.values[i])) continue;
    total += by_leverage ? std::min(2.0, chance + kRowsPerLevel * scratch[i]) : chance;
    if (total > next) rows.push_back(i);
    while (total > next) next = ++unit + random.uniform();
  }
  return rows;
}

}  // namespace lsqcore
