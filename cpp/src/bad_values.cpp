#include "src/bad_values.h"

#include <cstdio>
#include <stdexcept>

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// Calls inspect(row, strip) on successive rows, a few at a time.
template <class Inspect>
void for_each_strip(const MatrixView& values, Inspect inspect) {
  const Index height = std::max<Index>(1, 4096 / std::max<Index>(values.cols, 1));
  Matrix strip;
  for (Index row = 0; row < values.rows; row += height) {
    strip.resize(std::min(height, values.rows - row), values.cols);
    kernels().load(part(values, row, strip.rows(), 0, values.cols), strip.data(), strip.rows());
    inspect(row, strip);
    checkpoint();
  }
}

bool has_weight(const MatrixView& weights, Index row) {
  double weight = 1;
  if (weights.data != nullptr) kernels().load(part(weights, row, 1, 0, 1), &weight, 1);
  return weight > 0;
}

std::string describe(double value) {
  return std::isnan(value)   ? "NaN (or a missing value)"
         : std::isinf(value) ? to_text(value) + "inity"
                             : to_text(value);
}

}  // namespace

std::string to_text(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", value);
  return text;
}

void require_valid_weights(const MatrixView& weights, const std::string& place) {
  if (weights.data == nullptr) return;
  for_each_strip(weights, [&](Index row, const Matrix& strip) {
    for (Index i = 0; i < strip.rows(); ++i) {
      if (strip(i) >= 0 && std::isfinite(strip(i))) continue;
      throw std::invalid_argument("weights must be finite and non-negative, but row " +
                                  std::to_string(row + i) + place + " holds " + describe(strip(i)) +
                                  "; a weight of 0 leaves a row out");
    }
  });
}

void require_finite(const char* name, const MatrixView& values, const MatrixView& weights,
                    const std::string& place) {
  for_each_strip(values, [&](Index row, const Matrix& strip) {
    if (std::isfinite(strip.sum())) return;
    for (Index i = 0; i < strip.rows(); ++i) {
      for (Index k = 0; k < strip.cols(); ++k) {
        if (std::isfinite(strip(i, k)) || !has_weight(weights, row + i)) continue;
        const std::string column = values.cols > 1 ? ", column " + std::to_string(k) : "";
        throw std::invalid_argument(
            std::string(name) + " must be finite, but row " + std::to_string(row + i) + column +
            place + " holds " + describe(strip(i, k)) + "; drop that row or give it a weight of 0");
      }
    }
  });
}

}  // namespace lsqcore
