// Chooses a well-conditioned basis for the data. Only rows of positive weight have a say.
#pragma once
#include "lsqcore/linear_model.h"
#include "src/weights.h"

namespace lsqcore {

Index variable_count(const Points& points);

// A few well-spread rows among those of high weight.
Indices typical_rows(const Weights& weights, Index rows);

// The median of each column over those rows. As a shift, a mean or a single row could be an
// outlier, and that would cost every row its precision.
std::vector<double> typical_values(const Points& points, const Indices& rows);
std::vector<double> typical_values(const GridView& values, const Indices& rows);

// The terms of a polynomial, with no recurrences yet. Throws past the limits, or if they outnumber
// `points`.
Basis polynomial_terms(Index variables, const Degrees& degrees, Index points);

struct Range {
  double least = HUGE_VAL, most = -HUGE_VAL;
  void cover(double low, double high) { least = std::min(least, low), most = std::max(most, high); }
};

Range range_of(const Points& points, Index variable, const Weights& weights);

// Gives the next variable the Chebyshev polynomials of a range.
void append_chebyshev(Basis& basis, Index variable, Range range);

// Chebyshev polynomials on the range of each variable. One pass, and near the best for most data.
void use_chebyshev(Basis& basis, const Points& points, const Weights& weights);

// Newton polynomials on Leja's sequence of the points: each has its next root where the last is
// largest. That is Gaussian elimination with pivoting on the Vandermonde matrix, so it is well
// conditioned however the values of one variable cluster. It takes a pass for each degree.
void use_newton(Basis& basis, const Points& points, const Weights& weights);

// A low estimate, from a sample, of how many distinct values the variable with the fewest takes.
double distinct_values(const Points& points, const Basis& basis);

// For each term, how much of an entry may be the rounding of the caller's own data, which the
// shifts expose. Empty if there is no such doubt.
std::vector<double> data_rounding(const Basis& basis);

}  // namespace lsqcore
