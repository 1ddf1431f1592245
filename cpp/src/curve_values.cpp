// A nonlinear model at given parameters.
#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/curve_checks.h"

namespace lsqcore {
namespace {

// Calls visit(curve, row, block) on every block of every curve. The block is padded, and its last
// column holds the values. With a `box`, the slopes come before them.
template <class Visit>
void for_each_block(const CurveModel& model, const double* parameters, Index curves, const Box* box,
                    Visit visit) {
  require_model(model);
  if (model.rows() == 0) return;
  const bool with_slopes = box != nullptr;
  const Index p = model.parameters(), cols = with_slopes ? p + 1 : 1;
  const Box open(p);
  const auto source =
      make_source(model, with_slopes ? *box : open, with_slopes ? first_indices(p) : Indices());
  const Index step = source->block_rows, per_curve = ceil_div(source->rows, step);
  const Index blocks = per_curve * curves;
  const Index pieces = piece_count(50.0 * static_cast<double>(blocks * step * cols), blocks);
  parallel(pieces, source->is_native ? pieces : 1, [&](Tasks& tasks) {
    const auto reader = source->reader();
    reader->assume_noise(source->precision);  // A few points may have no slope to size a step by.
    const Buffer storage(step * cols);
    while (const auto piece = tasks.next()) {
      const Index end = piece_start(*piece + 1, pieces, blocks);
      for (Index k = piece_start(*piece, pieces, blocks); k < end; ++k) {
        const Index curve = k / per_curve, row = k % per_curve * step;
        const double* own = parameters + curve * p;
        const Block block{storage.data(), std::min(step, source->rows - row), cols, step};
        if (Eigen::Map<const Vector>(own, p).hasNaN()) {
          std::fill_n(block.data, step * cols, NAN);
        } else {
          reader->move_to(own, with_slopes, nullptr);
          reader->fill(row, block);
        }
        visit(curve, row, block);
      }
    }
  });
}

}  // namespace

void evaluate(const CurveModel& model, const double* parameters, Index curves, double* out) {
  for_each_block(model, parameters, curves, nullptr, [&](Index j, Index row, const Block& block) {
    std::copy_n(block.data, block.rows, out + j * model.rows() + row);
  });
}

void prediction_errors(const CurveModel& model, const CurveFit& fit, double* out) {
  const Index p = model.parameters();
  const auto count = static_cast<std::size_t>(p * fit.curves);
  if (fit.values.size() != count || fit.inseparable.size() != count ||
      fit.roots.size() != count * p)
    throw std::invalid_argument("the fit is not of a model with these parameters");
  const Box box = box_of(fit.lower, fit.upper, p);
  const auto visit = [&](Index j, Index row, const Block& block) {
    Matrix effects = Matrix::Zero(block.rows, p);
    for (Index k = 0; k < p; ++k) {
      Vector sizes = Vector::Zero(block.rows);
      for (Index i = 0; i < p; ++i) {
        const double entry = fit.roots[(j * p + k) * p + i];
        if (entry == 0) continue;  // A fixed parameter may have no finite slope.
        const Eigen::Map<Vector> slopes(block.data + i * block.stride, block.rows);
        effects.col(k) += entry * slopes;
        sizes += (entry * slopes).cwiseAbs();
      }
      if (fit.inseparable[j * p + k] == 2) {
        const auto moves =
            effects.col(k).array().abs() > 1e-3 * sizes.array() + 1e-6 * sizes.maxCoeff();
        effects.col(k) = moves.select(HUGE_VAL, Vector::Zero(block.rows));
      }
    }
    for (Index i = 0; i < block.rows; ++i) {
      const bool is_open = effects.row(i).maxCoeff() == HUGE_VAL;
      out[j * model.rows() + row + i] =
          is_open ? HUGE_VAL : row_norm(&effects(i, 0), p, block.rows);
    }
  };
  for_each_block(model, fit.values.data(), fit.curves, &box, visit);
}

// Cancellation within the model may magnify rounding, which the share of the spread allows for.
bool reproduces(const Formula& formula, const double* parameters, const MatrixView& expected) {
  require_view("the values", expected, formula.rows());
  if (expected.cols != 1) throw std::invalid_argument("the values must have one column");
  std::atomic<bool> agrees{true};
  std::atomic<double> minus_least{-HUGE_VAL}, most{-HUGE_VAL}, worst{0};
  const auto raise = [](std::atomic<double>& to, double value) {
    for (double seen = to; seen < value && !to.compare_exchange_weak(seen, value);) continue;
  };
  for_each_block(formula, parameters, 1, nullptr, [&](Index, Index row, const Block& block) {
    Vector theirs(block.rows);
    kernels().load(part(expected, row, block.rows, 0, 1), theirs.data(), block.rows);
    const Eigen::Map<Vector> ours(block.data, block.rows);
    if (!std::isfinite((ours - theirs).sum())) {
      for (Index i = 0; i < block.rows; ++i) {
        if (std::isfinite(ours[i]) != std::isfinite(theirs[i])) agrees = false;
        if (!std::isfinite(ours[i] - theirs[i])) theirs[i] = block.data[i] = 0;
      }
    }
    raise(worst, (ours - theirs).cwiseAbs().maxCoeff());
    raise(minus_least, -theirs.minCoeff());
    raise(most, theirs.maxCoeff());
  });
  const double size = std::max<double>(most, minus_least);
  return agrees &&
         worst <= std::max(1e-10 * (most + minus_least) + 256 * kEpsilon * size, 0x1p-1000);
}

}  // namespace lsqcore
