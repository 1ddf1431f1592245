// A difference's step is chosen by its effect on the values, rather than by the size of the
// parameter. That serves a parameter near zero as well as one that is a date in seconds. With the
// rounding of the values a share e of their spread, a forward difference is best at an effect of
// e^(1/2) spreads, and a central one at e^(1/3).
#include "src/function_reader.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr int kMostProbes = 6;
constexpr double kSlack = 30;        // How far a probe's effect may be from the best one.
constexpr double kMostOffset = 1e3;  // In spreads. Beyond it, forward differences are too coarse.

}  // namespace

FunctionReader::FunctionReader(const CurveFunction& function, const Box& box, const Indices& free)
    : function_(function),
      box_(box),
      free_(free),
      at_(function.parameters),
      values_(function.rows),
      steps_(function.parameters) {}

bool FunctionReader::assume_noise(double noise) {
  if (function_.slopes) return false;
  has_slopes_ &= noise == noise_;
  noise_ = noise;
  return true;
}

void FunctionReader::move_to(const double* parameters, bool with_slopes, const double* roots) {
  if (!has_values_ || !std::equal(at_.begin(), at_.end(), parameters)) {
    checkpoint();
    std::copy_n(parameters, at_.size(), at_.data());
    function_.values(parameters, values_.data());
    has_values_ = true, has_slopes_ = false;
  }
  if (!with_slopes || has_slopes_) return;
  slopes_.resize(function_.rows, function_.parameters);
  const bool all_count =
      roots == nullptr || Eigen::Map<const Vector>(roots, function_.rows).minCoeff() > 0;
  roots_ = all_count ? nullptr : roots;
  slope_error = 512 * function_.precision;
  function_.slopes ? function_.slopes(parameters, slopes_.data()) : take_differences();
  has_slopes_ = true;
}

// Over the finite entries of the rows that count.
Extremes FunctionReader::extremes_of(const double* values) const {
  const Index rows = function_.rows, whole = roots_ != nullptr ? 0 : rows - rows % padded(1);
  Extremes found = whole > 0 ? kernels().extremes(values, whole) : Extremes{0, 0, false};
  const Index first = found.finite ? whole : 0;
  if (!found.finite) found = {HUGE_VAL, -HUGE_VAL, false};
  for (Index i = first; i < rows; ++i) {
    if (std::isfinite(values[i]) && (roots_ == nullptr || roots_[i] > 0))
      found = {std::min(found.least, values[i]), std::max(found.most, values[i]), true};
  }
  return found;
}

// Writes a forward difference quotient and its step, and returns the largest change of a value: NaN
// if some value ceased to be finite.
double FunctionReader::probe(Index j, double step) {
  const double from = at_[j];
  auto column = slopes_.col(j);
  at_[j] = box_.clamp(j, from + step);
  function_.values(at_.data(), column.data());
  steps_[j] = std::exchange(at_[j], from) - from;
  column -= values_;
  bool is_lost = false;
  for (Index i = std::isfinite(column.sum()) ? column.size() : 0; i < column.size(); ++i) {
    is_lost |= std::isfinite(values_[i]) && !std::isfinite(column[i]) &&
               (roots_ == nullptr || roots_[i] > 0);
  }
  const Extremes change = extremes_of(column.data());
  if (steps_[j] != 0) column /= steps_[j];
  return is_lost ? NAN : std::max(change.most, -change.least);
}

// Probes from steps_[j] on until the effect is about `wanted`, and returns the last effect.
double FunctionReader::fit_step(Index j, double wanted) {
  const double reach = 1 / std::sqrt(function_.precision);
  const double least = 4 * function_.precision * std::abs(at_[j]);
  const double above = box_.upper[j] - at_[j], below = at_[j] - box_.lower[j];
  double step = std::max(least, std::abs(steps_[j])), last_good = 0;
  for (int probes = 1;; ++probes) {
    const double direction = step <= above || above >= below ? 1 : -1;
    double effect = probe(j, direction * step);
    if (std::isnan(effect)) effect = probe(j, -direction * step);
    if (std::isnan(effect) && last_good != 0) return probe(j, last_good);
    if (effect < wanted * kSlack && effect > wanted / kSlack) return effect;
    if (probes == kMostProbes || (wanted == 0 && effect >= 0)) return effect;
    if (effect >= 0) last_good = steps_[j];
    const double factor = effect > 0 ? wanted / effect : effect == 0 ? reach : 1e-4;
    const double next = std::max(least, step * std::min(factor, reach));
    // A parameter that has no effect at its own size may have none at all.
    if (next == step || (effect == 0 && probes == 3)) return effect;
    step = next;
  }
}

// Cancels the curvature in the last quotient with a second one: on the other side if there is room.
void FunctionReader::centre_difference(Index j, double step) {
  spare_ = slopes_.col(j);
  const bool has_room = box_.clamp(j, at_[j] - step) == at_[j] - step;
  const bool is_usable =
      probe(j, has_room ? -step : step / 2) >= 0 && steps_[j] != 0 && steps_[j] != step;
  const double share = steps_[j] / (steps_[j] - step);
  slopes_.col(j) = is_usable ? (share * spare_ + (1 - share) * slopes_.col(j)).eval() : spare_;
}

// Values round as the largest term within the model does. A parameter times its slope shows such a
// term, as in sin(w t) at a late t.
void FunctionReader::take_differences() {
  const Extremes range = extremes_of(values_.data());
  const double size = range.finite ? std::max(range.most, -range.least) : 0;
  const double precision = std::max(function_.precision, noise_), root = std::sqrt(precision);
  const double spread =
      range.most > range.least ? std::max(range.most - range.least, root * size) : size;
  double largest_term = size;
  Vector effects(at_.size());
  for (const Index j : free_) {
    steps_[j] = root * (at_[j] == 0 ? 1 : std::abs(at_[j]));
    effects[j] = fit_step(j, root * std::sqrt(size) * std::sqrt(spread));
    if (effects[j] > 0)
      largest_term = std::max(largest_term, effects[j] * std::abs(at_[j] / steps_[j]));
  }
  slope_error = 32 * root;
  if (size == 0 || (noise_ == 0 && largest_term <= kMostOffset * spread)) return;
  const double share = std::cbrt(std::min(precision * largest_term / spread, 1e-3));
  for (const Index j : free_) {
    if (!(effects[j] > 0)) continue;
    // A weak parameter could reach that effect only far beyond where its slope holds.
    const double wide = std::abs(steps_[j]) * (share * spread / effects[j]);
    steps_[j] = std::min(wide, std::max(std::abs(steps_[j]), share * std::abs(at_[j])) * kSlack);
    if (probe(j, box_.clamp(j, at_[j] + steps_[j]) > at_[j] ? steps_[j] : -steps_[j]) >= 0) {
      centre_difference(j, steps_[j]);
    } else {
      steps_[j] *= 1e-3;
      fit_step(j, effects[j]);
    }
  }
  slope_error = noise_ > 0 ? share * share : 4 * share * share;
}

void FunctionReader::fill(Index row, const Block& out) {
  for (Index k = 0; k < out.cols; ++k) {
    const double* from = k + 1 < out.cols ? slopes_.col(free_[k]).data() : values_.data();
    std::copy_n(from + row, out.rows, out.data + k * out.stride);
  }
}

}  // namespace lsqcore
