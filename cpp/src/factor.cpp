#include "src/factor.h"

#include <atomic>

#include "runtime/pool.h"

namespace lsqcore {
namespace {

// A panel and a tile of this many rows fit a 32 kB first-level cache, and a group of columns a 256
// kB second-level one.
constexpr Index kBlockRows = 384;
constexpr Index kGroupColumns = 48;
constexpr double kMostChunks = 256;
constexpr double kFactorBytes = 12e6;  // For the factors of all the chunks together.

// Rows are cut into chunks, each with a factor of its own, and chunks into blocks. The cut depends
// on the shape alone.
struct Plan {
  Index rows, chunks, blocks_per_chunk, block_rows, groups;
  bool from_empty;
  bool seeds;  // Whether the first rows of a chunk move straight into its empty factor.

  Plan(Index n, Index pivots, Index cols, bool from_empty)
      : rows(n),
        chunks(1),
        groups(ceil_div(cols, kGroupColumns)),
        from_empty(from_empty),
        seeds(from_empty && pivots >= 32) {
    // A merge costs as much as `pivots` rows. Under the square root, the share of merging falls as
    // the number of chunks rises.
    const double p = static_cast<double>(std::max<Index>(pivots, 1));
    const double height = static_cast<double>(n), width = static_cast<double>(cols);
    const double most =
        std::min({from_empty ? kMostChunks : 1, std::sqrt(height / (6 * p)),
                  2 * height * width * (p + 8) / (2 * kTaskWork), kFactorBytes / (8 * p * width)});
    while (static_cast<double>(2 * chunks) <= most) chunks *= 2;
    blocks_per_chunk = std::max<Index>(1, ceil_div(n, chunks * kBlockRows));
    // An even number of blocks, and at least four, keeps two threads equally busy in a wavefront.
    if (chunks == 1 && groups > 2 && n >= 256)
      blocks_per_chunk = std::max<Index>(4, round_up(blocks_per_chunk, 2));
    block_rows = padded(ceil_div(n, chunks * blocks_per_chunk));
  }

  Index first_row(Index chunk, Index block) const {
    return std::min(rows, (chunk * blocks_per_chunk + block) * block_rows);
  }
  Index count_from(Index row) const { return std::min(block_rows, rows - row); }
};

// One thread's memory for folding blocks into a factor.
class BlockFolder {
 public:
  BlockFolder(const WeightedRows& rows, const Plan& plan, Index pivots, const int* exponents)
      : plan_(plan),
        exponents_(exponents),
        reader_(rows, plan.block_rows, BlockReader::Scaling::kRoot),
        kept_cols_(round_up(pivots, kGroupColumns)),
        block_size_(reader_.stride() * std::min(rows.source.cols(), kept_cols_ + kGroupColumns)),
        scratch_(block_size_ + ceil_div(pivots, kPanelColumns) * kEntriesPerPanel) {}

  // Group g touches only its own columns of the factor, so several threads can fold successive
  // blocks into one factor, each a group behind the last. turns[g] counts the blocks that have done
  // group g.
  void fold(Factor& factor, Index chunk, Index block, std::atomic<Index>* turns) {
    const Index row = plan_.first_row(chunk, block);
    const Index length = reader_.seek(row, plan_.count_from(row));
    const Block pivot_block{scratch_.data(), length, factor.pivots, reader_.stride()};
    const bool is_first = plan_.from_empty && block == 0;
    const Index filled = plan_.seeds ? block * plan_.block_rows : factor.pivots;
    const Index next = turns == nullptr ? plan_.first_row(chunk, block + 1) : plan_.rows;
    Lookahead lookahead =
        reader_.look_ahead(next, plan_.count_from(next), fold_loops(factor.pivots, factor.cols()));
    for (Index g = 0; g < plan_.groups; ++g) {
      const Index first = g * kGroupColumns, cols = std::min(kGroupColumns, factor.cols() - first);
      // Groups past the pivots leave nothing that later ones need, so they share one place.
      double* place = scratch_.data() + std::min(first, kept_cols_) * reader_.stride();
      const Block group = length > 0 ? reader_.read(first, cols, {place, nullptr}) : Block{};
      if (turns != nullptr) wait_for(turns[g], block);
      if (length > 0) {
        factor.admit(group, first, exponents_ + first);
        kernels().fold({pivot_block, group, first, filled, factor.r.data(),
                        scratch_.data() + block_size_, &lookahead});
        add_residuals(factor, group, first);
        for (Index k = first; is_first && k < std::min(first + cols, factor.first_sines.size());
             ++k) {
          factor.first_sines[k] = factor.r(k, k) / std::sqrt(factor.square_norms[k]);
        }
      }
      if (turns != nullptr) turns[g].store(block + 1, std::memory_order_release);
      checkpoint();
    }
  }

 private:
  static void add_residuals(Factor& factor, const Block& group, Index first) {
    const Index skipped = std::clamp<Index>(factor.pivots - first, 0, group.cols);
    const Index count = group.cols - skipped;
    double squares[kGroupColumns];
    kernels().square_norms({group.data + skipped * group.stride, group.rows, count, group.stride},
                           squares);
    for (Index k = 0; k < count; ++k) {
      factor.residual_squares[first + skipped + k - factor.pivots] += squares[k];
    }
  }

  const Plan& plan_;
  const int* exponents_;
  BlockReader reader_;
  const Index kept_cols_, block_size_;
  Buffer scratch_;
};

// Folds each chunk into its factor. Both schedules do the same arithmetic in the same order.
void fold_chunks(const WeightedRows& rows, const Plan& plan, const int* exponents,
                 Factor* factors) {
  const Index pivots = factors->pivots;
  const bool worth_sharing = plan.groups > 1 && plan.blocks_per_chunk > 1;
  const Index threads = worth_sharing ? team_limit() : 1;
  if (plan.chunks % threads == 0 || plan.chunks >= 4 * threads) {
    return parallel(plan.chunks, [&](Tasks& tasks) {
      BlockFolder folder(rows, plan, pivots, exponents);
      while (const auto chunk = tasks.next()) {
        for (Index block = 0; block < plan.blocks_per_chunk; ++block) {
          folder.fold(factors[*chunk], *chunk, block, nullptr);
        }
      }
    });
  }
  std::vector<std::atomic<Index>> turns(plan.chunks * plan.groups);
  parallel(plan.chunks * plan.blocks_per_chunk, plan.chunks * plan.groups, [&](Tasks& tasks) {
    BlockFolder folder(rows, plan, pivots, exponents);
    while (const auto task = tasks.next()) {
      const Index chunk = *task % plan.chunks;
      folder.fold(factors[chunk], chunk, *task / plan.chunks, &turns[chunk * plan.groups]);
    }
  });
}

// Adds rows to a short factor, which must stay short.
void append(Factor& factor, const WeightedRows& rows, const int* exponents) {
  const Index n = rows.source.rows(), cols = factor.cols();
  Index filled = factor.r.rows();
  factor.r.conservativeResizeLike(Matrix::Zero(filled + rows.weights.count, cols));
  BlockReader reader(rows, std::min(n, kBlockRows), BlockReader::Scaling::kRoot);
  const Buffer scratch(reader.stride() * kGroupColumns);
  for (Index row = 0; row < n; row += kBlockRows) {
    checkpoint();
    if (reader.seek(row, std::min(kBlockRows, n - row)) == 0) continue;
    for (Index first = 0; first < cols; first += kGroupColumns) {
      const Block group =
          reader.read(first, std::min(kGroupColumns, cols - first), {scratch.data(), nullptr});
      factor.admit(group, first, exponents + first);
      for (Index j = 0; j < group.cols; ++j) {
        std::copy_n(group.data + j * group.stride, reader.rows_in_band(),
                    &factor.r(filled, first + j));
      }
    }
    filled += reader.rows_in_band();
  }
}

// The rare side of Factor::admit. Returns the column's new sum of squares.
double rescale(Factor& factor, Index k, Eigen::Map<Vector> column, int incoming) {
  const double largest = column.cwiseAbs().maxCoeff();
  if (std::isinf(largest)) throw BadValue{};
  if (largest == 0) return 0;
  const int size = std::ilogb(largest) + incoming;
  int& exponent = factor.exponents[k];
  if (factor.square_norms[k] == 0 || size > exponent + 190) {
    const int change = exponent - size;
    scale_by_power_of_two(factor.r.col(k).data(), factor.r.rows(), change);
    scale_by_power_of_two(&factor.square_norms[k], 1, 2 * change);
    if (k >= factor.pivots) {
      scale_by_power_of_two(&factor.residual_squares[k - factor.pivots], 1, 2 * change);
    }
    exponent = size;
  }
  scale_by_power_of_two(column.data(), column.size(), incoming - exponent);
  double square = 0;
  kernels().square_norms({column.data(), column.size(), 1, 0}, &square);
  return square;
}

}  // namespace

Factor::Factor(Index rows, Index pivots, Index cols, int exponent)
    : pivots(pivots),
      r(Matrix::Zero(rows, cols)),
      exponents(cols, exponent),
      square_norms(Vector::Zero(cols)),
      residual_squares(Vector::Zero(cols - pivots)) {}

void Factor::admit(const Block& group, Index first, const int* incoming) {
  double squares[kGroupColumns];
  kernels().square_norms(group, squares);
  for (Index j = 0; j < group.cols; ++j) {
    const Index k = first + j;
    double square = squares[j];
    if (std::isnan(square)) throw BadValue{};
    if (incoming[j] != exponents[k] || square > 0x1p400 || square_norms[k] + square < 0x1p-400) {
      square = rescale(*this, k, {group.data + j * group.stride, group.rows}, incoming[j]);
    }
    square_norms[k] += square;
  }
}

void Factor::merge(const Factor& other) {
  if (r.rows() + other.r.rows() < pivots) {
    return append(*this, {ArrayRows(view_of(other.r)), unit_weights(other.r.rows())},
                  other.exponents.data());
  }
  if (is_short()) {
    const Factor rows = std::exchange(*this, Factor(pivots, pivots, cols(), 0));
    exponents = rows.exponents;
    merge(rows);
  }
  // The other's residual norms make one more row, so that they are rescaled with their columns.
  Matrix stacked = Matrix::Zero(other.r.rows() + 1, cols());
  stacked.topRows(other.r.rows()) = other.r;
  stacked.bottomRightCorner(1, responses()) = other.residual_squares.cwiseSqrt().transpose();
  fold_chunks({ArrayRows(view_of(stacked)), unit_weights(stacked.rows())},
              Plan(stacked.rows(), pivots, cols(), false), other.exponents.data(), this);
}

Factor factorize(const WeightedRows& rows, Index pivots) {
  const Index cols = rows.source.cols();
  const int exponent = rows.weights.exponent;
  const std::vector<int> incoming(cols, exponent);
  if (rows.weights.count < pivots) {
    Factor factor(0, pivots, cols, exponent);
    append(factor, rows, incoming.data());
    return factor;
  }
  const Plan plan(rows.source.rows(), pivots, cols, true);
  std::vector<Factor> factors;
  factors.reserve(plan.chunks);
  for (Index c = 0; c < plan.chunks; ++c) factors.emplace_back(pivots, pivots, cols, exponent);
  if (plan.rows > 4 * kBlockRows) factors.front().first_sines.setZero(pivots);
  fold_chunks(rows, plan, incoming.data(), factors.data());
  for (Index gap = 1; gap < plan.chunks; gap *= 2) {
    parallel_for(plan.chunks / (2 * gap),
                 [&](Index pair) { factors[2 * gap * pair].merge(factors[2 * gap * pair + gap]); });
  }
  return std::move(factors.front());
}

}  // namespace lsqcore
