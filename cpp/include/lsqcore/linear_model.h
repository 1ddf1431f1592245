// Linear models in the given variables (ols) or in their powers (polyfit).
//
// Bad arguments throw std::invalid_argument, and results beyond the range of double throw
// std::range_error. Rows of weight zero are ignored, whatever they hold.
#pragma once
#include <optional>
#include <stdexcept>
#include <vector>

#include "lsqcore/grid_view.h"

namespace lsqcore {

constexpr int kMaxDegree = 1000;
constexpr Index kMaxTerms = 5000;  // Of a polynomial.

// The points cannot determine the model: none has weight, or too few are distinct for the degree.
struct TooFewPoints : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// The variables are the columns of all these views together. Each view has one row for each point.
using Points = std::vector<GridView>;

struct Observations {
  Points x;
  GridView y;                         // n x q
  std::optional<MatrixView> weights;  // n x 1, finite and not negative.
};

// The caller's memory for per-row results, n x q and column-major. Either may be null.
struct RowOutputs {
  double* fitted = nullptr;
  double* residuals = nullptr;
};

struct Degrees {
  int total = 1;
  std::vector<int> caps;  // The highest power of each variable, or empty.
};

// The well-conditioned functions in which a model is fitted and evaluated.
struct Basis {
  Index variables = 0;
  bool has_constant = false;  // Then it is the first term.

  // For ols, the other terms are the variables less these shifts.
  std::vector<double> shifts;

  // For polyfit, a term is a product of one polynomial in each variable.
  std::vector<int> powers;   // terms x variables, row-major, by rising total degree. Empty for ols.
  std::vector<int> degrees;  // The highest power of each variable.
  // Q[k + 1] = (x - centre[k]) scale[k] Q[k] - carry[k] Q[k - 1], for one variable after another.
  std::vector<double> centres, scales, carries;

  Index terms() const {
    return powers.empty() ? variables + has_constant
                          : static_cast<Index>(powers.size()) / variables;
  }
};

// The order of magnitude of each variable on the fitted rows. Zero where the basis does not say.
std::vector<double> variable_sizes(const Basis& basis);

// Plain data, so that it can be copied and saved. Only the fits below make a valid one.
struct LinearModel {
  Basis basis;
  Index responses = 0;
  Index observations = 0;  // Rows of positive weight.
  Index rank = 0;

  // terms x responses, column-major, in the caller's units: the constant, then the variables or
  // their powers. NaN where a power's coefficient is beyond the range of double; predictions are
  // unaffected.
  std::vector<double> coefficients;
  std::vector<int> aliased;  // The terms that the data cannot tell apart.

  // For each response. The norms are roots of weighted sums of squares, and so never overflow. The
  // explained one is taken about the weighted mean if there is a constant, and about zero
  // otherwise.
  std::vector<double> rss, residual_norms, explained_norms;

  // The rest is for the functions below.
  std::vector<double> response_shifts;
  std::vector<int> exponents;     // Terms and responses are held divided by two to these powers.
  std::vector<double> high, low;  // The coefficients of the basis, as double-double numbers.
  bool cancels = false;           // Whether evaluating them needs double-double arithmetic.
  std::vector<double> triangle;   // R of the independent terms, rank x rank, column-major.
  std::vector<int> triangle_terms, triangle_exponents;
  // Term dependency_order[rank + j] is the first `rank` of that order times column j of
  // `dependencies`.
  std::vector<int> dependency_order;
  std::vector<double> dependencies;
};

// Aliased variables get the slopes of least norm.
LinearModel ols(const Observations& data, bool intercept = true, const RowOutputs& outputs = {});

LinearModel polyfit(const Observations& data, const Degrees& degrees,
                    const RowOutputs& outputs = {});

// Those that polyfit would use, as in Basis.
std::vector<int> polynomial_powers(Index variables, const Degrees& degrees);

// What a point that holds NaN does in predict and leverage. Infinity is always an error.
enum class Missing { kThrow, kGiveNan };

// Writes n x responses values, column-major.
void predict(const LinearModel& model, const Points& x, double* out,
             Missing missing = Missing::kThrow);

// Writes a' inv(A' W A) a for each point's terms a: the variance of its prediction over sigma^2. It
// is infinite where the prediction rests on how aliased terms were split.
void leverage(const LinearModel& model, const Points& x, double* out,
              Missing missing = Missing::kThrow);

// L, of terms x rank and column-major, such that the coefficients have the covariance sigma^2 L L'.
// The rows of aliased terms are NaN.
std::vector<double> covariance_root(const LinearModel& model);

// Those of the weighted terms of `ols`, about their means if there is a constant. There is one for
// each independent variable, falling.
std::vector<double> singular_values(const LinearModel& model);

// Of those same terms, in O(rank^2). The first singular value over the last is at most about the
// product of the two.
struct Conditioning {
  double scaled = 1;      // An estimate of the condition, with the terms at unit length.
  double norm_ratio = 1;  // The longest term over the shortest.
};
Conditioning conditioning(const LinearModel& model);

// Laid out as the coefficients. NaN for aliased terms, and without degrees of freedom.
std::vector<double> standard_errors(const LinearModel& model);

// One entry for each total degree from 0.
struct DegreeTable {
  Index observations = 0;
  std::vector<Index> terms;
  std::vector<double> residual_norms;  // Zero for a fit that is exact to rounding.
  // The root of the weighted mean square of the leave-one-out errors. Infinite if some point is
  // needed to determine the polynomial.
  std::vector<double> loo_errors;
};

// For one response, from one factorisation and one more pass.
DegreeTable degree_table(const Observations& data, const Degrees& degrees);

}  // namespace lsqcore
