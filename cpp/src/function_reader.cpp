#include "src/function_reader.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr int kMostProbes = 6;
constexpr double kSlack = 30;  // How far a probe's effect may be from the best one.

// Over the finite entries, since rows that are left out may hold anything.
Extremes finite_extremes(const double* values, Index rows) {
  const Index whole = rows - rows % padded(1);
  Extremes found = whole > 0 ? kernels().extremes(values, whole) : Extremes{0, 0, false};
  const Index first = found.finite ? whole : 0;
  if (!found.finite) found = {HUGE_VAL, -HUGE_VAL, false};
  for (Index i = first; i < rows; ++i) {
    if (std::isfinite(values[i]))
      found = {std::min(found.least, values[i]), std::max(found.most, values[i]), true};
  }
  return found;
}

}  // namespace

FunctionReader::FunctionReader(const CurveFunction& function, const Box& box, const Indices& free,
                               const Indices& picked)
    : function_(function),
      box_(box),
      free_(free),
      picked_(picked),
      at_(function.parameters),
      values_(function.rows) {}

void FunctionReader::move_to(const double* parameters, bool with_slopes) {
  if (!has_values_ || !std::equal(at_.begin(), at_.end(), parameters)) {
    checkpoint();
    std::copy_n(parameters, at_.size(), at_.data());
    function_.values(parameters, values_.data());
    has_values_ = true, has_slopes_ = false;
  }
  if (!with_slopes || has_slopes_) return;
  slopes_.resize(function_.rows, function_.parameters);
  function_.slopes ? function_.slopes(parameters, slopes_.data()) : take_differences();
  has_slopes_ = true;
}

// Writes a difference quotient, and returns the largest change of a value: NaN if some value ceased
// to be finite.
double FunctionReader::probe(Index j, double step) {
  const double from = at_[j];
  auto column = slopes_.col(j);
  at_[j] = box_.clamp(j, from + step);
  function_.values(at_.data(), column.data());
  step = std::exchange(at_[j], from) - from;
  column -= values_;
  const bool is_lost = !std::isfinite(column.sum()) &&
                       (values_.array().isFinite() && !column.array().isFinite()).any();
  const Extremes change = finite_extremes(column.data(), column.size());
  if (step != 0) column /= step;
  return is_lost ? NAN : std::max(change.most, -change.least);
}

// A forward difference is best when its effect on the values is the geometric mean of their
// rounding and their spread. Choosing the step by its effect, rather than by the size of the
// parameter, serves a parameter near zero as well as one that is a date in seconds.
void FunctionReader::take_differences() {
  const Extremes range = finite_extremes(values_.data(), values_.size());
  const double size = range.finite ? std::max(range.most, -range.least) : 0;
  const double root = std::sqrt(function_.precision);
  const double spread = range.most > range.least ? range.most - range.least : size;
  const double wanted = root * std::sqrt(size) * std::sqrt(std::max(spread, root * size));
  for (const Index j : free_) {
    const double least = 4 * function_.precision * std::abs(at_[j]);
    const double above = box_.upper[j] - at_[j], below = at_[j] - box_.lower[j];
    double step = root * (at_[j] == 0 ? 1 : std::abs(at_[j])), last_good = 0;
    for (int probes = 1;; ++probes) {
      const double direction = step <= above || above >= below ? 1 : -1;
      double effect = probe(j, direction * step);
      if (std::isnan(effect)) effect = probe(j, -direction * step);
      if (std::isnan(effect) && last_good != 0) {
        probe(j, last_good);
        break;
      }
      if (effect < wanted * kSlack && effect > wanted / kSlack) break;
      if (probes == kMostProbes || (wanted == 0 && effect >= 0)) break;
      if (effect >= 0) last_good = direction * step;
      const double factor = effect > 0 ? wanted / effect : effect == 0 ? 1 / root : 1e-4;
      // A parameter that has no effect at its own size may have none at all.
      const double next = std::max(least, step * std::min(factor, 1 / root));
      if (next == step || (effect == 0 && probes == 3)) break;
      step = next;
    }
  }
}

void FunctionReader::fill(Index row, const Block& out) {
  for (Index k = 0; k < out.cols; ++k) {
    const double* from = k + 1 < out.cols ? slopes_.col(free_[k]).data() : values_.data();
    double* to = out.data + k * out.stride;
    if (picked_.empty()) {
      std::copy_n(from + row, out.rows, to);
    } else {
      for (Index i = 0; i < out.rows; ++i) to[i] = from[picked_[row + i]];
    }
  }
}

}  // namespace lsqcore
