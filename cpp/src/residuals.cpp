#include "src/residuals.h"

#include "kernels/double_double.h"
#include "runtime/pool.h"

namespace lsqcore {

using host::DoubleDouble;

namespace {

constexpr Index kResponsesPerTask = 32;

struct Cut {
  Index block_rows, chunks, batches;

  explicit Cut(const Trial& trial) {
    const Index n = trial.rows.source.rows(), p = trial.x.high.rows();
    const auto q = static_cast<Index>(trial.responses.size());
    const Index cols = (trial.rows.source.has_low_words() ? 2 : 1) * (p + 1);
    // Many responses read a block many times, so it must stay in the second-level cache.
    const Index least = q > 2 && cols > 300 ? 64 : 128;
    block_rows = std::min(padded(n), padded(std::clamp<Index>(3584 / cols, least, 512)));
    batches = ceil_div(q, kResponsesPerTask);
    // Each chunk keeps a gradient of 16 p q bytes.
    const Index most =
        std::min({ceil_div(n, block_rows), ceil_div(256, batches), (1 << 19) / (p * q + 1)});
    chunks = piece_count(40.0 * static_cast<double>(n) * static_cast<double>((p + 2) * q), most);
  }
};

// One thread's memory for adding blocks of rows to a gradient.
class GradientWorker {
 public:
  GradientWorker(const Trial& trial, const Cut& cut)
      : trial_(trial),
        cut_(cut),
        p_(trial.x.high.rows()),
        reader_(trial.rows, cut.block_rows, BlockReader::Scaling::kExact),
        has_low_(trial.rows.source.has_low_words()),
        x_has_low_(!trial.x.low.isZero(0)),
        scratch_(reader_.stride() * ((has_low_ ? 2 : 1) * p_ + 2) + p_) {}

  void run(Index chunk, Index batch, Gradient& partial) {
    const Index n = trial_.rows.source.rows(), blocks = ceil_div(n, cut_.block_rows),
                stride = reader_.stride();
    const auto q = static_cast<Index>(trial_.responses.size());
    const Words r{scratch_.data(), scratch_.data() + stride};
    const Words a{r.low + stride, has_low_ ? r.low + (1 + p_) * stride : nullptr};
    double* norms = (has_low_ ? a.low : a.high) + p_ * stride;
    const Index last_block = piece_start(chunk + 1, cut_.chunks, blocks);
    for (Index number = piece_start(chunk, cut_.chunks, blocks); number < last_block; ++number) {
      if (number % 8 == 7 || p_ > 256) checkpoint();
      const Index row = number * cut_.block_rows;
      if (reader_.seek(row, std::min(cut_.block_rows, n - row)) == 0) continue;
      const Block block = reader_.read_stored(0, p_, a, trial_.exponents.data());
      kernels().square_norms(block, norms);
      for (Index k = 0; k < p_; ++k) norms[k] = std::sqrt(norms[k]);
      const Index next = row + cut_.block_rows;
      Lookahead lookahead = reader_.look_ahead(next, std::min(cut_.block_rows, n - next), 2 * p_);
      const Index last = piece_start(batch + 1, cut_.batches, q);
      for (Index i = piece_start(batch, cut_.batches, q); i < last; ++i) {
        const Index j = trial_.responses[i];
        if (trial_.rows.source.cols() > p_) {
          reader_.read_stored(p_ + j, 1, r, trial_.exponents.data());
        } else {
          std::fill_n(r.high, 2 * stride, 0.0);
        }
        kernels().residual({block, a.low, norms, trial_.x.high.col(j).data(),
                            x_has_low_ ? trial_.x.low.col(j).data() : nullptr, r.high, r.low,
                            reader_.leftover_weights(), partial.values.high.col(i).data(),
                            partial.values.low.col(i).data(), &partial.square_sums[i], &lookahead});
      }
    }
  }

 private:
  const Trial& trial_;
  const Cut& cut_;
  const Index p_;
  BlockReader reader_;
  const bool has_low_, x_has_low_;
  Buffer scratch_;
};

}  // namespace

void Coefficients::add(Index row, Index col, double change) {
  const auto sum =
      DoubleDouble<double>{high(row, col), low(row, col)} + DoubleDouble<double>{change, 0};
  high(row, col) = sum.high;
  low(row, col) = sum.low;
}

Gradient gradient(const Trial& trial) {
  const Cut cut(trial);
  const Index p = trial.x.high.rows();
  const auto q = static_cast<Index>(trial.responses.size());
  std::vector<Gradient> partials;
  partials.reserve(cut.chunks);
  for (Index c = 0; c < cut.chunks; ++c)
    partials.push_back({Coefficients(Matrix::Zero(p, q)), Vector::Zero(q)});
  parallel(cut.chunks * cut.batches, [&](Tasks& tasks) {
    GradientWorker worker(trial, cut);
    while (const auto task = tasks.next()) {
      const Index chunk = *task / cut.batches;
      worker.run(chunk, *task % cut.batches, partials[chunk]);
    }
  });
  Gradient total = std::move(partials.front());
  for (Index c = 1; c < cut.chunks; ++c) {
    total.square_sums += partials[c].square_sums;
    for (Index j = 0; j < q; ++j) {
      for (Index k = 0; k < p; ++k) {
        total.values.add(k, j, partials[c].values.high(k, j));
        total.values.add(k, j, partials[c].values.low(k, j));
      }
    }
  }
  return total;
}

}  // namespace lsqcore
