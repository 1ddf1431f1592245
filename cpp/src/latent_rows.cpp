#include "src/latent_rows.h"

#include <Eigen/Cholesky>

#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/factor.h"
#include "src/model_rows.h"
#include "src/principal_axes.h"
#include "src/robust_basis.h"
#include "src/row_pass.h"
#include "src/triangle.h"

namespace lsqcore {
namespace {

constexpr double kGramTolerance = 1e-10;

Panel rows_of(const Factor& factor, const Vector& units) {
  Panel rows(factor.r.transpose());
  for (Index k = 0; k < factor.cols(); ++k) {
    const int exponent = factor.exponents[k] + std::ilogb(units[k]);
    if (exponent != 0)
      rows.matrix().row(k) =
          rows.matrix().row(k).unaryExpr([=](double v) { return std::ldexp(v, exponent); });
  }
  return rows;
}

// Cholesky's factor of the Gram matrix takes half the arithmetic of Householder's. This gives it
// only if the square of the condition, times the rounding, is under `tolerance`.
std::optional<Panel> rows_by_gram(const RowSource& source, double tolerance) {
  const Index d = source.cols();
  const std::vector<int> exponents(d, 0);
  const RowPass pass(source, d, exponents.data(), false, 0,
                     kTaskWork * 8 / static_cast<double>(source.rows()));
  std::vector<Panel> grams;
  for (Index piece = 0; piece < pass.pieces(); ++piece) grams.emplace_back(d, d);
  pass.run([&](const BlockVisit& block) {
    block.lookahead.pace = block.lookahead.pace * 288 / (d * d) + 64;
    kernels().add_cross(block.a, block.a, true, grams[block.piece].block(), block.lookahead);
  });
  for (Index piece = 1; piece < pass.pieces(); ++piece) grams[0].matrix() += grams[piece].matrix();
  const Vector norms = grams[0].matrix().diagonal().cwiseSqrt();
  if (!(norms.array() > 1e-100 && norms.array() < 1e100).all()) return std::nullopt;
  const Eigen::LLT<Matrix, Eigen::Upper> cholesky(grams[0].matrix());
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  const Matrix r = cholesky.matrixU();
  const double condition = estimate_condition(leading_triangle(r, d));
  return kEpsilon * condition * condition < tolerance ? std::optional(Panel(r.transpose()))
                                                      : std::nullopt;
}

Panel factor_rows(const RowSource& source, const Vector& units, bool tries_gram) {
  std::optional<Panel> rows;
  if (tries_gram && source.rows() > 2 * source.cols()) rows = rows_by_gram(source, kGramTolerance);
  return rows ? std::move(*rows)
              : rows_of(factorize({source, unit_weights(source.rows())}, source.cols()), units);
}

}  // namespace

LatentFrame::LatentFrame(Index variables, Index responses, const LatentOptions& options)
    : p(std::max<Index>(variables, 0)),
      q(std::max<Index>(responses, 0)),
      shift(Vector::Zero(1 + p + q)),
      units(Vector::Ones(1 + p + q)) {
  if (options.components < 1 || !(options.share > 0))
    throw std::invalid_argument("k must be positive");
}

void LatentFrame::set_units(const Vector& spans, const LatentOptions& options) {
  const auto set = [&](Index first, Index count, bool each) {
    const double widest = spans.segment(first, count).maxCoeff();
    for (Index k = first; k < first + count; ++k) {
      const double span = each ? spans[k] : widest;
      if (span > 1e30 || (span > 1e-300 && span < 1e-30))
        units[k] = std::ldexp(1.0, -std::ilogb(std::min(span, 1e300)));
    }
  };
  set(1, p, options.scale_x);
  set(1 + p, q, options.scale_y);
  rounding = kEpsilon * shift.cwiseAbs().cwiseProduct(units);
}

// The shift is a median of a few rows, since a mean could be far from all but one of them.
LatentData::LatentData(const MatrixView& x, const MatrixView& y, const LatentOptions& options)
    : LatentFrame(x.cols, y.cols, options), x_(x), y_(y) {
  require_view("X", x, x.rows);
  require_view("Y", y, x.rows);
  if (x.rows < 2 || p < 1 || q < 1)
    throw TooFewPoints("X and Y must have at least 2 rows and 1 column");
  const Indices typical = spread_rows(nullptr, x.rows, x.rows, 5);
  const Panel sample = gather(typical.data(), static_cast<Index>(typical.size()));
  // Exchanges sort every column at once.
  auto sorted = sample.matrix();
  Vector least(width());
  for (Index end = sorted.cols() - 1; end > 0; --end) {
    for (Index i = 0; i < end; ++i) {
      least = sorted.col(i).cwiseMin(sorted.col(i + 1));
      sorted.col(i + 1) = sorted.col(i).cwiseMax(sorted.col(i + 1));
      sorted.col(i) = least;
    }
  }
  shift.tail(p + q) = sorted.col(sorted.cols() / 2).tail(p + q);

  set_units(sorted.rightCols(1) - sorted.leftCols(1), options);
}

// A sample foretells the condition, if somewhat pessimistically.
bool LatentData::suits_gram() const {
  if (width() < 48 || size() < 40 * width() || !units.isOnes(0)) return false;
  const Indices some = spread_rows(nullptr, size(), size(), 3 * width());
  const Panel trial = gather(some.data(), 3 * width());
  return rows_by_gram(ArrayRows(transposed(trial.view())), 2 * kGramTolerance).has_value();
}

void LatentData::explain_bad_value() const {
  const ValueRule rule{{},
                       "",
                       "drop that row, or in pls, pcr and cross_validate pass nan_policy=\"omit\"",
                       "drop that row or set the entry to NaN"};
  require_finite("X", x_, rule);
  require_finite("Y", y_, rule);
  throw std::range_error("the differences within X or Y are beyond float64; rescale them");
}

// Consecutive rows are loaded together, which matters if X is column-major.
Panel LatentData::gather(const Index* rows, Index count) const {
  constexpr Index kRows = 16;
  const Panel::Uninitialised uninitialised;
  Panel out(width(), count, uninitialised);
  const Block block = out.block();
  const bool is_scaled = !units.isOnes(0);
  const Index tasks_in_all = ceil_div(count, kRows);
  parallel(tasks_in_all, piece_count(16.0 * static_cast<double>(width() * count), tasks_in_all),
           [&](Tasks& tasks) {
             while (const auto task = tasks.next()) {
               for (Index i = *task * kRows, end = std::min(i + kRows, count), run = 1; i < end;
                    i += run) {
                 const bool is_row_major = std::abs(x_.col_stride) <= std::abs(x_.row_stride);
                 for (run = 1; !is_row_major && i + run < end && rows[i + run] == rows[i] + run;)
                   ++run;
                 double* to = block.data + i * block.stride;
                 kernels().load(transposed(part(x_, rows[i], run, 0, p)), to + 1, block.stride);
                 kernels().load(transposed(part(y_, rows[i], run, 0, q)), to + 1 + p, block.stride);
                 for (Index j = i; j < i + run; ++j) {
                   auto row = out.matrix().col(j);
                   row[0] = 1;
                   row -= shift;
                   if (is_scaled) row.array() *= units.array();
                   std::fill(row.data() + width(), row.data() + block.stride, 0.0);
                 }
                 if (!is_finite(columns_of(block, i, run))) explain_bad_value();
               }
             }
           });
  return out;
}

Panel LatentData::gather_all() const { return gather(first_indices(size()).data(), size()); }

std::optional<Panel> LatentData::factor_all(Index most_passes) const {
  const bool by_gram = factor_passes(width(), true) < most_passes && suits_gram();
  const bool by_reflections = factor_passes(width(), false) < most_passes;
  if (size() <= 2 * width() || !(by_gram || by_reflections)) return std::nullopt;
  Basis basis;
  basis.variables = p + q, basis.has_constant = true;
  basis.shifts.assign(shift.begin() + 1, shift.end());
  const Points points{x_, y_};
  try {
    const ModelRows rows(basis, points);
    return by_reflections ? factor_rows(rows, units, by_gram) : rows_by_gram(rows, kGramTolerance);
  } catch (const BadValue&) {
    explain_bad_value();
  }
}

Index factor_passes(Index width, bool by_gram) {
  return 2 * width / ((by_gram ? 8 : 3) * kernels().lanes);
}

// Principal axes cost a Gram matrix, or else some steps of iteration.
Index fit_passes(const LatentFrame& data, const LatentOptions& options) {
  const Index count = std::min(options.components, data.p);
  const Index axes =
      iteration_pays(data.p, data.p, count) ? 8 + count : factor_passes(data.p, true);
  return data.q / 6 + (options.method == LatentMethod::kPrincipal ? axes + 2 + count / 4 : count);
}

// A copy of over a gigabyte is avoided at some cost in time.
Index copy_passes(Index cells) { return cells > 1 << 27 ? 40 : 8; }

Panel join(const std::vector<const Panel*>& parts) {
  Index count = 0;
  for (const Panel* part : parts) count += part->cols();
  Panel all(parts.front()->rows(), count, Panel::Uninitialised());
  double* to = all.block().data;
  for (const Panel* part : parts)
    to = std::copy_n(part->block().data, part->block().stride * part->cols(), to);
  return all;
}

Panel compress(const std::vector<const Panel*>& parts, bool tries_gram) {
  const Panel joined = parts.size() > 1 ? join(parts) : Panel();
  const Panel& all = parts.size() > 1 ? joined : *parts.front();
  if (all.cols() <= all.rows()) return join(parts);
  return factor_rows(ArrayRows(transposed(all.view())), Vector::Ones(all.rows()), tries_gram);
}

}  // namespace lsqcore
