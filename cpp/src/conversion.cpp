#include "src/conversion.h"

namespace lsqcore {
namespace {

constexpr Index row_start(Index k) { return k * (k + 1) / 2; }

Precise scaled(Precise value, int exponent) {
  return {times_power_of_two(value.high, exponent), times_power_of_two(value.low, exponent)};
}

Precise magnitude(Precise value) { return {std::abs(value.high), 0}; }

}  // namespace

Conversion::Conversion(const Basis& basis, const int* exponents)
    : basis_(basis),
      exponents_(exponents),
      terms_(basis.terms()),
      reported_exponents_(exponents, exponents + terms_) {
  if (!basis.powers.empty()) prepare_polynomials();
}

void Conversion::prepare_polynomials() {
  const Index variables = basis_.variables;
  const std::vector<double> sizes = variable_sizes(basis_);
  std::fill(reported_exponents_.begin(), reported_exponents_.end(), exponents_[0]);
  for (Index v = 0, start = 0; v < variables; start += basis_.degrees[v++]) {
    const int degree = basis_.degrees[v];
    // Powers of x 2^-size, which is of order one, stay in range whatever the units of x.
    const int size = degree == 0 ? 0 : std::ilogb(std::min(sizes[v], 0x1p1023));
    for (Index t = 0; t < terms_; ++t)
      reported_exponents_[t] += size * basis_.powers[t * variables + v];

    tables_.resize(tables_.size() + row_start(degree + 1), {0, 0});
    Precise* table = tables_.data() + tables_.size() - row_start(degree + 1);
    table[0] = {1, 0};
    for (Index k = 0; k < degree; ++k) {
      const double centre = times_power_of_two(basis_.centres[start + k], -size);
      const double scale = times_power_of_two(basis_.scales[start + k], size);
      const Precise* current = table + row_start(k);
      for (Index j = 0; j <= k + 1; ++j) {
        const Precise raised = j > 0 ? current[j - 1] : Precise{0, 0};
        const Precise kept = j <= k ? current[j] * -centre : Precise{0, 0};
        const Precise carried =
            j < k ? table[row_start(k - 1) + j] * -basis_.carries[start + k] : Precise{0, 0};
        table[row_start(k + 1) + j] = (raised + kept) * scale + carried;
      }
    }
  }

  // Terms are sorted by total degree, then in falling lexicographic order. Lowering one power keeps
  // that order, so for each variable one cursor finds all the lowered terms.
  lower_.assign(terms_ * variables, -1);
  for (Index v = 0; v < variables; ++v) {
    Index cursor = 0;
    for (Index t = 0; t < terms_; ++t) {
      const int* powers = &basis_.powers[t * variables];
      const auto is_lowered = [&](const int* other) {
        return other[v] + 1 == powers[v] && std::equal(powers, powers + v, other) &&
               std::equal(powers + v + 1, powers + variables, other + v + 1);
      };
      if (powers[v] == 0) continue;
      while (!is_lowered(&basis_.powers[cursor * variables])) ++cursor;
      lower_[t * variables + v] = static_cast<int>(cursor);
    }
  }
}

void Conversion::report(double* columns, Index count, double constant) const {
  std::vector<Precise> values(terms_);
  for (double* column = columns; column < columns + count * terms_; column += terms_) {
    for (Index k = 0; k < terms_; ++k) values[k] = {column[k], 0};
    if (constant != 0) values[0] = values[0] + Precise{constant, 0};
    apply(values.data());
    for (Index k = 0; k < terms_; ++k) column[k] = times_power_of_two(values[k].high, -exponent(k));
  }
}

void Conversion::transform(Precise* values, bool absolute) const {
  const Index variables = basis_.variables;
  if (basis_.powers.empty()) {
    for (Index v = 0; basis_.has_constant && v < variables; ++v) {
      if (values[1 + v].high == 0) continue;
      const double shift = times_power_of_two(basis_.shifts[v], exponents_[0] - exponents_[1 + v]);
      values[0] = absolute ? Precise{values[0].high + values[1 + v].high * std::abs(shift), 0}
                           : values[0] + values[1 + v] * -shift;
    }
    return;
  }

  for (Index t = 0; t < terms_; ++t) values[t] = scaled(values[t], exponents_[0] - exponents_[t]);
  const Precise* table = tables_.data();
  for (Index v = 0; v < variables; table += row_start(basis_.degrees[v++] + 1)) {
    // A term adds only to itself and to earlier ones, so this order works in place.
    for (Index t = 0; t < terms_; ++t) {
      const int power = basis_.powers[t * variables + v];
      if (power == 0 || values[t].high == 0) continue;
      const Precise value = std::exchange(values[t], {0, 0});
      Index target = t;
      for (int j = power; j >= 0; target = lower_[target * variables + v], --j) {
        const Precise entry = table[row_start(power) + j];
        values[target] = values[target] + value * (absolute ? magnitude(entry) : entry);
      }
    }
  }
}

}  // namespace lsqcore
