#include "src/start_guide.h"

namespace lsqcore {
namespace {

constexpr double kPi = 3.141592653589793;

double between(double low, double high, Random& random) {
  const double share = random.uniform();
  return low * (1 - share) + high * share;
}

// Mostly within a decade or two of `size`, and mostly positive.
double around(double size, Random& random) {
  const double reach = random.uniform() < 0.75 ? 2 : 5, sign = random.uniform() < 0.7 ? 1 : -1;
  const double rise = random.uniform(), fall = random.uniform();
  return sign * size * std::pow(10.0, reach * (rise - fall));
}

}  // namespace

StartGuide::StartGuide(const CurveModel& model, const Box& box, const Indices& free,
                       const CurveOptions& options, const Indices& rows, Index count)
    : box_(box), ranges_(options.ranges), most_radians_(kPi * static_cast<double>(count)) {
  if (model.formula != nullptr) roles_ = infer_roles(*model.formula, rows);
  may_oscillate_ =
      roles_.empty() || std::any_of(roles_.begin(), roles_.end(),
                                    [](const Role& role) { return role.frequency_power != 0; });
  // A function may vanish or overflow at some points, which hides its form.
  Random random(options.seed, -1);
  for (int attempt = 0; attempt < (roles_.empty() ? 12 : 1); ++attempt) {
    Vector typical(model.parameters());
    for (Index j = 0; j < typical.size(); ++j) {
      typical[j] = attempt == 0 ? box.clamp(j, between(0.5, 1.5, random)) : draw(j, 1, random);
    }
    Indices found = linear_parameters(model, box, free, typical);
    if (found.size() > linear_.size()) linear_ = std::move(found);
  }
  std::set_difference(free.begin(), free.end(), linear_.begin(), linear_.end(),
                      std::back_inserter(nonlinear_));
}

// The minima in frequency are evenly spaced, yet low frequencies are the more common.
double StartGuide::draw_radians(Random& random) const {
  return random.uniform() < 0.5 ? between(0, most_radians_, random)
                                : std::pow(most_radians_, random.uniform());
}

// Nothing is known of a function's parameter, so it takes a random role.
double StartGuide::draw_blind(double y_size, Random& random) const {
  const Index role = random.below(ranges_.empty() ? 3 : 11);
  if (role < 3) return around(role < 2 ? 1 : y_size, random);
  const auto [least, most] = ranges_[random.below(static_cast<Index>(ranges_.size()))];
  const double spread = most > least ? most - least : 1;
  if (role < 5) return between(least, most, random);
  if (role < 7) return around(spread / 10, random);
  return role < 9 ? around(1 / spread, random) : draw_radians(random) / spread;
}

double StartGuide::draw_unbounded(Index j, double y_size, Random& random) const {
  if (roles_.empty()) return draw_blind(y_size, random);
  const Role& role = roles_[j];
  const double size = std::exp(role.log_size + role.y_power * std::log(y_size));
  if (role.frequency_power != 0)
    return size * std::pow(draw_radians(random), 1 / role.frequency_power);
  if (role.is_phase) return between(-kPi, kPi, random);
  if (role.places.empty() || random.uniform() < (role.is_added ? 0.6 : 0.15))
    return around(size, random);
  const auto count = static_cast<Index>(role.places.size());
  const Index k = random.below(count);
  const double place = between(role.places[k], role.places[std::min(k + 1, count - 1)], random);
  return role.is_added ? -place : place;
}

double StartGuide::draw(Index j, double y_size, Random& random) const {
  const double lower = box_.lower[j], upper = box_.upper[j];
  const bool is_closed = std::isfinite(lower) && std::isfinite(upper);
  const int attempts = is_closed && random.uniform() < 0.4 ? 0 : 8;
  double value = 1;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    value = draw_unbounded(j, y_size, random);
    if (!std::isfinite(value)) value = around(1, random);
    if (value >= lower && value <= upper) return value;
  }
  if (is_closed) {
    const bool by_ratio = lower > 0 && random.uniform() < 0.5;
    return box_.clamp(j, by_ratio ? std::exp(between(std::log(lower), std::log(upper), random))
                                  : between(lower, upper, random));
  }
  const double bound = std::isfinite(lower) ? lower : upper;
  const double gap = std::abs(random.uniform() < 0.5 ? value : around(bound, random));
  return std::isfinite(lower) ? bound + gap : bound - gap;
}

std::vector<double> StartGuide::equivalents(Index j, double value) const {
  std::vector<double> values{-value};
  if (roles_.empty() || roles_[j].is_phase) {
    for (const double angle : {value, value + kPi, -value, kPi - value})
      values.push_back(std::remainder(angle, 2 * kPi));
  }
  const auto is_useless = [&](double other) {
    return other == value || box_.clamp(j, other) != other;
  };
  values.erase(std::remove_if(values.begin(), values.end(), is_useless), values.end());
  return values;
}

double StartGuide::awkwardness(const Vector& parameters) const {
  double sum = 0;
  for (const Index j : linear_) sum += parameters[j] < 0 ? 0.5 : 0;
  for (const Index j : nonlinear_) {
    const double value = parameters[j], size = std::log(std::max(std::abs(value), 1e-300));
    if (roles_.empty()) {
      sum += (value < 0 ? 0.4 : 0) + 0.3 * std::max(size, 0.0);
    } else if (roles_[j].is_phase) {
      sum += 0.01 * std::abs(value);
    } else {
      sum += (value < 0) + 10 * roles_[j].frequency_power * size;
    }
  }
  return sum;
}

}  // namespace lsqcore
