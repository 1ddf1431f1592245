#include "src/curve_pass.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr Index kStripRows = 1024, kMostStrips = 64;

Index strip_rows_of(const CurveSource& source) {
  if (!source.is_native) return source.rows;
  const auto cols = static_cast<Index>(source.free.size()) + 1;
  const Index strips =
      std::clamp<Index>(source.rows / std::max(kStripRows, 16 * cols), 1, kMostStrips);
  return round_up(ceil_div(source.rows, strips), source.block_rows);
}

}  // namespace

void fold_rows(const Block& block, double* triangle, double* panels) {
  Lookahead none{nullptr, nullptr, 0};
  kernels().fold({block, block, 0, block.cols, triangle, panels, &none});
}

CurvePass::CurvePass(const CurveSource& source)
    : source_(source),
      stride_(std::max(source.block_rows, padded(static_cast<Index>(source.free.size()) + 1)) + 8),
      strip_rows_(strip_rows_of(source)),
      strips_(ceil_div(source.rows, strip_rows_)),
      workers_(strips_),
      units_(source.free.size() + 1) {
  results_.resize(units_.size() * (units_.size() + 1), strips_);
}

CurvePass::Worker& CurvePass::worker(std::size_t number) {
  Worker& own = workers_[number];
  if (own.reader == nullptr) {
    own.block = Buffer(stride_ * units_.size());
    std::fill_n(own.block.data(), stride_ * units_.size(), 0.0);
    own.panels = Buffer(panel_room(units_.size()));
    own.reader = source_.reader();
  }
  return own;
}

void CurvePass::fold_strips(const CurveData& data, const double* parameters, Index cols,
                            double* values) {
  std::atomic<std::size_t> arrivals{0};
  parallel(strips_, [&](Tasks& tasks) {
    Worker& own = worker(arrivals++);
    own.reader->move_to(parameters, cols > 1, data.roots);
    while (const auto strip = tasks.next()) {
      // Neighbouring strips share cache lines, so each is gathered apart.
      double *result = results_.col(*strip).data(), *triangle = result;
      const Buffer apart(strips_ > 1 ? cols * (cols + 1) : 0);
      if (strips_ > 1) triangle = apart.data();
      std::fill_n(triangle, cols * (cols + 1), 0.0);
      const Index end = std::min(source_.rows, (*strip + 1) * strip_rows_);
      for (Index row = *strip * strip_rows_; row < end; row += source_.block_rows) {
        Block block{own.block.data(), std::min(source_.block_rows, end - row), cols, stride_};
        own.reader->fill(row, block);
        if (values != nullptr)
          std::copy_n(block.data + (cols - 1) * stride_, block.rows, values + row);
        block.rows = block.rows == source_.block_rows ? block.rows : padded(block.rows);
        kernels().weigh_curve(
            {block, data.y + row, data.roots + row, units_.data(), triangle + cols * cols});
        fold_rows(block, triangle, own.panels.data());
        if (cols > 32) checkpoint();
      }
      if (strips_ > 1) std::copy_n(triangle, cols * (cols + 1), result);
    }
  });

  Worker& own = workers_.front();
  double* whole = results_.data();
  for (Index strip = 1; strip < strips_; ++strip) {
    const double* next = results_.col(strip).data();
    const Block block{own.block.data(), padded(cols), cols, stride_};
    for (Index k = 0; k < cols; ++k) {
      double* column = block.data + k * stride_;
      std::fill(std::copy_n(next + k * cols, cols, column), column + block.rows, 0.0);
      whole[cols * cols + k] = std::max(whole[cols * cols + k], next[cols * cols + k]);
    }
    fold_rows(block, whole, own.panels.data());
  }
}

// Columns are rarely out of range, and only those that are cost a second pass.
bool CurvePass::run(const CurveData& data, const double* parameters, Index cols, double* values) {
  units_.setOnes();
  fold_strips(data, parameters, cols, values);
  bool is_in_range = true;
  for (Index k = 0; k < cols; ++k) {
    const double largest = results_(cols * cols + k, 0);
    if (!(largest < HUGE_VAL)) return false;
    if (largest == 0 || (largest > 0x1p-200 && largest < 0x1p200)) continue;
    units_[k] = std::ldexp(1.0, -std::max(std::ilogb(largest), -1000));
    is_in_range = false;
  }
  if (!is_in_range) fold_strips(data, parameters, cols, nullptr);
  return std::isfinite(results_.col(0).head(cols * cols).sum());
}

bool CurvePass::linearise(const CurveData& data, const double* parameters, Linearisation& out) {
  const Index cols = units_.size();
  if (!run(data, parameters, cols, nullptr)) return false;
  out.error = reader().slope_error;
  out.triangle.resize(cols, cols);
  out.norms.resize(cols);
  for (Index k = 0; k < cols; ++k) {
    const double* column = results_.data() + k * cols;
    double square = 0;
    for (Index i = 0; i <= k; ++i) square += column[i] * column[i];
    const double norm = std::sqrt(square), inverse = norm > 0 ? 1 / norm : 0;
    for (Index i = 0; i < cols; ++i) out.triangle(i, k) = column[i] * inverse;
    out.norms[k] = norm / units_[k];
  }
  return out.norms.maxCoeff() < HUGE_VAL;
}

double CurvePass::residual_norm(const CurveData& data, const double* parameters, double* values) {
  return run(data, parameters, 1, values) ? results_(0, 0) / units_[0] : HUGE_VAL;
}

}  // namespace lsqcore
