#include "src/samples.h"

#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/robust_basis.h"
#include "src/row_source.h"

namespace lsqcore {
namespace {

constexpr Index kTypicalRows = 15;
constexpr Index kMostTotals = 1 << 21;  // Entries, over all the pieces.

void read(const Samples& samples, const SampleBlock& block) {
  const Kernels& kernel = kernels();
  const Block &values = block.values, &present = block.present;
  const Index stride = samples.by_entry ? present.stride : 0, padding = values.rows - block.count;
  const double* shifts = samples.shift.size() > 0 ? samples.shift.data() : nullptr;
  const bool has_gaps = samples.may_have_gaps();  // They are found before any shift.
  load_grid(samples.x, block.row, 0, {values.data, block.count, values.cols, values.stride},
            has_gaps ? nullptr : shifts);
  for (Index k = 0; k < values.cols && padding > 0; ++k)
    std::fill_n(values.data + k * values.stride + block.count, padding, 0.0);
  if (has_gaps) {
    kernel.find_gaps(values, samples.stored_nodata(), samples.gaps.nan, present.data, stride);
  } else {
    std::fill_n(present.data, present.stride * present.cols, 1.0);
  }
  for (Index k = 0; k < present.cols && padding > 0; ++k)
    std::fill_n(present.data + k * present.stride + block.count, padding, 0.0);
  if (has_gaps && shifts != nullptr) kernel.shift_columns(values, nullptr, shifts);
  for (Index k = 0; k < samples.factors.size(); ++k)
    Eigen::Map<Vector>(values.data + k * values.stride, values.rows) *= samples.factors[k];
  if (has_gaps) kernel.clear_gaps(values, present.data, stride);
}

// Sums of the entries, of their squares, and of the marks of presence.
Panel sums_of(const Samples& samples) {
  const Index p = samples.cols();
  return samples.pass({16, 1, p, 3}, [&](const SampleBlock& block, const Block& totals) {
    const Block ones = columns_of(block.spare, 0, 1);

    std::fill_n(ones.data, ones.rows, 1.0);
    kernels().add_cross(block.values, ones, false, totals, block.lookahead);
    kernels().add_cross(block.present, ones, false, columns_of(totals, 2, 1), block.lookahead);
    block.add_squares(totals.data + totals.stride);
  });
}

}  // namespace

void SampleBlock::add_squares(double* totals) const {
  kernels().square_norms(values, per_column);
  Eigen::Map<Vector>(totals, values.cols) += Eigen::Map<Vector>(per_column, values.cols);
}

Panel Samples::pass(const Plan& plan,
                    const std::function<void(const SampleBlock&, const Block&)>& visit) const {
  const Index n = x.rows(), p = cols(), marks = by_entry ? p : 1,
              width = p + marks + plan.spare_columns;
  const Index most = width <= 12 ? 384 : width <= 400 ? 192 : width <= 800 ? 96 : 64;
  // An even number of equal blocks keeps two threads equally busy.
  const Index capacity =
      padded(std::max<Index>(n <= most ? n : ceil_div(n, 2 * ceil_div(n, 2 * most)), 1));
  const Index blocks = ceil_div(n, capacity), size = (plan.rows + 8) * plan.cols + 1;
  const Index pieces = piece_count(
      plan.work * static_cast<double>(n * p),
      std::min({blocks, Index{64}, std::max<Index>(2, std::min(kMostTotals, n * p / 32) / size)}));
  std::vector<Panel> totals(pieces);
  parallel(pieces, [&](Tasks& tasks) {
    const Panel scratch(capacity, width, Panel::Uninitialised());
    scratch.matrix().rightCols(plan.spare_columns).setZero();
    Vector per_column(p);
    std::vector<Span> spans;
    while (const auto piece = tasks.next()) {
      totals[*piece] = Panel(plan.rows, plan.cols);
      for (Index b = piece_start(*piece, pieces, blocks);
           b < piece_start(*piece + 1, pieces, blocks); ++b) {
        const Index row = b * capacity, count = std::min(capacity, n - row), next = row + count;
        Block all = scratch.block();
        all.rows = padded(count);
        spans.clear();
        if (x.shape.empty() && p <= 400)
          locate(part(x.line, next, std::min(capacity, n - next), 0, p), spans);
        Lookahead lookahead =
            spread_over(spans.data(), spans.data() + spans.size(), plan.rows * plan.cols / 48);
        const SampleBlock block{row,
                                count,
                                columns_of(all, 0, p),
                                columns_of(all, p, marks),
                                columns_of(all, p + marks, plan.spare_columns),
                                per_column.data(),
                                lookahead};
        read(*this, block);
        visit(block, totals[*piece].block());
        if (b % 8 == 7 || width > 100) checkpoint();
      }
    }
  });
  for (Index piece = 1; piece < pieces; ++piece) totals[0].matrix() += totals[piece].matrix();
  return std::move(totals[0]);
}

double Samples::stored_nodata() const {
  const double nodata = gaps.nodata.value_or(NAN);
  if (x.line.scalar == Scalar::kFloat16) return static_cast<double>(Eigen::half(nodata));
  return x.line.scalar == Scalar::kFloat32 ? static_cast<float>(nodata) : nodata;
}

void Samples::shift_by_medians() {
  const Index n = x.rows(), p = cols();
  const Indices rows = spread_rows(nullptr, n, n, kTypicalRows);
  Matrix typical(rows.size(), p);
  for (Index i = 0; i < typical.rows(); ++i)
    load_grid(x, rows[i], 0, {&typical(i, 0), 1, p, typical.rows()});
  const auto is_value = [nodata = stored_nodata()](double v) {
    return std::isfinite(v) && v != nodata;
  };
  // A row with a gap may hold anything in its other entries.
  for (Index i = 0; i < typical.rows() && !by_entry && may_have_gaps(); ++i) {
    if (!std::all_of(typical.row(i).begin(), typical.row(i).end(), is_value))
      typical.row(i).fill(NAN);
  }
  Vector medians(p);
  for (Index k = 0; k < p; ++k) {
    double *begin = &typical(0, k), *end = std::partition(begin, begin + typical.rows(), is_value);
    double* middle = begin + (end - begin) / 2;
    std::nth_element(begin, middle, end);
    medians[k] = begin < end ? *middle : NAN;
  }
  shift.resize(0);
  if (!medians.allFinite() && by_entry) {  // Values are rare, so look at every row.
    const Panel sums = sums_of(*this);
    medians = medians.array().isNaN().select(
        sums.matrix().col(0).array() / sums.matrix().col(2).array().max(1.0), medians);
  } else if (!medians.allFinite()) {
    const std::vector<std::uint8_t> present = rows_present();
    const auto first = std::find(present.begin(), present.end(), 1);
    medians.setZero();
    if (first != present.end()) load_grid(x, first - present.begin(), 0, {medians.data(), 1, p, 1});
  }
  shift = std::move(medians);
}

std::vector<std::uint8_t> Samples::rows_present() const {
  if (by_entry || !may_have_gaps()) return {};
  std::vector<std::uint8_t> present(x.rows());
  pass({4}, [&](const SampleBlock& block, const Block&) {
    std::copy_n(block.present.data, block.count, &present[block.row]);
  });
  return present;
}

void Samples::require_finite() const {
  const std::vector<std::uint8_t> present = rows_present();
  lsqcore::require_finite(
      "X", x,
      {present.empty() ? MatrixView{} : column(present.data(), x.rows()), "",
       gaps.nan ? nullptr
                : "fit with nan_policy=\"omit\" to leave such rows out, or with als to fill gaps",
       "drop that row or set the entry to NaN"});
}

// A column whose squares leave the range of double is summed again under a power of two.
Moments moments_of(Samples samples, bool centre) {
  const Index p = samples.cols();
  samples.factors.resize(0);
  if (!centre) samples.shift = Vector::Zero(p);
  if (samples.shift.size() == 0) samples.shift_by_medians();
  Panel sums = sums_of(samples);
  const Eigen::ArrayXd squares = sums.matrix().col(1);
  Vector factors = Vector::Ones(p);
  if (!(squares > 1e-250 && squares < 1e250).all()) {
    if (!squares.allFinite()) samples.require_finite();
    factors = (squares < 1e250).select((squares > 1e-250).select(factors, 0x1p700), 0x1p-700);
    samples.factors = factors;
    sums = sums_of(samples);
    if (!sums.matrix().allFinite())
      throw std::range_error("the differences within X are beyond float64; rescale it");
  }
  const auto total = sums.matrix();
  const Vector counts = samples.by_entry ? Vector(total.col(2)) : Vector::Constant(p, total(0, 2));
  const Eigen::ArrayXd offsets =
      static_cast<double>(centre) * total.col(0).array() / counts.array().max(1.0);
  return {
      counts, samples.shift.array() + offsets / factors.array(),
      (total.col(1).array() - offsets * total.col(0).array()).max(0.0).sqrt() / factors.array()};
}

Projection project(const Samples& samples, const Panel& v, Extras extras) {
  const bool of_residuals = extras == Extras::kResiduals;
  const Index p = samples.cols(), k = v.cols(), below = round_up(p, 8);
  const Matrix back = of_residuals ? Matrix(-v.matrix().transpose()) : Matrix();
  // The totals are the pull, and under it the Gram matrix and the squares.
  const Panel totals = samples.pass(
      {8.0 + 4.0 * static_cast<double>(k), k, below + k + 1, k},
      [&](const SampleBlock& block, const Block& out) {
        const Kernels& kernel = kernels();
        const Block u = columns_of(block.spare, 0, k);
        kernel.product(block.values, v.block().data, v.block().stride, false, u);
        if (of_residuals) {
          kernel.product(u, back.data(), k, true, block.values);
          kernel.square_norms(block.values, block.per_column);
          out.data[below + k] += Eigen::Map<Vector>(block.per_column, p).sum();
        }
        kernel.add_cross(block.values, u, false, out, block.lookahead);
        if (extras != Extras::kNone)
          kernel.add_cross(u, u, false, {out.data + below, 0, k, out.stride}, block.lookahead);
      });
  return {Panel(totals.matrix().topRows(p)), totals.matrix().middleRows(below, k),
          totals.matrix()(below + k, 0)};
}

}  // namespace lsqcore
