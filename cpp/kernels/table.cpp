// Compiled for each instruction set, as warp.cpp and curve.cpp are.
#include "kernels/basis.h"
#include "kernels/gaps.h"
#include "kernels/lanes.h"
#include "kernels/products.h"
#include "kernels/reweight.h"
#include "kernels/svd.h"

#define LSQCORE_QUOTE(name) #name
#define LSQCORE_NAME(name) LSQCORE_QUOTE(name)

namespace lsqcore::LSQCORE_ISA {

void warp(const WarpTile& tile);
void run_instructions(const Instruction* instructions, Index count, const Slot* slots, Index rows);
void weigh_curve(const CurveStep& step);

namespace {

Pack* as_packs(double* aligned) { return reinterpret_cast<Pack*>(aligned); }

double saturate(Index rounds) {
  constexpr int kChains = 12;
  volatile double opaque = 0.5;
  const Pack half = opaque;
  Pack chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = k;
  for (Index round = 0; round < rounds; ++round) {
    LSQCORE_UNROLL
    for (int k = 0; k < kChains; ++k) chains[k] = multiply_add(chains[k], half, half);
  }
  for (const Pack chain : chains) opaque = sum(chain);
  return 2.0 * kLanes * kChains * static_cast<double>(rounds);
}

constexpr Kernels make_table() {
  Kernels table{};
  table.name = LSQCORE_NAME(LSQCORE_ISA);
  table.lanes = kLanes;
  table.load = load;
  table.load_shifted = load_shifted;
  table.scale_rows = scale_rows;
  table.square_norms = square_norms<double>;
  table.root_weights = root_weights;
  table.extremes = extremes;
  table.shift_columns = shift_columns;
  table.polynomials = polynomials;
  table.multiply = multiply;
  table.combine = combine;
  table.combine_nested = combine_nested;
  table.fold = fold<double>;
  table.solve = [](const Triangle<double>& r, double* x) { solve(r, as_packs(x)); };
  table.solve_transposed = [](const Triangle<double>& r, double* x) {
    solve_transposed(r, as_packs(x));
  };
  table.estimate = [](const Triangle<double>& r, const double* norms, double* sensitivity,
                      double* scratch) {
    return estimate(r, norms, sensitivity, as_packs(scratch), scratch + r.size * kProbes);
  };
  table.reflect = reflect;
  table.residual = residual<double>;
  table.weigh = weigh;
  table.biweight_sums = biweight_sums;
  table.split = split;
  table.renew_residuals = renew_residuals;
  table.correlate = correlate;
  table.add_cross = add_cross;
  table.product = product;
  table.dots = dots;
  table.add_combination = add_combination;
  table.add_squared_deviations = add_squared_deviations;
  table.reduce_columns = reduce_columns;
  table.reduce_symmetric = reduce_symmetric;
  table.reflect_strip = reflect_strip;
  table.rotate = rotate;
  table.find_gaps = find_gaps;
  table.clear_gaps = clear_gaps;
  table.solve_small_systems = solve_small_systems;
  table.warp = warp;
  table.run_instructions = run_instructions;
  table.weigh_curve = weigh_curve;
  table.lane_scratch = lane_scratch;
  table.solve_lanes = solve_lanes;
  table.saturate = saturate;
  return table;
}

}  // namespace

// A constant, so that no code from this file runs before the CPU has been checked.
extern const Kernels kTable;
constexpr Kernels kTable = make_table();

}  // namespace lsqcore::LSQCORE_ISA
