#include "src/weights.h"

#include "runtime/pool.h"

namespace lsqcore {
namespace {

struct Summary {
  double largest = 0, smallest = HUGE_VAL, sum = 0;
  Index count = 0;

  void add(const Summary& other) {
    largest = std::max(largest, other.largest);
    smallest = std::min(smallest, other.smallest);
    sum += other.sum;
    count += other.count;
  }
};

// The strip has room for padding.
Summary summarise(double* strip, Index count, double above, double most) {
  const Eigen::Map<Eigen::ArrayXd> weights(strip, count);
  Summary all{weights.maxCoeff(), weights.minCoeff(), weights.sum(), weights.size()};
  if (std::isnan(all.sum) || all.smallest < 0 || std::isinf(all.largest)) throw BadValue{};
  if (all.smallest > above && all.largest <= most) return all;
  if (above == 0 && all.largest <= most) {  // Only zeros drop out.
    std::fill(strip + count, strip + padded(count), NAN);
    const Split zeros = kernels().split(strip, padded(count), 0x1p-1074);
    return {all.largest, zeros.over, all.sum, count - zeros.below};
  }
  Summary band;
  for (const double weight : weights) {
    const bool inside = (weight > above) & (weight <= most);
    band.add({weight * inside, inside ? weight : HUGE_VAL, weight * inside, inside});
  }
  return band;
}

}  // namespace

Weights unit_weights(Index rows) {
  Weights weights;
  weights.count = rows;
  weights.effective_count = static_cast<double>(rows);
  return weights;
}

Weights scan_weights(const MatrixView& view, Index rows, double above, double most) {
  if (view.data == nullptr) return unit_weights(rows);
  constexpr Index kStrip = 1024;
  const Index pieces = piece_count(8.0 * static_cast<double>(rows), 256);
  std::vector<Summary> summaries(pieces);
  parallel_for(pieces, [&](Index piece) {
    alignas(64) double strip[kStrip];
    Summary summary;
    const Index end = piece_start(piece + 1, pieces, rows);
    for (Index row = piece_start(piece, pieces, rows); row < end; row += kStrip) {
      const Index count = std::min(kStrip, end - row);
      kernels().load(part(view, row, count, 0, 1), strip, kStrip);
      summary.add(summarise(strip, count, above, most));
      checkpoint();
    }
    summaries[piece] = summary;
  });
  Summary total;
  for (const Summary& summary : summaries) total.add(summary);

  Weights weights{view, above, total.largest, total.smallest, total.count};
  if (total.count > 0) {
    weights.effective_count = std::isinf(total.sum) ? 1 : total.sum / total.largest;
    weights.exponent = std::ilogb(std::sqrt(total.largest)) + 1;
  }
  return weights;
}

}  // namespace lsqcore
