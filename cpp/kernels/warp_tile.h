// One tile of a warp. Plain data, for the reason given in table.h.
#pragma once
#include "lsqcore/views.h"

namespace lsqcore {

constexpr int kTileWidth = 256;
constexpr int kTileChannels = 16;
constexpr int kMostMappingDegree = 99;  // More would pass kMaxTerms.
constexpr int kOverread = 16;           // Bytes past a row's last tap that must be readable.
constexpr int kWarpScratch = (9 * kTileChannels + 32) * (kTileWidth + 16);  // Doubles.

// How a tile reads values. It treats integers as unsigned, after flipping a signed one's top bit.
enum class Element { kUint8, kUint16, kUint32, kFloat, kDouble };

// The values here are those of the Element.
struct PixelFormat {
  Element element;
  bool is_signed;
  double most;  // Integers saturate here.
  double fill;
  double nodata;        // NaN for none.
  double below, above;  // What a valid result becomes if it would be stored as nodata.
};

// A tile's pixels. Channels are either adjacent, or planes whose pixels are adjacent.
template <class Byte>
struct TilePixels {
  Byte* data;
  Index row_stride;
  Index plane_stride;
  bool is_planar;
};

// Totals over the footprints of output pixels. Each is a block of samples, across x down.
struct Footprints {
  double *sums, *counts;  // channels x height x width
  Index width, height;
  Index across, down;
};

struct WarpTile {
  enum Job {
    kResample,
    kAccumulate,  // Adds the valid results to the footprints, and writes no output.
    kAverage,     // Replaces each valid result by the mean of its footprint.
  } job;
  const PixelFormat* format;
  int taps, channels, width, height;

  // Column c and row r take their first tap from the whole part of a polynomial in
  // s = (c - width / 2) step[0] and t = (r - height / 2) step[1]. It is not negative
  // unless it is clipped.
  int degree;
  const double* polynomial;  // axis x power of s x power of t
  double step[2];
  bool is_clipped;  // Then positions outside [least, most) get the fill.
  double least[2], most[2];

  TilePixels<const char> source;
  Index ahead;  // From a tap to about the same tap of the next tile, for fetching it early.
  TilePixels<char> out;
  const Footprints* footprints;
  Index column, row;  // Of the tile, among the footprints or their samples.
  double* scratch;    // Aligned to 64 bytes.
};

}  // namespace lsqcore
