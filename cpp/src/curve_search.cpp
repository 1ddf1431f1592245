// Each start is the best of a batch of random draws, which cost one pass each: the linear
// parameters are solved for and need no guess. After the first round, half of the starts redraw
// only a few neighbouring parameters of a leader. That finds one peak or frequency after another,
// where guessing all at once would be hopeless. A start's draws depend on its number alone.
#include "src/curve_search.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr int kRound = 16, kMostRounds = 64, kStepsPerStart = 50;
constexpr std::size_t kLeaders = 4, kFinalists = 3;
constexpr int kConvincingHits = 6;
constexpr Index kMostSimplified = 12;  // Pairs of more nonlinear parameters are not tried.

// The curve on the rows of the search.
struct Target {
  Buffer y, roots;
  Buffer guarded_roots;  // They discount the most extreme y, which may be wild.
  Index count = 0;
  double size = 1;

  Target(const double* all_y, const double* all_roots, const Indices& picked, Index rows)
      : y(padded(rows)), roots(padded(rows)), guarded_roots(padded(rows)) {
    std::vector<double> values;
    for (Index i = 0; i < padded(rows); ++i) {
      const Index from = picked.empty() || i >= rows ? i : picked[i];
      y.data()[i] = i < rows ? all_y[from] : 0;
      roots.data()[i] = i < rows ? all_roots[from] : 0;
      if (roots.data()[i] > 0) values.push_back(y.data()[i]);
    }
    count = static_cast<Index>(values.size());
    if (count == 0) return;
    std::sort(values.begin(), values.end());
    const double centre = values[count / 2], spread = values[count * 3 / 4] - values[count / 4];
    for (Index i = 0; i < padded(rows); ++i) {
      const double u = spread > 0 ? std::abs(y.data()[i] - centre) / (3 * spread) : 0;
      guarded_roots.data()[i] = u > 1 ? roots.data()[i] / (u * u) : roots.data()[i];
    }
    const double large = std::max(std::abs(values[count / 20]), std::abs(values[count * 19 / 20]));
    if (std::isnormal(large)) size = large;
  }
};

}  // namespace

class CurveSearch::Explorer {
 public:
  Explorer(const CurveSearch& search, const Target& target)
      : search_(search),
        guide_(search.guide_),
        target_(target),
        fitter_(*search.source_, search.box_, search.options_),
        linear_(*search.linear_source_, search.box_) {
    fitter_.load(target.y.data(), target.roots.data(), target.count);
  }

  CurveFitter& fitter() { return fitter_; }

  Candidate explore(Index number, const Candidate* leader) {
    Random random(search_.options_.seed, number);
    CurveData data = fitter_.data();
    const bool is_guarded = search_.options_.loss && random.uniform() < 0.5;
    if (is_guarded) data.roots = target_.guarded_roots.data();
    const Vector start = best_draw(data, leader, random);
    if (!is_guarded) return descend(start);
    Vector moved = start;
    fitter_.descent().restart();
    fitter_.descent().run(data, moved, {kStepsPerStart / 2, 1});
    return fitter_.resist(moved);
  }

  Candidate descend(const Vector& start) {
    Candidate found = fitter_.least_squares(start, kStepsPerStart);
    return search_.options_.loss ? fitter_.resist(found.parameters) : found;
  }

  // Tries equivalent values of one or two parameters at a time.
  void simplify(Vector& parameters) {
    const Buffer values(padded(search_.source_->rows));
    std::fill_n(values.data(), padded(search_.source_->rows), 0.0);
    CurveData own = fitter_.data();
    linear_.pass().residual_norm(own, parameters.data(), values.data());
    own.y = values.data();
    const double same = 1e3 * search_.source_->slope_precision * own.size *
                        std::sqrt(static_cast<double>(own.count));
    const auto improves = [&](Vector other) {
      if (linear_.solve_linear(own, other) == HUGE_VAL ||
          guide_.awkwardness(other) >= guide_.awkwardness(parameters) - 1e-6 ||
          linear_.pass().residual_norm(own, other.data()) > same)
        return false;
      return parameters = other, true;
    };
    const auto any_change = [&](const Vector& from, Index j, const auto& then) {
      for (const double value : guide_.equivalents(j, from[j])) {
        Vector other = from;
        other[j] = value;
        if (then(other)) return true;
      }
      return false;
    };
    const Indices& moved = guide_.nonlinear();
    const Index count = static_cast<Index>(moved.size());
    for (Index sweep = 0, changes = 1; changes > 0 && sweep < 4; ++sweep) {
      changes = 0;
      for (Index a = 0; a < count; ++a) {
        changes += any_change(Vector(parameters), moved[a], [&](const Vector& other) {
          bool found = improves(other);
          for (Index b = a + 1; !found && b < count && count <= kMostSimplified; ++b)
            found = any_change(other, moved[b], improves);
          return found;
        });
      }
    }
  }

 private:
  Vector best_draw(const CurveData& data, const Candidate* leader, Random& random) {
    const Indices& drawn = guide_.nonlinear();
    const auto count = static_cast<Index>(drawn.size());
    // Sometimes few, since the best draws may all lead to the same wrong minimum.
    const Index most = guide_.may_oscillate() ? std::max<Index>(24, target_.count / 8) : 16;
    const Index draws = count == 0 ? 1 : random.uniform() < 0.25 ? 3 : most;
    const Index width = leader != nullptr ? std::min(1 + random.below(3), count) : count;
    const Index first = random.below(count - width + 1);
    Vector best, at;
    double least = HUGE_VAL;
    for (Index draw = 0; draw < draws || (least == HUGE_VAL && draw < 4 * most); ++draw) {
      at = leader != nullptr ? leader->parameters : search_.box_.lower;
      for (Index k = first; k < first + width; ++k)
        at[drawn[k]] = guide_.draw(drawn[k], target_.size, random);
      for (const Index j : guide_.linear()) at[j] = search_.box_.clamp(j, 0);
      const double norm = linear_.solve_linear(data, at);
      if (norm < least || draw == 0) least = norm, best = at;
    }
    return best;
  }

  const CurveSearch& search_;
  const StartGuide& guide_;
  const Target& target_;
  CurveFitter fitter_;
  Descent linear_;
};

CurveSearch::CurveSearch(const CurveModel& model, const Box& box, const Indices& free,
                         const CurveOptions& options, const Indices& rows,
                         const Indices& typical_rows)
    : box_(box),
      options_(options),
      rows_(rows),
      source_(make_source(model, box, free, rows)),
      guide_(model, box, free, options, typical_rows, source_->rows),
      linear_source_(make_source(model, box, guide_.linear(), rows)) {}

std::vector<Vector> CurveSearch::find(const double* y, const double* roots,
                                      const Vector* start) const {
  const Target target(y, roots, rows_, source_->rows);
  Explorer judge(*this, target);
  const auto count = static_cast<double>(target.count);
  // Rough fits to one minimum differ by about this much. Robust ones stop earlier.
  const double floor =
      options_.loss ? 0 : 1e3 * source_->precision * judge.fitter().data().size * std::sqrt(count);
  const auto ties = [&](const Candidate& a, const Candidate& b) {
    return std::abs(a.loss - b.loss) <= (options_.loss ? 0.02 : 1e-3 / count) * a.loss + floor;
  };

  const auto hard = static_cast<int>(guide_.nonlinear().size());
  const Index total =
      options_.starts.value_or(hard == 0 && !options_.loss ? 1 : kRound * kMostRounds);
  const int patience = (guide_.may_oscillate() ? 4 : 2) + hard;
  std::vector<Candidate> leaders;
  int hits = 0, quiet_rounds = 0;
  for (Index done = 0; done < total; done += kRound) {
    std::vector<Candidate> found(std::min<Index>(kRound, total - done));
    const auto follows = [&](Index k) { return !leaders.empty() && hard > 1 && k % 2 == 1; };
    const auto size = static_cast<Index>(found.size());
    parallel(size, source_->is_native ? size : 1, [&](Tasks& tasks) {
      Explorer explorer(*this, target);
      while (const auto k = tasks.next()) {
        const Candidate* leader =
            follows(*k) ? &leaders[*k % 4 == 1 ? 0 : *k / 4 % leaders.size()] : nullptr;
        found[*k] = start != nullptr && done + *k == 0 ? explorer.descend(*start)
                                                       : explorer.explore(done + *k, leader);
        found[*k].origin = follows(*k) ? Candidate::kFollower : Candidate::kFresh;
      }
    });
    for (std::size_t k = 0; k < leaders.size(); ++k) {
      leaders[k].origin = k == 0 ? Candidate::kFormerBest : Candidate::kFollower;
      found.push_back(std::move(leaders[k]));
    }
    judge.fitter().rank(found);

    leaders.clear();
    bool is_progress = true;
    int new_hits = 0;
    for (const Candidate& one : found) {
      if (!one.has_answer()) break;
      const bool is_best = ties(found.front(), one);
      new_hits += is_best && one.origin == Candidate::kFresh;
      if (is_best && one.origin == Candidate::kFormerBest) is_progress = false;
      if (leaders.empty() || !ties(leaders.back(), one)) {
        if (leaders.size() == kLeaders) break;
        leaders.push_back(one);
      } else if (guide_.awkwardness(one.parameters) <
                 guide_.awkwardness(leaders.back().parameters)) {
        const double loss = leaders.back().loss;
        (leaders.back() = one).loss = loss;
      }
    }
    hits = new_hits + (is_progress ? 0 : hits);
    quiet_rounds = is_progress && !leaders.empty() ? 0 : quiet_rounds + 1;
    const bool is_convinced =
        hits >= kConvincingHits && !guide_.may_oscillate() && quiet_rounds >= std::min(hard - 1, 2);
    if (!options_.starts && (is_convinced || quiet_rounds >= patience)) break;
  }

  std::vector<Vector> finalists;
  for (Candidate& leader : leaders) {
    if (finalists.size() == kFinalists || leader.loss > 1.5 * leaders.front().loss) break;
    judge.simplify(leader.parameters);
    finalists.push_back(leader.parameters);
  }
  return finalists;
}

}  // namespace lsqcore
