// Fewer rows than columns: everything comes from the small factor of A', which is tall.
#include "runtime/pool.h"
#include "src/graded.h"
#include "src/minimum_norm.h"
#include "src/problem.h"
#include "src/row_pass.h"
#include "src/solve.h"

namespace lsqcore {
namespace {

constexpr double kSimilarUnits = 16;  // Columns this close in size are not worth a scaled factor.
constexpr double kNeedsRefinement = 32;

// A' with each column of A divided by its size.
class ScaledTranspose final : public RowSource {
 public:
  ScaledTranspose(const MatrixView& a, const Vector& sizes)
      : RowSource(a.cols, a.rows), transpose_(transposed(a)), sizes_(sizes) {}

  void fill(Index row, Index col, const Block& out, double*, double*) const override {
    transpose_.fill(row, col, out, nullptr, nullptr);
    for (Index k = 0; k < out.cols; ++k) {
      Eigen::Map<Vector>(out.data + k * out.stride, out.rows).array() /=
          sizes_.segment(row, out.rows).array();
    }
  }

 private:
  ArrayRows transpose_;
  const Vector& sizes_;
};

// The largest magnitude in each column. Columns of zeros take the largest of all.
Vector column_sizes(const MatrixView& a) {
  constexpr Index kTile = 64;
  Vector sizes = Vector::Zero(a.cols);
  const Index pieces =
      piece_count(16.0 * static_cast<double>(a.rows * a.cols), ceil_div(a.cols, 4 * kTile));
  parallel_for(pieces, [&](Index piece) {
    Eigen::Matrix<double, kTile, kTile> tile;
    const Index end = piece_start(piece + 1, pieces, a.cols);
    for (Index row = 0; row < a.rows; row += kTile) {
      for (Index col = piece_start(piece, pieces, a.cols); col < end; col += kTile) {
        const Index rows = std::min(kTile, a.rows - row), cols = std::min(kTile, end - col);
        kernels().load(transposed(part(a, row, rows, col, cols)), tile.data(), kTile);
        auto largest = sizes.segment(col, cols);
        for (Index i = 0; i < rows; ++i)
          largest = largest.cwiseMax(tile.col(i).head(cols).cwiseAbs());
      }
    }
  });
  if (!sizes.allFinite()) throw BadValue{};
  const double largest = sizes.maxCoeff();
  return (sizes.array() == 0).select(largest > 0 ? largest : 1, sizes);
}

// A copy of some rows, transposed so that each is contiguous.
Matrix gather_rows(const MatrixView& view, const Indices& rows) {
  Matrix copy(view.cols, rows.size());
  for (Index i = 0; i < copy.cols(); ++i) {
    kernels().load(transposed(part(view, rows[i], 1, 0, view.cols)), copy.col(i).data(), view.cols);
    checkpoint();
  }
  return copy;
}

RankedFactor rank_rows(const RowSource& transpose, double rcond) {
  const WeightedRows rows{transpose, unit_weights(transpose.rows())};
  return reveal_rank(factorize(rows, transpose.cols()), {rcond}, transpose.cols());
}

// The shortest solution of A x = b where A has independent rows, given A A' = R' R. It is x = A' y
// with R' R y = b, whose error grows as the condition of A and not as its square (Paige, 1973).
Matrix solve_seminormal(const MatrixView& a, Matrix b, const RankedFactor& ranked, bool refine) {
  const Index n = a.rows, q = b.cols();
  const std::vector<int>& exponents = ranked.factor.exponents;
  std::vector<int> b_exponents(q, INT32_MIN / 2);
  for (Index j = 0; j < q; ++j) {
    for (Index i = 0; i < n; ++i) {
      if (b(i, j) != 0)
        b_exponents[j] = std::max(b_exponents[j], std::ilogb(b(i, j)) - exponents[i]);
    }
    if (b.col(j).isZero(0)) b_exponents[j] = 0;
    for (Index i = 0; i < n; ++i) b(i, j) = std::ldexp(b(i, j), -exponents[i] - b_exponents[j]);
  }

  const ArrayRows source(transposed(a));
  const WeightedRows rows{source, unit_weights(a.cols)};
  const Indices responses = first_indices(q);
  Coefficients y(Matrix::Zero(n, q));
  const Trial trial{rows, exponents, y, responses};
  const auto correct = [&](Matrix misfit) {
    solve_transposed_triangle(ranked.triangle(), misfit);
    solve_triangle(ranked.triangle(), misfit);
    for (Index e = 0; e < misfit.size(); ++e) y.add(e % n, e / n, misfit(e));
  };
  correct(b);
  if (refine) {
    const Gradient minus_fit = gradient(trial);  // With no responses in the source, it is -A A' y.
    correct((b + minus_fit.values.high) + minus_fit.values.low);
  }
  Matrix x(a.cols, q);
  const double work = static_cast<double>((n + 8) * (q + 2)) * (refine ? 30 : 4);
  RowPass(source, n, exponents.data(), refine, 2, work).run([&](const BlockVisit& block) {
    for (Index j = 0; j < q; ++j) {
      const Words sum{block.spare(0), refine ? block.spare(1) : nullptr};
      kernels().combine(block.a, nullptr, y.high.col(j).data(), y.low.col(j).data(), sum,
                        block.lookahead);
      scale_by_power_of_two(sum.high, block.count, b_exponents[j]);
      std::copy_n(sum.high, block.count, &x(block.row, j));
    }
  });
  return x;
}

// The same by pivoted QR on a copy: slower, but stable at any condition and with any units.
Matrix solve_pivoted(const MatrixView& a, const Matrix& b) {
  const ArrayRows source(a, view_of(b));
  Factor whole = factorize({source, unit_weights(a.rows)}, a.cols);
  // The equations are consistent, so each may be brought to the same size.
  const Vector units = whole.square_norms.head(a.cols).cwiseSqrt().cwiseMax(0x1p-900);
  Vector sizes = Vector::Constant(a.rows, 0x1p-250);
  for (Index k = 0; k < a.cols; ++k) sizes = sizes.cwiseMax(whole.r.col(k).cwiseAbs() / units[k]);
  for (double& size : sizes) size = std::ldexp(1.0, -std::ilogb(size));
  whole.r = sizes.asDiagonal() * whole.r;
  whole.square_norms = whole.r.colwise().squaredNorm();
  const RankedFactor ranked = reveal_rank(std::move(whole), {0}, a.rows);
  Coefficients x(basic_solution(ranked.factor.r, ranked.order, ranked.rank));
  minimise_norm(ranked, dependencies(ranked, rounding_level(a.rows, a.rows)), x);
  return in_true_units(std::move(x.high), ranked.factor);
}

// The longest row of A over the shortest.
double row_spread(const RankedFactor& ranked) {
  Vector logs = ranked.factor.square_norms.array().log2() / 2;
  for (Index i = 0; i < logs.size(); ++i) logs[i] += ranked.factor.exponents[i];
  return std::exp2(logs.maxCoeff() - logs.minCoeff());
}

// `known` is the factor of A' if there is one already.
Matrix solve_independent(const MatrixView& a, const Matrix& b, bool similar_units,
                         const RankedFactor* known) {
  if (a.rows == 0 || b.cols() == 0) return Matrix::Zero(a.cols, b.cols());
  std::optional<RankedFactor> own;
  if (known == nullptr)
    known = &own.emplace(rank_rows(ArrayRows(transposed(a)), 1 / kWellConditioned));
  const bool unpivoted = known->rank == a.rows && known->order == first_indices(a.rows);
  if (!unpivoted || known->condition() > kWellConditioned) return solve_pivoted(a, b);
  // An error that is small beside the norm of x still spoils the fit of a row that has a huge
  // column.
  const double amplification = known->condition() * (similar_units ? 1 : row_spread(*known));
  if (amplification > 1e12) return solve_pivoted(a, b);
  return solve_seminormal(a, b, *known, amplification > kNeedsRefinement);
}

// The n x rank matrix that gives every row of A from the independent rows.
Matrix row_combinations(const RankedFactor& ranked, double noise) {
  const Index n = ranked.factor.pivots, rank = ranked.rank;
  const Matrix w = dependencies(ranked, noise);
  const std::vector<int>& exponents = ranked.factor.exponents;
  Matrix combinations = Matrix::Zero(n, rank);
  for (Index k = 0; k < rank; ++k) {
    combinations(ranked.order[k], k) = 1;
    for (Index i = rank; i < n; ++i) {
      combinations(ranked.order[i], k) =
          times_power_of_two(w(k, i - rank) * ranked.norms[i] / ranked.norms[k],
                             exponents[ranked.order[i]] - exponents[ranked.order[k]]);
    }
  }
  return combinations;
}

// Every weight is positive. Weights matter only if the rows are dependent, and so cannot all be
// fitted.
Answer solve_kept_rows(const Problem& problem) {
  const MatrixView& a = problem.a;
  const Index n = a.rows, q = problem.b.cols;
  Matrix b(n, q);
  kernels().load(problem.b, b.data(), n);
  if (!b.allFinite()) throw BadValue{};

  // Rows that only rounding tells apart cannot all be fitted, and trying would spoil the fit.
  const double noise = rounding_level(a.cols, n),
               rcond = std::max(problem.rcond.value_or(0), noise);
  const Vector sizes = column_sizes(a);
  const bool similar_units = sizes.maxCoeff() / kSimilarUnits <= sizes.minCoeff();
  const RankedFactor ranked = similar_units ? rank_rows(ArrayRows(transposed(a)), rcond)
                                            : rank_rows(ScaledTranspose(a, sizes), rcond);
  if (ranked.rank == n) {
    return {solve_independent(a, b, similar_units, similar_units ? &ranked : nullptr),
            SquareSums(q), n, ranked.condition()};
  }

  // A = C A_I for the independent rows A_I. A tall fit of C z to b gives the best z = A_I x.
  const Matrix combinations = row_combinations(ranked, noise);
  // C has full rank, but a band of heavy rows in it may be dependent up to C's own error.
  const double c_noise = problem.weights.data ? noise * std::min(4 * ranked.condition(), 1e3) : 0;
  Answer fitted = solve_tall({view_of(combinations), view_of(b), problem.weights, c_noise});
  const Matrix independent =
      gather_rows(a, {ranked.order.begin(), ranked.order.begin() + ranked.rank});
  return {solve_independent(transposed(view_of(independent)), fitted.x, similar_units, nullptr),
          std::move(fitted.rss), ranked.rank, ranked.condition()};
}

}  // namespace

Answer solve_wide(const Problem& problem) {
  const Index n = problem.a.rows, q = problem.b.cols;
  const Index count = scan_weights(problem.weights, n).count;
  if (count == 0) return {Matrix::Zero(problem.a.cols, q), SquareSums(q), 0, 1};
  if (count == n) return solve_kept_rows(problem);

  Vector weights(n);
  kernels().load(problem.weights, weights.data(), n);
  Indices kept;
  for (Index i = 0; i < n; ++i) {
    if (weights[i] > 0) kept.push_back(i);
  }
  const Matrix a = gather_rows(problem.a, kept), b = gather_rows(problem.b, kept);
  const Matrix kept_weights = gather_rows(problem.weights, kept);
  return solve_kept_rows({transposed(view_of(a)), transposed(view_of(b)),
                          transposed(view_of(kept_weights)), problem.rcond});
}

}  // namespace lsqcore
