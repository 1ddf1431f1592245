// Small problems of a stack, one in each SIMD lane: factor, solve, estimate the error, and refine
// once if need be. No lane's result depends on another's. The caller looks at each lane's outputs
// and solves the doubtful problems again on their own.
#pragma once
#include "kernels/error_model.h"
#include "kernels/fold.h"
#include "kernels/load.h"
#include "kernels/residual.h"
#include "kernels/triangle.h"

namespace lsqcore::LSQCORE_ISA {

// Carves the scratch into arrays, with one Pack for each entry of one problem.
struct LaneArrays {
  Index rows, stride;  // Of a column, in doubles.
  double *block, *spare, *weights, *factors, *leftover, *r_low;
  Pack *r, *panels, *sensitivity, *temporary, *gradient, *gradient_low, *doubts;
  Index used = 0;

  LaneArrays(double* scratch, Index n, Index p, Index q)
      : rows((n * kLanes + kStep - 1) / kStep * kStep), stride(rows + 8) {
    const auto doubles = [&](Index count) {
      used += count;
      return scratch == nullptr ? nullptr : scratch + used - count;
    };
    const auto packs = [&](Index count) {
      return reinterpret_cast<Pack*>(doubles(count * kLanes));
    };
    block = doubles(stride * (p + q));
    spare = doubles(stride * (p + q));
    weights = doubles(stride);
    factors = doubles(stride);
    leftover = doubles(stride);
    r_low = doubles(stride);
    r = packs(p * (p + q));
    panels = packs((p / kPanelColumns + 1) * kEntriesPerPanel);
    sensitivity = packs(p);
    temporary = packs(p * kProbeWidth<Pack>);
    gradient = packs(p);
    gradient_low = packs(p);
    doubts = packs(q);
  }
};

inline Index lane_scratch(Index n, Index p, Index q) { return LaneArrays(nullptr, n, p, q).used; }

// Interleaves `count` matrices. To `load` they are the rows of one matrix, which it transposes.
inline void load_lanes(const MatrixView& first, Index step, int count, double* to, Index stride,
                       double* spare) {
  const Index n = first.rows, cols = first.cols;
  const auto load_across = [&](const void* data, Index entries, Index entry_stride, double* out) {
    load({data, count, entries, step, entry_stride, first.scalar, first.byte_swapped}, out, kLanes);
  };
  if (cols > 1 && first.row_stride == cols * first.col_stride) {
    load_across(first.data, n * cols, first.col_stride, spare);
    for (Index k = 0; k < cols; ++k, to += stride, spare += kLanes) {
      LSQCORE_UNROLL
      for (Index i = 0; i < n; ++i) Pack::load(spare + i * cols * kLanes).store(to + i * kLanes);
    }
  } else {
    for (Index k = 0; k < cols; ++k) {
      load_across(static_cast<const char*>(first.data) + k * first.col_stride, n, first.row_stride,
                  to + k * stride);
    }
  }
}

class LaneGroup {
 public:
  explicit LaneGroup(const LaneStep& step)
      : step_(step),
        p_(step.a.cols),
        q_(step.b.cols),
        at_(step.scratch, step.a.rows, p_, q_),
        norms_(reinterpret_cast<Pack*>(step.norms)),
        x_(reinterpret_cast<Pack*>(step.x)),
        rss_(reinterpret_cast<Pack*>(step.rss)),
        weighted_(step.weights.data != nullptr) {}

  void run() const {
    const Pack effective_rows = weighted_ ? load_weights() : static_cast<double>(step_.a.rows);
    load_rows(nullptr);
    square_norms(columns(p_ + q_), norms_);
    for (Index k = 0; k < p_ + q_; ++k) norms_[k] = sqrt(norms_[k]);
    for (Index e = 0; e < p_ * (p_ + q_); ++e) at_.r[e] = 0.0;
    fold<Pack>({columns(p_), columns(p_ + q_), 0, p_, at_.r, at_.panels, step_.lookahead});

    const Spectrum<Pack> spectrum =
        estimate(triangle(), norms_, at_.sensitivity, at_.temporary, at_.gradient);
    (spectrum.norm * spectrum.inverse_norm).store(step_.condition);
    const ErrorModel<Pack> model(triangle(), norms_, at_.sensitivity, spectrum, effective_rows,
                                 false);
    for (Index j = 0; j < q_; ++j) {
      Pack* x = x_ + j * p_;
      for (Index k = 0; k < p_; ++k) x[k] = at_.r[(p_ + j) * p_ + k];
      solve(triangle(), x);
      rss_[j] = square_norm<Pack>(at_.block + (p_ + j) * at_.stride, at_.rows);
      const auto error = model.after_factoring(x, norms_[p_ + j], sqrt(rss_[j]));
      at_.doubts[j] = where_less(0.0, model.excess(x, error), 1.0);
    }

    bool reloaded = false;
    for (Index j = 0; j < q_; ++j) {
      if (sum(at_.doubts[j]) == 0) continue;
      if (!reloaded) load_rows(at_.leftover);
      reloaded = true;
      refine(j, model);
    }
  }

 private:
  Block columns(Index count) const { return {at_.block, at_.rows, count, at_.stride}; }
  Triangle<Pack> triangle() const { return {at_.r, p_, p_}; }

  // Returns the sum of the weights over the largest.
  Pack load_weights() const {
    load_lanes(step_.weights, step_.weights_step, step_.count, at_.weights, at_.stride, nullptr);
    Pack largest = 0.0, minus_smallest = -HUGE_VAL, all = 0.0;
    for (Index i = 0; i < at_.rows; i += kLanes) {
      const Pack weight = Pack::load(at_.weights + i);
      largest = max(largest, weight);
      minus_smallest = max(minus_smallest, -(weight + where_less(weight, 0x1p-1074, HUGE_VAL)));
      all = all + (weight + where_less(weight, 0.0, HUGE_VAL));
    }
    (all * 0.0 - largest / minus_smallest).store(step_.weight_range);
    return all / largest;
  }

  // With `leftover`, rows are scaled exactly, as Kernels::root_weights describes.
  void load_rows(double* leftover) const {
    // A NaN in the last group would have spread to the padding.
    for (Index k = 0; k < p_ + q_; ++k) {
      LSQCORE_UNROLL
      for (int u = 1; u < kPacksPerStep; ++u)
        Pack(0.0).store(at_.block + k * at_.stride + at_.rows - u * kLanes);
    }
    load_lanes(step_.a, step_.a_step, step_.count, at_.block, at_.stride, at_.spare);
    load_lanes(step_.b, step_.b_step, step_.count, at_.block + p_ * at_.stride, at_.stride,
               at_.spare);
    if (!weighted_) return;
    root_weights(at_.weights, at_.rows, 1.0, at_.factors, leftover);
    scale_rows(columns(p_ + q_), at_.factors, at_.block, at_.stride);
  }

  void refine(Index j, const ErrorModel<Pack>& model) const {
    Pack *x = x_ + j * p_, *change = at_.gradient, rss = 0.0;
    for (Index k = 0; k < p_; ++k) change[k] = at_.gradient_low[k] = 0.0;
    for (Index i = 0; i < at_.rows; i += kLanes) Pack(0.0).store(at_.r_low + i);
    residual<Pack>({columns(p_), nullptr, norms_, x, nullptr, at_.block + (p_ + j) * at_.stride,
                    at_.r_low, weighted_ ? at_.leftover : nullptr, change, at_.gradient_low, &rss,
                    step_.lookahead});
    solve_transposed(triangle(), change);
    Pack step_square = 0.0;
    for (Index k = 0; k < p_; ++k) step_square = multiply_add(change[k], change[k], step_square);
    solve(triangle(), change);
    const Pack doubt = at_.doubts[j];
    const auto choose = [doubt](Pack refined, Pack plain) {
      return where_less(0.5, doubt, refined) + where_less(doubt, 0.5, plain);
    };
    for (Index k = 0; k < p_; ++k) x[k] = choose(x[k] + change[k], x[k]);
    rss_[j] = choose(max(rss - step_square, 0.0), rss_[j]);
    const Pack excess = model.excess(x, model.after_step(sqrt(step_square))) * doubt;
    (Pack::load(step_.condition) + where_less(0.0, excess, NAN)).store(step_.condition);
  }

  const LaneStep& step_;
  const Index p_, q_;
  const LaneArrays at_;
  Pack *const norms_, *const x_, *const rss_;
  const bool weighted_;
};

inline void solve_lanes(const LaneStep& step) { LaneGroup(step).run(); }

}  // namespace lsqcore::LSQCORE_ISA
