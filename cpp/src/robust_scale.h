// Robust measures of the size of a vector. None of them copies or reorders it.
#pragma once
#include "src/dense.h"

namespace lsqcore {

// `count` values among `rows` padded ones. The others are NaN.
struct Sample {
  const double* values;
  Index rows, count;
};

// The median of |r| for Gaussian noise of unit variance, rounded as in R's rlm.
constexpr double kGaussianMedian = 0.6745;

// The biweight cutoff, over the scale, at which the mean loss of Gaussian noise is one half.
constexpr double kBreakdownTuning = 1.54764;

Split split(const Sample& sample, double pivot);
BiweightSums biweight_sums(const Sample& sample, double cutoff);

// A good `guess` at the answer saves passes. Zero is no guess.

// The magnitude that has `rank` others before it in rising order.
double ranked_size(const Sample& sample, Index rank, double guess = 0);
double median_size(const Sample& sample, double guess = 0);

// The rank of the smallest residual that an S-estimate with so many parameters cannot disregard.
constexpr Index breakdown_rank(Index count, Index parameters) {
  return count - (count - parameters) / 2 - 1;
}

// The s at which the biweight losses of r / s, each rising to 1, sum to (count - parameters) / 2.
// Zero if enough residuals are within `rounding`.
double m_scale(const Sample& residuals, Index parameters, double rounding, double guess = 0);

}  // namespace lsqcore
