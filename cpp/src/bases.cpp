#include "src/bases.h"

#include <random>
#include <string>

#include "runtime/pool.h"
#include "src/model_rows.h"

namespace lsqcore {
namespace {

constexpr Index kTypicalRows = 7;
constexpr Index kStrip = 1024;

template <class LoadRow>
std::vector<double> medians(Index cols, const Indices& rows, LoadRow load_row) {
  if (cols == 0) return {};
  const auto count = static_cast<Index>(rows.size());
  std::vector<double> values(count * cols);
  for (Index i = 0; i < count; ++i) load_row(rows[i], Block{values.data() + i, 1, cols, count});
  for (const double value : values) {
    if (!std::isfinite(value)) throw BadValue{};
  }
  for (Index k = 0; k < cols; ++k) {
    double* column = values.data() + k * count;
    std::nth_element(column, column + count / 2, column + count);
    values[k] = column[count / 2];
  }
  values.resize(cols);
  return values;
}

// Calls visit(result, values, weights, count) on strips of one variable, from many threads, and
// returns the results of the pieces in order. Strips hold only rows of positive weight, and repeat
// one as padding.
template <class Result, class Visit>
std::vector<Result> scan_variable(const Points& points, Index variable, const Weights& weights,
                                  double work_per_row, Visit visit) {
  const Index n = points.front().rows(),
              pieces = piece_count(work_per_row * static_cast<double>(n), 256);
  std::vector<Result> results(pieces);
  parallel_for(pieces, [&](Index piece) {
    alignas(64) double values[kStrip], strip_weights[kStrip];
    Result result{};
    const Index end = piece_start(piece + 1, pieces, n);
    for (Index row = piece_start(piece, pieces, n); row < end; row += kStrip) {
      Index count = std::min(kStrip, end - row);
      load_points(points, row, variable, {values, count, 1, kStrip});
      if (weights.given())
        kernels().load(part(weights.view, row, count, 0, 1), strip_weights, kStrip);
      if (weights.count < n) {
        Index kept = 0;
        for (Index i = 0; i < count; ++i) {
          values[kept] = values[i];
          strip_weights[kept] = strip_weights[i];
          kept += strip_weights[i] > 0;
        }
        count = kept;
      }
      if (count == 0) continue;
      std::fill(values + count, values + padded(count), values[0]);
      visit(result, values, weights.given() ? strip_weights : nullptr, count);
      if (row + kStrip < end) checkpoint();
    }
    results[piece] = result;
  });
  return results;
}

[[noreturn]] void too_few_values(const Basis& basis, Index variable, int distinct) {
  const int degree = basis.degrees[variable];
  const std::string name =
      basis.variables == 1 ? "x" : "variable " + std::to_string(variable) + " of x";
  throw TooFewPoints("degree " + std::to_string(degree) + " needs at least " +
                     std::to_string(degree + 1) + " distinct points, but " + name + " has only " +
                     std::to_string(distinct) + " distinct value" + (distinct == 1 ? "" : "s") +
                     "; lower the degree" +
                     (basis.variables == 1 ? "" : " or cap that variable with max_degrees"));
}

void require_in_range(double scale) {
  if (!std::isnormal(scale))
    throw std::range_error("the spread of x is beyond float64; rescale it");
}

// Counts the terms by total degree, one variable at a time.
double count_terms(const std::vector<int>& degrees, int total) {
  std::vector<double> up_to(total + 1, 1);  // How many have at most this total degree.
  for (const int degree : degrees) {
    for (int k = 1; k <= total; ++k) up_to[k] += up_to[k - 1];
    for (int k = total; k > degree; --k) up_to[k] -= up_to[k - degree - 1];
    if (up_to[total] > kMaxTerms) break;
  }
  return up_to[total];
}

// Appends, in falling lexicographic order, the rows of powers that sum to `total`.
void append_terms(Basis& basis, int total, std::vector<int>& row) {
  const Index variables = basis.variables;
  const auto pack_left = [&](Index from, int amount) {
    for (Index v = from; v < variables; amount -= row[v++])
      row[v] = std::min(amount, basis.degrees[v]);
    return amount == 0;
  };
  for (bool found = pack_left(0, total); found;) {
    basis.powers.insert(basis.powers.end(), row.begin(), row.end());
    // The next row moves one from the last variable that has room to its right.
    found = false;
    Index used = 0, room = 0;
    for (Index v = variables - 1; v >= 0 && !found; --v) {
      if (row[v] > 0 && used < room) {
        --row[v];
        found = pack_left(v + 1, static_cast<int>(used) + 1);
      }
      used += row[v];
      room += basis.degrees[v];
    }
  }
}

}  // namespace

Index variable_count(const Points& points) {
  Index count = 0;
  for (const GridView& view : points) count += view.cols();
  return count;
}

Indices typical_rows(const Weights& weights, Index rows) {
  const Index parts = std::min(kTypicalRows, rows);
  Indices found;
  found.reserve(parts);
  for (Index piece = 0; piece < parts; ++piece) {
    const Index end = piece_start(piece + 1, parts, rows);
    Index row = piece_start(piece, parts, rows);
    while (weights.given() && row < end) {
      double strip[64];
      const Index count = std::min<Index>(64, end - row);
      kernels().load(part(weights.view, row, count, 0, 1), strip, count);
      const Index skipped =
          std::find_if(strip, strip + count,
                       [&](double weight) { return weight > weights.largest / 1024; }) -
          strip;
      row += skipped;
      if (skipped < count) break;
      checkpoint();
    }
    if (row < end) found.push_back(row);
  }
  return found;
}

std::vector<double> typical_values(const Points& points, const Indices& rows) {
  return medians(variable_count(points), rows,
                 [&](Index row, Block out) { load_points(points, row, 0, out); });
}

std::vector<double> typical_values(const GridView& values, const Indices& rows) {
  return medians(values.cols(), rows,
                 [&](Index row, Block out) { load_grid(values, row, 0, out); });
}

Basis polynomial_terms(Index variables, const Degrees& degrees, Index points) {
  if (degrees.total < 0 || degrees.total > kMaxDegree) {
    throw std::invalid_argument("the degree must be from 0 to " + std::to_string(kMaxDegree) +
                                ", got " + std::to_string(degrees.total));
  }
  if (variables < 1 || variables > kMaxTerms) {
    throw std::invalid_argument("x must have from 1 to " + std::to_string(kMaxTerms) +
                                " variables, got " + std::to_string(variables));
  }
  Basis basis;
  basis.variables = variables;
  basis.has_constant = true;
  basis.degrees = degrees.caps.empty() ? std::vector<int>(variables, degrees.total) : degrees.caps;
  if (static_cast<Index>(basis.degrees.size()) != variables ||
      *std::min_element(basis.degrees.begin(), basis.degrees.end()) < 0) {
    throw std::invalid_argument("max_degrees must hold one degree of at least 0 for each of the " +
                                std::to_string(variables) + " variables");
  }
  for (int& degree : basis.degrees) degree = std::min(degree, degrees.total);

  const double terms = count_terms(basis.degrees, degrees.total);
  if (terms > kMaxTerms) {
    throw std::invalid_argument(
        "degree " + std::to_string(degrees.total) + " in " + std::to_string(variables) +
        " variables has more than the limit of " + std::to_string(kMaxTerms) +
        " terms; lower the degree or set max_degrees");
  }
  if (points == 0)
    throw TooFewPoints("there is no point to fit: each is missing or has weight 0, or x is empty");
  if (terms > static_cast<double>(points)) {
    throw TooFewPoints("degree " + std::to_string(degrees.total) + " needs at least " +
                       std::to_string(static_cast<Index>(terms)) + " distinct points, got " +
                       std::to_string(points) + "; lower the degree");
  }
  basis.powers.reserve(static_cast<Index>(terms) * variables);
  std::vector<int> row(variables);
  for (int total = 0; total <= degrees.total; ++total) append_terms(basis, total, row);
  return basis;
}

Range range_of(const Points& points, Index variable, const Weights& weights) {
  const auto extend = [](Range& range, const double* values, const double*, Index count) {
    const Extremes strip = kernels().extremes(values, padded(count));
    if (!strip.finite) throw BadValue{};
    range.cover(strip.least, strip.most);
  };
  Range range;
  for (const Range& piece : scan_variable<Range>(points, variable, weights, 8, extend))
    range.cover(piece.least, piece.most);
  return range;
}

void append_chebyshev(Basis& basis, Index variable, Range range) {
  const int degree = basis.degrees[variable];
  if (degree == 0) return;
  if (range.least == range.most) too_few_values(basis, variable, 1);
  // With u = 2 t on [-2, 2], the polynomials 2 T[k](t) need no other multiplier than u.
  const double scale = 2 / (range.most / 2 - range.least / 2);
  require_in_range(scale);
  basis.centres.insert(basis.centres.end(), degree, range.least / 2 + range.most / 2);
  basis.scales.insert(basis.scales.end(), degree, scale);
  basis.carries.insert(basis.carries.end(), degree, 1);
  if (degree > 1) basis.carries[basis.carries.size() - degree + 1] = 2;
}

void use_chebyshev(Basis& basis, const Points& points, const Weights& weights) {
  for (Index v = 0; v < basis.variables; ++v)
    append_chebyshev(basis, v, range_of(points, v, weights));
}

void use_newton(Basis& basis, const Points& points, const Weights& weights) {
  struct Peak {
    double weighted = 0, position = 0, plain = 0;
    void consider(const Peak& other) {
      if (other.weighted > weighted) weighted = other.weighted, position = other.position;
      plain = std::max(plain, other.plain);
    }
  };
  std::fill(basis.carries.begin(), basis.carries.end(), 0.0);
  for (Index v = 0, start = 0; v < basis.variables; start += basis.degrees[v++]) {
    const int degree = basis.degrees[v];
    for (int k = 0; k <= degree; ++k) {
      const auto search = [&](Peak& peak, const double* values, const double* strip_weights,
                              Index count) {
        // With a stride of zero, each polynomial overwrites the last.
        alignas(64) double last[kStrip];
        kernels().polynomials(values, recurrence_at(basis, start, k),
                              {last, padded(count), k + 1, 0}, nullptr);
        for (Index i = 0; i < count; ++i) {
          const double size = std::abs(last[i]);
          peak.consider({strip_weights != nullptr ? size * std::sqrt(strip_weights[i]) : size,
                         values[i], size});
        }
      };
      Peak peak;
      for (const Peak& piece : scan_variable<Peak>(points, v, weights, 40 + 4 * k, search))
        peak.consider(piece);
      if (peak.plain == 0) too_few_values(basis, v, k);
      if (k > 0) {
        basis.scales[start + k - 1] =
            std::ldexp(basis.scales[start + k - 1], -std::ilogb(peak.plain));
        require_in_range(basis.scales[start + k - 1]);
      }
      if (k < degree) basis.centres[start + k] = peak.position;
    }
  }
}

// Two random rows hold the same value with a chance of one over the number of values.
double distinct_values(const Points& points, const Basis& basis) {
  const Index n = points.front().rows(), size = std::min<Index>(n / 256, 1024);
  if (size < 2) return 1;
  std::vector<double> sample(size);
  double collisions = 0;
  for (Index v = 0; v < basis.variables; ++v) {
    if (basis.degrees[v] == 0) continue;
    std::minstd_rand random;
    for (double& value : sample) {
      const double place = static_cast<double>(random()) / std::minstd_rand::modulus;
      load_points(points, static_cast<Index>(place * static_cast<double>(n)), v, {&value, 1, 1, 1});
      if (std::isnan(value)) value = 0;
    }
    std::sort(sample.begin(), sample.end());
    double pairs = 0, run = 0;
    for (Index i = 1; i < size; ++i) pairs += run = sample[i] == sample[i - 1] ? run + 1 : 0;
    collisions = std::max(collisions, pairs);
  }
  return static_cast<double>(size * (size - 1) / 2) / (collisions + 2);
}

std::vector<double> variable_sizes(const Basis& basis) {
  std::vector<double> sizes(basis.variables, 0.0);
  for (std::size_t v = 0; v < basis.shifts.size(); ++v) sizes[v] = std::abs(basis.shifts[v]);
  for (std::size_t v = 0, start = 0; v < basis.degrees.size(); start += basis.degrees[v++]) {
    if (basis.degrees[v] > 0) sizes[v] = std::abs(basis.centres[start]) + 2 / basis.scales[start];
  }
  return sizes;
}

std::vector<double> data_rounding(const Basis& basis) {
  constexpr double kFewRoundings = 1.5 * kEpsilon;
  // Distinct values of a single variable always determine a polynomial.
  if (!basis.has_constant || (!basis.powers.empty() && basis.variables == 1)) return {};
  std::vector<double> rounding(basis.terms(), 0.0);
  if (basis.powers.empty()) {
    for (Index v = 0; v < basis.variables; ++v)
      rounding[1 + v] = kFewRoundings * std::abs(basis.shifts[v]);
    return rounding;
  }
  // A polynomial of degree k moves about k times as far as the linear one does.
  for (Index v = 0, start = 0; v < basis.variables; start += basis.degrees[v++]) {
    if (basis.degrees[v] == 0) continue;
    const double linear = kFewRoundings * std::abs(basis.centres[start]) * basis.scales[start];
    for (Index t = 0; t < basis.terms(); ++t)
      rounding[t] += linear * basis.powers[t * basis.variables + v];
  }
  return rounding;
}

}  // namespace lsqcore
