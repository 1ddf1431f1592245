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
    block_rows = std::min(padded(n), padded(std::clamp<Index>(4096 / (p + 1), 128, 512)));
    batches = ceil_div(q, kResponsesPerTask);
    // Each chunk keeps a gradient of 16 p q bytes.
    const Index most =
        std::min({ceil_div(n, block_rows), ceil_div(256, batches), (1 << 19) / (p * q + 1)});
    chunks = piece_count(40.0 * static_cast<double>(n) * static_cast<double>((p + 2) * q), most);
  }
};

// One thread's memory. With `partial`, adds to that gradient; otherwise feeds the sink.
class ResidualWorker {
 public:
  ResidualWorker(const Trial& trial, const Cut& cut)
      : trial_(trial),
        cut_(cut),
        p_(trial.x.high.rows()),
        reader_(trial.rows, cut.block_rows, BlockReader::Scaling::kExact),
        scratch_(reader_.stride() * (p_ + 2) + p_) {}

  void run(Index chunk, Index batch, Gradient* partial, const ResidualSink* sink) {
    const Index n = trial_.rows.source.rows(), blocks = ceil_div(n, cut_.block_rows);
    const auto q = static_cast<Index>(trial_.responses.size());
    double* r = scratch_.data() + p_ * reader_.stride();
    double* r_low = r + reader_.stride();
    double* norms = r_low + reader_.stride();
    const Index last_block = piece_start(chunk + 1, cut_.chunks, blocks);
    for (Index block = piece_start(chunk, cut_.chunks, blocks); block < last_block; ++block) {
      checkpoint();
      const Index row = block * cut_.block_rows, count = std::min(cut_.block_rows, n - row);
      if (reader_.seek(row, count) == 0) continue;
      const Block a = read(0, p_, scratch_.data());
      kernels().square_norms(a, norms);
      for (Index k = 0; k < p_; ++k) norms[k] = std::sqrt(norms[k]);
      const Index last = piece_start(batch + 1, cut_.batches, q);
      for (Index i = piece_start(batch, cut_.batches, q); i < last; ++i) {
        const Index j = trial_.responses[i];
        if (trial_.rows.source.cols() > p_) {
          read(p_ + j, 1, r);
        } else {
          std::fill_n(r, a.rows, 0.0);
        }
        std::fill_n(r_low, a.rows, 0.0);
        ResidualStep<double> step{a,
                                  nullptr,
                                  norms,
                                  trial_.x.high.col(j).data(),
                                  trial_.x.low.col(j).data(),
                                  r,
                                  r_low,
                                  reader_.leftover_weights(),
                                  nullptr,
                                  nullptr,
                                  nullptr};
        if (partial != nullptr) {
          step.gradient = partial->values.high.col(i).data();
          step.gradient_low = partial->values.low.col(i).data();
          step.square_sum = &partial->square_sums[i];
        }
        kernels().residual(step);
        if (sink != nullptr) (*sink)(row, count, j, r);
      }
    }
  }

 private:
  Block read(Index col, Index cols, double* out) const {
    const Block block = reader_.read(col, cols, out);
    for (Index k = 0; k < cols; ++k) {
      scale_by_power_of_two(out + k * block.stride, block.rows,
                            trial_.rows.weights.exponent - trial_.exponents[col + k]);
    }
    return block;
  }

  const Trial& trial_;
  const Cut& cut_;
  const Index p_;
  BlockReader reader_;
  Buffer scratch_;
};

void run(const Trial& trial, const Cut& cut, Gradient* partials, const ResidualSink* sink) {
  parallel(cut.chunks * cut.batches, [&](Tasks& tasks) {
    ResidualWorker worker(trial, cut);
    while (const auto task = tasks.next()) {
      const Index chunk = *task / cut.batches;
      worker.run(chunk, *task % cut.batches, partials ? partials + chunk : nullptr, sink);
    }
  });
}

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
  run(trial, cut, partials.data(), nullptr);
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

void stream_residuals(const Trial& trial, const ResidualSink& sink) {
  if (trial.rows.source.rows() > 0 && !trial.responses.empty())
    run(trial, Cut(trial), nullptr, &sink);
}

}  // namespace lsqcore
