#include "lsqcore/gaps.h"

#include "runtime/pool.h"
#include "src/bad_values.h"
#include "src/row_source.h"

namespace lsqcore {

// Only a block that is not finite is looked at by entry.
void classify_rows(const GridView& values, std::uint8_t* kinds) {
  constexpr Index kRows = 128, kColumns = 32;
  const Index n = values.rows(), p = values.cols(), blocks = ceil_div(n, kRows);
  require_view("values", values, n);
  const Index pieces = piece_count(8.0 * static_cast<double>(n * p), blocks);
  parallel_for(pieces, [&](Index piece) {
    alignas(64) double tile[kRows * kColumns];
    const Index end = piece_start(piece + 1, pieces, blocks);
    for (Index row = piece_start(piece, pieces, blocks) * kRows; row < end * kRows; row += kRows) {
      const Index rows = std::min(kRows, n - row), length = padded(rows);
      // Of the sizes in each row. The least and the most pass over NaN, and the sum keeps it.
      double least[kRows], most[kRows], sum[kRows];
      bool all_have_numbers = false, is_all_clean = true;
      for (Index first = 0; first < p; first += kColumns) {
        const Index cols = std::min(kColumns, p - first);
        if (rows < length) std::fill_n(tile, length * cols, 0.0);
        load_grid(values, row, first, {tile, rows, cols, length});
        const bool is_clean = kernels().extremes(tile, length * cols).finite;
        for (Index k = 0; k < cols; ++k) {
          const double* column = tile + k * length;
          if (is_clean || kernels().extremes(column, length).finite) {
            all_have_numbers = true;
            continue;
          }
          if (std::exchange(is_all_clean, false)) {
            for (Index i = 0; i < rows; ++i) least[i] = HUGE_VAL, most[i] = sum[i] = 0;
          }
          for (Index i = 0; i < rows; ++i) {
            const double size = std::abs(column[i]);
            least[i] = size < least[i] ? size : least[i];
            most[i] = size > most[i] ? size : most[i];
            sum[i] += size;
          }
        }
      }
      if (is_all_clean) {
        std::fill_n(kinds + row, rows, all_have_numbers * kHasNumber);
        continue;
      }
      for (Index i = 0; i < rows; ++i) {
        kinds[row + i] = (all_have_numbers || least[i] < HUGE_VAL) * kHasNumber +
                         (sum[i] != sum[i]) * kHasNan + (most[i] == HUGE_VAL) * kHasInfinity;
      }
    }
  });
}

}  // namespace lsqcore
