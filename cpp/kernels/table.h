// The hot loops, as one table of functions per instruction set.
//
// Code built for every instruction set includes this file, so it holds plain data alone: an inline
// function here could be emitted with AVX instructions and then be linked into the baseline.
#pragma once
#include "lsqcore/loss.h"
#include "lsqcore/operation.h"
#include "lsqcore/views.h"

namespace lsqcore {

constexpr double kEpsilon = 0x1p-52;
constexpr int kPacksPerStep = 4;      // Kernels take a column this many registers at a time.
constexpr int kPanelColumns = 4;      // Reflections that are applied together.
constexpr int kEntriesPerPanel = 44;  // Room for what `fold` keeps about one panel.
constexpr int kProbes = 8;            // Vectors that the condition estimate tries.

// Columns arrive with norms above 2^-200, so a pivot with a square below this is rounding noise.
// Using it would lose bits to underflow and spoil the orthogonality.
constexpr double kNegligibleSquare = 0x1p-900;

// Columns of doubles in cache. `rows` is a multiple of kPacksPerStep * lanes, padded with zeros.
struct Block {
  double* data;
  Index rows;
  Index cols;
  Index stride;
};

// The high and low words of double-double numbers. Null low words ask for plain doubles.
struct Words {
  double* high;
  double* low;
};

struct Extremes {
  double least, most;
  bool finite;
};

// Q[0] = 1 and Q[k + 1] = (x - centres[k]) scales[k] Q[k] - carries[k] Q[k - 1]. Carries are 0, 1
// or 2.
struct Recurrence {
  const double *centres, *scales, *carries;
  Index distinct_factors;  // Later steps repeat the centre and scale of the last of these.
};

// The magnitudes on either side of a pivot.
struct Split {
  Index below;
  double under;  // The largest below it, or zero.
  double over;   // The least of the others, or infinity.
};

// Of 1 - (r / cutoff)^2, over the residuals within the cutoff.
struct BiweightSums {
  double squares, cubes;
};

struct Span {
  const char* begin;
  Index bytes;
};

// Memory that the next block will come from. Each loop over a column fetches `pace` bytes of it, so
// that waiting for memory hides behind the arithmetic.
struct Lookahead {
  Span* next;
  Span* end;
  Index pace;
};

// Folds one group of columns of a block into R. The groups of a block go from left to right.
template <class Entry>
struct FoldStep {
  Block block;  // The pivot columns. Those of earlier groups hold the reflection vectors.
  Block group;  // Left holding reflection vectors, or residuals beyond the pivots.
  Index first;  // The column of R where the group starts: a multiple of kPanelColumns.
  Index
      filled;  // Rows of R from this one on are zero. A multiple of kPanelColumns, or all of them.
  Entry* r;    // Column-major, with block.cols rows and a diagonal >= 0.
  Entry* panels;  // kEntriesPerPanel for every kPanelColumns pivots, kept between groups.
  Lookahead* lookahead;
};

// An upper triangle, column-major.
template <class Entry>
struct Triangle {
  const Entry* data;
  Index size;
  Index stride;
};

// Estimates for a triangle R whose columns are scaled to unit length.
template <class Entry>
struct Spectrum {
  Entry norm;          // The largest singular value.
  Entry inverse_norm;  // One over the smallest: infinite or NaN when R is singular.
};

// One block's share of r = b - A x and of the gradient A' W r, in double-double arithmetic.
template <class Entry>
struct ResidualStep {
  Block a;
  const double* a_low;  // Low words of A, laid out like it, or null.
  const Entry* norms;   // Of the columns of `a`.
  const Entry* x;
  const Entry* x_low;     // Or null.
  double* r;              // b on entry.
  double* r_low;          // Low words of b on entry.
  const double* weights;  // Each in [0, 4], or null.
  Entry* gradient;        // Added to.
  Entry* gradient_low;
  Entry* square_sum;  // r' W r is added to it.
  Lookahead* lookahead;
};

// Up to `lanes` small problems, evenly spaced in memory. Outputs hold `lanes` doubles per entry.
struct LaneStep {
  MatrixView a, b, weights;  // The first problem. Without weights, weights.data is null.
  Index a_step, b_step, weights_step;
  int count;
  Lookahead* lookahead;
  double* scratch;  // lane_scratch(n, p, q) doubles, aligned to 64 bytes, zero at first use.
  double* x;        // p x q, column-major.
  double* rss;
  double* norms;         // p + q, of the weighted columns.
  double* condition;     // NaN where one step of refinement is not enough.
  double* weight_range;  // Largest over smallest positive weight; NaN if one is invalid.
};

// One step towards a bidiagonal matrix. Column j loses row[j] times `pending`, and is reflected by
// I - tau v v', where v[top] = 1. Its entry `top` goes to row[j], and for j >= skipped that times
// the column is added to `image`.
struct ReductionStep {
  Block columns;
  Index top, skipped;
  const double* v;
  double tau;
  const double* pending;
  double *row, *image;
};

// One step towards a tridiagonal matrix. Some columns of its lower triangle lose old_v w' + w
// old_v', and their share of the whole matrix times v is added to `image`.
struct SymmetricStep {
  Block matrix;
  Index first, end;
  const double *old_v, *w, *v;
  double* image;
};

// Columns (a, b) become (cosine a + sine b, cosine b - sine a).
struct Rotation {
  int first, second;
  double cosine, sine;
};

// Row i of a value is at data[i & mask]. A mask of zero repeats one register for all rows.
struct Slot {
  double* data;
  Index mask;
};

// Slot `out` becomes the operation of slots a, b and c. An operation without operands copies a.
struct Instruction {
  Operation operation;
  int out, a, b, c;
};

// Turns the slopes and values [J | f] of a model into root [J | y - f] units. A row whose root is
// not positive becomes zero, whatever it holds.
struct CurveStep {
  Block block;
  const double *y, *roots, *units;
  double* largest;  // Raised to the largest magnitude in each column, before its unit.
};

struct WarpTile;

struct Kernels {
  const char* name;
  int lanes;

  // Converts `from` to column-major doubles.
  void (*load)(const MatrixView& from, double* to, Index stride);
  // Also subtracts one number from each column, unless `shifts` is null.
  void (*load_shifted)(const MatrixView& from, const double* shifts, double* to, Index stride);
  // `out` may be the block itself.
  void (*scale_rows)(const Block& block, const double* factors, double* out, Index out_stride);
  void (*square_norms)(const Block& block, double* squares);
  // factors = unit sqrt(w). With `leftover`, the root is first cut down to a power of two so that
  // scaling by it is exact, and leftover = w / root^2. `count` is padded as Block::rows is.
  void (*root_weights)(const double* weights, Index count, double unit, double* factors,
                       double* leftover);

  Extremes (*extremes)(const double* values, Index rows);

  // Subtracts one number from each column, and unless `low` is null keeps the rounding error.
  void (*shift_columns)(const Block& block, double* low, const double* shifts);
  // Column k of `table` becomes Q[k](x).
  void (*polynomials)(const double* x, const Recurrence& recurrence, const Block& table,
                      double* low);
  void (*multiply)(Words a, Words b, Index rows, Words out);
  // out = A x. The low words of A may be null, and those of x are read only if out has some.
  void (*combine)(const Block& a, const double* a_low, const double* x, const double* x_low,
                  Words out, Lookahead& lookahead);
  // The sum over g of outer[g] (x[g][0] + x[g][1] inner[1] + ...), where x[g] is the next
  // lengths[g] of x.
  void (*combine_nested)(const Block& outer, const Block& inner, const int* lengths,
                         const double* x, double* out);

  void (*fold)(const FoldStep<double>& step);

  // Solve R X = B and R' X = B in place. X is row-major with `lanes` columns, aligned to 64 bytes.
  void (*solve)(const Triangle<double>& r, double* x);
  void (*solve_transposed)(const Triangle<double>& r, double* x);
  // Also writes the row norms of the scaled inverse. Needs size * (kProbes + 1) aligned scratch.
  Spectrum<double> (*estimate)(const Triangle<double>& r, const double* norms, double* sensitivity,
                               double* scratch);

  // In each column, swaps entries 0 and `swap`, then subtracts tau v (v . column). Writes the sum
  // of squares from entry 1 on. The columns may have any length.
  void (*reflect)(const double* v, double tau, Index swap, const Block& columns, double* squares);

  void (*residual)(const ResidualStep<double>& step);

  // Writes the weights, and unless null the slopes of r times its weight. Either may be the
  // residuals. Returns how many weights are positive.
  double (*weigh)(Loss loss, const double* residuals, Index rows, double cutoff, double* weights,
                  double* slopes);
  BiweightSums (*biweight_sums)(const double* residuals, Index rows, double cutoff);
  Split (*split)(const double* values, Index rows, double pivot);
  // residuals = from - fit. Returns the largest change of a residual r, over scale + |r|.
  double (*renew_residuals)(const double* from, const double* fit, Index rows, double scale,
                            double* residuals);
  // Adds A' W r / unit to `sums`. Rows of weight zero may hold anything. Needs a column of scratch.
  void (*correlate)(const Block& a, const double* weights, const double* residuals, double unit,
                    double* scratch, double* sums, Lookahead& lookahead);

  // Adds a'b to `out`, whose columns have room for a multiple of 8 entries. With `upper`, entries
  // below the diagonal may be skipped.
  void (*add_cross)(const Block& a, const Block& b, bool upper, const Block& out,
                    Lookahead& lookahead);
  // Sets `out` to a b, or adds that to it.
  void (*product)(const Block& a, const double* b, Index b_stride, bool adds, const Block& out);
  // out = a'v, and out += a multiples.
  void (*dots)(const Block& a, const double* v, double* out);
  void (*add_combination)(const Block& a, const double* multiples, double* out);
  // For each column, adds the squares of it less `mean` times its first entry.
  void (*add_squared_deviations)(const Block& a, const double* mean, double* out);
  void (*reduce_columns)(const ReductionStep& step);
  void (*reduce_symmetric)(const SymmetricStep& step);
  // These apply, or undo, a series of reflections or rotations on a strip: adjacent columns of
  // kPacksPerStep * lanes rows. Reflector k is zero up to entry k.
  void (*reflect_strip)(const Block& reflectors, const double* taus, bool undoes, double* strip);
  void (*rotate)(const Rotation* rotations, Index count, bool undoes, double* strip);

  // `present` is 1 or 0 for each entry, or with a stride of zero for each whole row.
  void (*find_gaps)(const Block& values, double nodata, bool nan_is_gap, double* present,
                    Index present_stride);
  void (*clear_gaps)(const Block& values, const double* present, Index present_stride);
  // Each row is one semidefinite system, with its lower triangle packed by rows. Both are
  // overwritten.
  void (*solve_small_systems)(const Block& triangles, const Block& sides);

  void (*warp)(const WarpTile& tile);

  // `rows` is a multiple of `lanes`.
  void (*run_instructions)(const Instruction* instructions, Index count, const Slot* slots,
                           Index rows);
  void (*weigh_curve)(const CurveStep& step);

  Index (*lane_scratch)(Index n, Index p, Index q);
  void (*solve_lanes)(const LaneStep& step);

  // Runs independent multiply-adds for `rounds` and returns how many operations that was.
  double (*saturate)(Index rounds);
};

}  // namespace lsqcore
