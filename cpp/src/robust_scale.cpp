#include "src/robust_scale.h"

#include <cfloat>
#include <cstring>

#include "src/strips.h"

namespace lsqcore {
namespace {

// Positive doubles are ordered as their bits are, so this halves the doubles in (low, high].
double halfway_in_bits(double low, double high) {
  std::uint64_t a, b;
  std::memcpy(&a, &low, 8);
  std::memcpy(&b, &high, 8);
  a += (b - a + 1) / 2;
  std::memcpy(&low, &a, 8);
  return low;
}

double first_guess(const Sample& sample) {
  double sum = 0;
  int found = 0;
  for (Index i = 0; i < sample.rows && found < 4; ++i) {
    const double size = std::abs(sample.values[i]);
    if (size < HUGE_VAL) sum += size, ++found;
  }
  return sum / 5;
}

// Returns the magnitudes of ranks `rank` - 1 and `rank`; the first only if `both`. It narrows a
// bracket by interpolating the counts, which takes about log log n passes on smooth data. Bisection
// takes turns later on, and bounds the worst case.
std::pair<double, double> select(const Sample& sample, Index rank, bool both, double guess) {
  double low = 0, high = HUGE_VAL, pivot = guess > 0 ? guess : first_guess(sample);
  Index before_low = 0, through_high = sample.count;
  for (int pass = 0; low < high; ++pass) {
    if (!(pivot > low && pivot <= high) || (pass > 10 && pass % 2 == 0))
      pivot = halfway_in_bits(low, high);
    const Split at = split(sample, pivot);
    if (at.below == rank) return {at.under, at.over};
    if (at.below == rank + 1 && !both) return {0, at.under};
    if (at.below > rank) {
      high = at.under, through_high = at.below;
    } else {
      low = at.over, before_low = at.below;
    }
    const auto ahead = static_cast<double>(rank - before_low) - 0.5;
    pivot = high < HUGE_VAL
                ? low + (high - low) * (ahead / static_cast<double>(through_high - before_low - 1))
                : low * (1 + std::min(1.25 * ahead / static_cast<double>(before_low + 1), 8.0));
  }
  return {low, low};
}

}  // namespace

Split split(const Sample& sample, double pivot) {
  return over_strips(
      sample.rows,
      [&](Index row, Index count) { return kernels().split(sample.values + row, count, pivot); },
      [](Split a, Split b) {
        return Split{a.below + b.below, std::max(a.under, b.under), std::min(a.over, b.over)};
      });
}

BiweightSums biweight_sums(const Sample& sample, double cutoff) {
  return over_strips(
      sample.rows,
      [&](Index row, Index count) {
        return kernels().biweight_sums(sample.values + row, count, cutoff);
      },
      [](BiweightSums a, BiweightSums b) {
        return BiweightSums{a.squares + b.squares, a.cubes + b.cubes};
      });
}

double ranked_size(const Sample& sample, Index rank, double guess) {
  return select(sample, rank, false, guess).second;
}

double median_size(const Sample& sample, double guess) {
  if (sample.count % 2 == 1) return ranked_size(sample, sample.count / 2, guess);
  const auto [lower, upper] = select(sample, sample.count / 2, true, guess);
  return lower == upper ? lower : lower + (upper - lower) / 2;
}

// With t = min(1, (r / cutoff)^2), the loss is 1 - (1 - t)^3. Newton's method runs on log(cutoff),
// inside a bracket.
double m_scale(const Sample& residuals, Index parameters, double rounding, double guess) {
  const double wanted_cubes = static_cast<double>(residuals.count + parameters) / 2;
  double low = 0, high = HUGE_VAL, cutoff = kBreakdownTuning * guess;
  bool is_lost = !(guess > 0);
  for (int step = 0; step < 200; ++step) {
    if (is_lost || cutoff <= 16 * rounding) {
      // At a cutoff this small the losses of the larger residuals alone exceed the target.
      const double least = ranked_size(residuals, breakdown_rank(residuals.count, parameters));
      if (least <= rounding) return 0;
      if (least == HUGE_VAL) return least;
      low = std::max(low, least), rounding = 0;
      cutoff = std::min(2.2 * low, low / 2 + high / 2);
    }
    const BiweightSums sums = biweight_sums(residuals, cutoff);
    const double shortfall = wanted_cubes - sums.cubes;
    if (shortfall == 0) break;
    (shortfall > 0 ? low : high) = cutoff;
    const double change = shortfall / std::max(6 * (sums.squares - sums.cubes), DBL_MIN);
    is_lost = rounding > 0 && !(std::abs(change) < 1);
    const double half = std::clamp(change, -1.0, 1.0) / 2;
    cutoff *= (1 + half) / (1 - half);
    if (std::abs(change) < 1e-4) break;  // The error is now about its square.
    if (!(cutoff > low && cutoff < high)) cutoff = low / 2 + high / 2;
  }
  return cutoff / kBreakdownTuning;
}

}  // namespace lsqcore
