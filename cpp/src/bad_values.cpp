#include "src/bad_values.h"

#include <cstdio>
#include <stdexcept>

#include "runtime/pool.h"
#include "src/row_source.h"

namespace lsqcore {
namespace {

// Calls inspect(row, strip) on successive rows, a few at a time.
template <class Inspect>
void for_each_strip(const GridView& values, Inspect inspect) {
  const Index height = std::max<Index>(1, 4096 / std::max<Index>(values.cols(), 1)),
              rows = values.rows();
  Matrix strip;
  for (Index row = 0; row < rows; row += height) {
    strip.resize(std::min(height, rows - row), values.cols());
    load_grid(values, row, 0, {strip.data(), strip.rows(), strip.cols(), strip.rows()});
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
  std::snprintf(text, sizeof text, "%.15g", value);
  return text;
}

void require_positive(const char* name, double value) {
  if (value >= 1e-300 && value <= 1e300) return;
  throw std::invalid_argument(name +
                              (" must be positive, from 1e-300 to 1e300, got " + to_text(value)));
}

void require_view(const char* name, const GridView& view, Index rows) {
  const auto fail = [&](const std::string& fault) { throw std::invalid_argument(name + fault); };
  const auto is_negative = [](Index length) { return length < 0; };
  if (view.line.rows < 0 || view.cols() < 0 ||
      std::any_of(view.shape.begin(), view.shape.end(), is_negative))
    fail(" has a negative size");
  if (view.strides.size() != view.shape.size()) fail(" needs one stride for each axis");
  if (view.line.data == nullptr && view.rows() > 0 && view.cols() > 0) fail(" has no data");
  if (view.line.scalar > Scalar::kLongDouble) fail(" has an unknown scalar type");
  if (view.rows() != rows)
    fail(" must have " + std::to_string(rows) + " rows, got " + std::to_string(view.rows()));
}

void require_weights_view(const MatrixView& weights, Index rows) {
  require_view("weights", weights, rows);
  if (weights.cols != 1)
    throw std::invalid_argument("weights must have one column, got " +
                                std::to_string(weights.cols));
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

void require_finite(const std::string& name, const GridView& values, const ValueRule& rule) {
  for_each_strip(values, [&](Index row, const Matrix& strip) {
    if (std::isfinite(strip.sum())) return;
    for (Index i = 0; i < strip.rows(); ++i) {
      for (Index k = 0; k < strip.cols(); ++k) {
        if (std::isfinite(strip(i, k))) continue;
        const char* way_out = std::isnan(strip(i, k)) ? rule.if_nan : rule.if_infinite;
        if (way_out == nullptr || !has_weight(rule.weights, row + i)) continue;
        const std::string column = values.cols() > 1 ? ", column " + std::to_string(k) : "";
        throw std::invalid_argument(name + " must be finite, but row " + std::to_string(row + i) +
                                    column + rule.place + " holds " + describe(strip(i, k)) + "; " +
                                    way_out);
      }
    }
  });
}

}  // namespace lsqcore
