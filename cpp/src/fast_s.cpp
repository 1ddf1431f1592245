// After Salibian-Barrera and Yohai (2006). The scale has many local minima, so starts compete:
// exact fits to random rows, of which the best take a few reweighting steps, of which the best
// converge.
//
// With many columns, few random subsets are free of outliers. So one more start is deterministic: a
// fit close to least absolute deviations, in which rows with extreme terms have little say.
#include "src/fast_s.h"

#include "runtime/pool.h"
#include "src/elemental.h"
#include "src/subsample.h"

namespace lsqcore {
namespace {

constexpr Index kDrawsPerHeat = 50;
constexpr Index kKeptPerHeat = 5;
constexpr int kStepsInHeat = 4;
constexpr Index kFinalists = 8;
constexpr int kMostSteps = 500;

struct Candidate {
  Vector x;
  double scale = HUGE_VAL;

  bool operator<(const Candidate& other) const { return scale < other.scale; }
};

IrlsPlan s_plan(Index rank, int steps, double tolerance) {
  return {Loss::kBiweight, kBreakdownTuning, ScaleRule::kMScale, steps, tolerance, rank};
}

// A subset is clean with a chance of 2^-rank at worst. A draw costs rank^3, and past some hundred
// columns is seldom worth it.
Index heat_count(Index rank) {
  const auto p = static_cast<double>(rank);
  return static_cast<Index>(
      std::min({std::max(2.0, std::exp2(p) / 3), 10.0, 3e6 / (p * p * p + 1)}));
}

// One thread's part in a search.
class Searcher {
 public:
  Searcher(const Design& design, const Response& response, const ElementalFits& fits)
      : response_(response), fits_(fits), model_(design), irls_(design.rows()) {}

  void improve(Candidate& candidate, int steps, double guess) {
    model_.start(response_, candidate.x);
    const IrlsOutcome outcome = irls_.run(model_, s_plan(fits_.rank(), steps, 1e-3), guess);
    candidate = {model_.coefficients(), outcome.scale};
  }

  // The draws are first ranked by one order statistic, which one pass usually rules out.
  void run_heat(Random random, Candidate* best) {
    const Index rank = breakdown_rank(response_.y.count, fits_.rank());
    Candidate* worst = best;
    for (Index draw = 0; draw < kDrawsPerHeat; ++draw) {
      fits_.draw(random, free_, x_);
      model_.start(response_, x_);
      const Split at = split(model_.residuals(), worst->scale);
      if (at.below <= rank) continue;
      worst->x = x_;
      worst->scale =
          ranked_size(model_.residuals(), rank, draw < kKeptPerHeat ? 0 : 0.9 * at.under);
      worst = std::max_element(best, best + kKeptPerHeat);
    }
    for (Candidate* candidate = best; candidate < best + kKeptPerHeat; ++candidate) {
      if (candidate->scale < HUGE_VAL)
        improve(*candidate, kStepsInHeat, candidate->scale / kGaussianMedian);
    }
  }

  void start_from_the_middle(Candidate& candidate) {
    const Design& design = model_.design();
    const Buffer damping(design.rows());
    damp_extreme_rows(design, response_, damping.data());
    IrlsPlan plan{Loss::kHuber, 0.2, ScaleRule::kMedian, 30, 0.05};
    plan.damping = damping.data();
    model_.start(response_, Vector::Zero(design.cols()));
    const double scale = irls_.run(model_, plan, 0).scale;
    candidate.x = model_.coefficients();
    improve(candidate, kStepsInHeat, scale);
  }

 private:
  const Response& response_;
  const ElementalFits& fits_;
  LinearIrls model_;
  Irls irls_;
  Panel free_;
  Vector x_;
};

struct Finalists {
  std::vector<Candidate> candidates;  // The best first.
  Index rank;
};

Finalists search(const Design& design, const Response& response, std::uint64_t seed) {
  const ElementalFits fits(design, response);
  const Index heats = heat_count(fits.rank());
  std::vector<Candidate> all(1 + heats * kKeptPerHeat);
  parallel(1 + heats, [&](Tasks& tasks) {
    Searcher searcher(design, response, fits);
    while (const auto task = tasks.next()) {
      *task == 0 ? searcher.start_from_the_middle(all[0])
                 : searcher.run_heat(Random(seed, *task), &all[1 + (*task - 1) * kKeptPerHeat]);
    }
  });
  std::stable_sort(all.begin() + 1, all.end());
  all.resize(std::min<std::size_t>(all.size(), 1 + kFinalists));
  while (all.size() > 1 && all.back().scale == HUGE_VAL) all.pop_back();
  parallel(static_cast<Index>(all.size()), [&](Tasks& tasks) {
    Searcher searcher(design, response, fits);
    while (const auto task = tasks.next()) searcher.improve(all[*task], 50, all[*task].scale);
  });
  std::stable_sort(all.begin(), all.end());
  return {std::move(all), fits.rank()};
}

// A subsample of 2,000 holds its share of outliers to about 1%. Near the breakdown point that could
// still tip the ranking, so all the rows judge the distinct finalists.
Finalists search_subsample(LinearIrls& model, const Response& response, const Indices& rows,
                           std::uint64_t seed) {
  const Design design(model.design(), rows);
  const auto count = static_cast<Index>(rows.size());
  const Buffer y(design.rows());
  for (Index i = 0; i < design.rows(); ++i)
    y.data()[i] = i < count ? response.y.values[rows[i]] : NAN;
  Finalists finalists = search(
      design, {{y.data(), design.rows(), count}, response.shift, response.size, response.is_paired},
      seed);

  std::vector<Candidate>& all = finalists.candidates;
  const auto alike = [](const Candidate& a, const Candidate& b) {
    return b.scale <= 1.0001 * a.scale;
  };
  all.erase(std::unique(all.begin(), all.end(), alike), all.end());
  for (std::size_t k = 0; k < all.size() && all.size() > 1; ++k) {
    model.start(response, all[k].x);
    all[k].scale = m_scale(model.residuals(), finalists.rank, model.rounding(), all[k].scale);
  }
  std::stable_sort(all.begin(), all.end());
  return finalists;
}

}  // namespace

IrlsOutcome fast_s(LinearIrls& model, Irls& irls, const Response& response, std::uint64_t seed,
                   double tolerance) {
  const Design& design = model.design();
  const Index size = std::max<Index>(2000, 20 * design.cols());
  const bool takes_all = response.y.count <= 2 * size;
  const bool is_compact = design.is_resident() && design.rows() <= 2 * response.y.count + 64;
  const Finalists finalists =
      takes_all && is_compact
          ? search(design, response, seed)
          : search_subsample(
                model, response,
                choose_subsample(model, response, takes_all ? 2 * response.y.count : size, seed,
                                 irls.weights()),
                seed);
  const Candidate& best = finalists.candidates.front();
  model.start(response, best.x);
  return irls.run(model, s_plan(finalists.rank, kMostSteps, tolerance), best.scale);
}

}  // namespace lsqcore
