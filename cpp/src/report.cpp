#include "src/report.h"

namespace lsqcore {

using host::kWantedAccuracy;

Report::Report(const LinearModel& model, const RankedFactor& ranked)
    : model_(model),
      ranked_(ranked),
      terms_(ranked.factor.pivots),
      conversion_(model.basis, ranked.factor.exponents.data()),
      values_(terms_),
      errors_(terms_) {}

// Of the coefficient of pivot column k, at unit length.
double Report::size(const Coefficients& x, Index k, Index j) const {
  return std::abs(x.high(ranked_.order[k], j)) * ranked_.norms[k];
}

double Report::largest(const Coefficients& x, Index j) const {
  double most = 0;
  for (Index k = 0; k < ranked_.rank; ++k) most = std::max(most, size(x, k, j));
  return most;
}

// Fills values_, and converts errors_ in place.
void Report::convert(const Coefficients& x, Index j) {
  for (Index k = 0; k < terms_; ++k) values_[k] = {x.high(k, j), x.low(k, j)};
  if (model_.basis.has_constant) {
    const std::vector<int>& exponents = ranked_.factor.exponents;
    const double shift =
        times_power_of_two(model_.response_shifts[j], exponents[0] - exponents[terms_ + j]);
    values_[0] = values_[0] + Precise{shift, 0};
  }
  conversion_.apply(values_.data());
  conversion_.apply_to_errors(errors_.data());
}

bool Report::falls_short(const Coefficients& x, Index j, Perturbation error) {
  const double most = largest(x, j);
  // A coefficient that is zero has no relative error. This is as far as ErrorModel goes for one.
  if (error.uniform + error.relative * most <= kWantedAccuracy * kEpsilon * most) return false;
  // A polynomial's coefficients fall with the degree, and its repeated rows have been counted, so
  // it gets the sharper estimate. That matters, because the conversion magnifies the last terms
  // most.
  double later = model_.basis.powers.empty() ? most : 0;
  std::fill(errors_.begin(), errors_.end(), Precise{0, 0});
  for (Index k = ranked_.rank - 1; k >= 0; --k) {
    later = std::max(later, size(x, k, j));
    errors_[ranked_.order[k]].high =
        ranked_.sensitivity[k] * (error.uniform + error.relative * later) / ranked_.norms[k];
  }
  convert(x, j);
  for (Index k = 0; k < terms_; ++k) {
    if (!(errors_[k].high <= kWantedAccuracy * std::abs(values_[k].high))) return true;
  }
  return false;
}

void Report::write(Coefficients& x, Index j, double* out) {
  const double noise = ranked_.rank == terms_ ? kWantedAccuracy * kEpsilon * largest(x, j) : 0;
  std::fill(errors_.begin(), errors_.end(), Precise{0, 0});
  for (Index k = 0; k < ranked_.rank; ++k) {
    const Index term = ranked_.order[k];
    if (size(x, k, j) < noise) {
      x.high(term, j) = x.low(term, j) = 0;
    } else {
      errors_[term].high = noise / ranked_.norms[k];
    }
  }
  convert(x, j);
  for (Index k = 0; k < terms_; ++k) {
    const bool is_noise =
        std::abs(values_[k].high) <= errors_[k].high && std::isfinite(errors_[k].high);
    const double value = is_noise ? 0 : values_[k].high;
    out[k] =
        times_power_of_two(value, ranked_.factor.exponents[terms_ + j] - conversion_.exponent(k));
    const bool underflows = value != 0 && out[k] == 0 && ranked_.rank == terms_;
    if (underflows || !std::isfinite(out[k])) out[k] = NAN;
  }
}

}  // namespace lsqcore
