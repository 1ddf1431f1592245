// Householder QR of a triangle stacked on a block of rows, left-looking by groups of columns.
//
// Reflections are made kPanelColumns at a time and applied to a tile of columns in two passes: all
// the products V'B, then B += V W. The panel's Gram matrix V'V corrects each product for the
// reflections before it. Both passes keep a whole panel-by-tile matrix in registers, and so run at
// the rate of the multiply-add units.
#pragma once
#include "kernels/fetcher.h"
#include "kernels/reflector.h"
#include "kernels/seed.h"

namespace lsqcore::LSQCORE_ISA {

constexpr int kTileColumns = kRegisters == 32 ? 6 : 3;

template <class Entry>
class Folder {
 public:
  explicit Folder(const FoldStep<Entry>& step)
      : step_(step), rows_(step.block.rows), stride_(step.block.stride), pivots_(step.block.cols) {}

  void run() {
    const Index end = step_.first + step_.group.cols;
    for (Index j = 0; j < lesser(pivots_, end); j += kPanelColumns) {
      Panel& panel = reinterpret_cast<Panel*>(step_.panels)[j / kPanelColumns];
      double* v = step_.block.data + j * stride_;
      if constexpr (kOneProblem<Entry>) {
        if (j >= step_.filled && !seed(j, panel.seed)) return;
        if (rows_ == 0) continue;
      }
      with_constant<kPanelColumns>(pivots_ - j, [&](auto width) {
        constexpr int kWidth = decltype(width)::value;
        Index k = step_.first;
        if (j >= step_.first) {
          factor_panel<kWidth, 0>(v, step_.r + j * pivots_ + j, panel, nullptr);
          k = j + kWidth;
        }
        for (; k < end; k += kTileColumns) {
          double* b = step_.group.data + (k - step_.first) * stride_;
          with_constant<kTileColumns>(end - k, [&](auto count) {
            constexpr int kCount = decltype(count)::value;
            Entry multiples[kWidth][kCount];
            this->project(v, b, step_.r + k * pivots_ + j, panel, multiples);
            this->update(v, b, multiples);
          });
        }
      });
    }
  }

 private:
  struct Panel {
    Reflector<Entry> reflectors[kPanelColumns];
    Entry gram[kPanelColumns][kPanelColumns];
    Seed seed;
  };
  static_assert(sizeof(Panel) <= kEntriesPerPanel * sizeof(Entry));

  // Moves the last rows of the block into the panel's empty rows of R. False if there are none
  // left.
  bool seed(Index j, Seed& seed) {
    const Index last = step_.block.rows - (j - step_.filled) - kPanelColumns;
    if (last < 0) return false;
    if (j + kPanelColumns > pivots_) return true;
    Index k = step_.first;
    if (j >= k) {
      seed.start(step_.block.data + j * stride_ + last, stride_, step_.r + j * pivots_ + j,
                 pivots_);
      k = j + kPanelColumns;
    }
    for (; k < step_.first + step_.group.cols; ++k) {
      seed.move(step_.group.data + (k - step_.first) * stride_ + last, step_.r + k * pivots_ + j);
    }
    rows_ = (last + kStep - 1) / kStep * kStep;
    return true;
  }

  // One pass applies reflection J - 1 to the rest of the panel and takes the products of the new
  // column J with every column: those on its left for V'V, the others for reflection J.
  template <int Width, int J>
  LSQCORE_OUT_OF_LINE void factor_panel(double* v, Entry* r, Panel& panel,
                                        const Entry* previous) const {
    constexpr int kUnroll = Width > 2 ? 2 : 4;
    Pack sums[kUnroll][Width], multiples[Width];
    LSQCORE_UNROLL
    for (int k = 0; k < Width; ++k) {
      multiples[k] = J > 0 && k >= J ? Pack(previous[k]) : Pack(0.0);
      LSQCORE_UNROLL
      for (int u = 0; u < kUnroll; ++u) sums[u][k] = 0.0;
    }
    const Index rows = rows_, stride = stride_;
    Fetcher fetcher(*step_.lookahead, v, rows / kLanes);
    for (Index i = 0; i < rows; i += kUnroll * kLanes) {
      LSQCORE_UNROLL
      for (int u = 0; u < kUnroll; ++u) {
        double* row = v + i + u * kLanes;
        Pack x[Width];
        fetcher.fetch();
        LSQCORE_UNROLL
        for (int k = 0; k < Width; ++k) x[k] = Pack::load(row + k * stride);
        if constexpr (J > 0) {
          LSQCORE_UNROLL
          for (int k = J; k < Width; ++k) {
            x[k] = multiply_add(x[J - 1], multiples[k], x[k]);
            x[k].store(row + k * stride);
          }
        }
        LSQCORE_UNROLL
        for (int k = 0; k < Width; ++k) sums[u][k] = multiply_add(x[J], x[k], sums[u][k]);
      }
    }
    Entry next[Width];
    LSQCORE_UNROLL
    for (int k = 0; k < Width; ++k) {
      LSQCORE_UNROLL
      for (int u = 1; u < kUnroll; ++u) sums[0][k] = sums[0][k] + sums[u][k];
      const Entry product = total<Entry>(sums[0][k]);
      if (k < J) panel.gram[J][k] = product;
      if (k == J) panel.reflectors[J] = Reflector<Entry>::make(r[J * pivots_ + J], product);
      if (k > J) next[k] = panel.reflectors[J].apply(r[k * pivots_ + J], product);
    }
    if constexpr (J + 1 < Width) factor_panel<Width, J + 1>(v, r, panel, next);
  }

  // Updates the tile's entries of R and finds W.
  template <int Width, int Count>
  LSQCORE_OUT_OF_LINE void project(const double* v, const double* b, Entry* r, const Panel& panel,
                                   Entry (&multiples)[Width][Count]) const {
    Pack sums[Width][Count];
    LSQCORE_UNROLL
    for (int e = 0; e < Width * Count; ++e) sums[e / Count][e % Count] = 0.0;
    const Index rows = rows_, stride = stride_;
    Fetcher fetcher(*step_.lookahead, v, rows / kLanes);
    for (Index i = 0; i < rows; i += kLanes) {
      Pack x[Count];
      fetcher.fetch();
      LSQCORE_UNROLL
      for (int k = 0; k < Count; ++k) x[k] = Pack::load(b + k * stride + i);
      LSQCORE_UNROLL
      for (int j = 0; j < Width; ++j) {
        const Pack y = Pack::load(v + j * stride + i);
        LSQCORE_UNROLL
        for (int k = 0; k < Count; ++k) sums[j][k] = multiply_add(y, x[k], sums[j][k]);
      }
    }
    LSQCORE_UNROLL
    for (int j = 0; j < Width; ++j) {
      LSQCORE_UNROLL
      for (int k = 0; k < Count; ++k) {
        Entry product = total<Entry>(sums[j][k]);
        LSQCORE_UNROLL
        for (int l = 0; l < j; ++l)
          product = multiply_add(panel.gram[j][l], multiples[l][k], product);
        multiples[j][k] = panel.reflectors[j].apply(r[k * pivots_ + j], product);
      }
    }
  }

  // B += V W.
  template <int Width, int Count>
  LSQCORE_OUT_OF_LINE void update(const double* v, double* b,
                                  const Entry (&multiples)[Width][Count]) const {
    Pack w[Width][Count];
    LSQCORE_UNROLL
    for (int e = 0; e < Width * Count; ++e)
      w[e / Count][e % Count] = multiples[e / Count][e % Count];
    const Index rows = rows_, stride = stride_;
    Fetcher fetcher(*step_.lookahead, v, rows / kLanes);
    for (Index i = 0; i < rows; i += kLanes) {
      Pack x[Count];
      fetcher.fetch();
      LSQCORE_UNROLL
      for (int k = 0; k < Count; ++k) x[k] = Pack::load(b + k * stride + i);
      LSQCORE_UNROLL
      for (int j = 0; j < Width; ++j) {
        const Pack y = Pack::load(v + j * stride + i);
        LSQCORE_UNROLL
        for (int k = 0; k < Count; ++k) x[k] = multiply_add(y, w[j][k], x[k]);
      }
      LSQCORE_UNROLL
      for (int k = 0; k < Count; ++k) x[k].store(b + k * stride + i);
    }
  }

  const FoldStep<Entry>& step_;
  Index rows_;  // Those that have not moved into R, padded.
  const Index stride_, pivots_;
};

template <class Entry>
void fold(const FoldStep<Entry>& step) {
  Folder<Entry>(step).run();
}

}  // namespace lsqcore::LSQCORE_ISA
