// The leading eigenvectors of X'X from its products with a few vectors at a time, and the rule for
// which of them survive the squaring.
#pragma once
#include <functional>
#include <optional>

#include "src/panel.h"

namespace lsqcore {

constexpr double kAxisTolerance = 1e-10;
constexpr Index kLanczosBlock = 6;

// From eigenvalue k to the nearest other.
double gap_at(const Vector& values, Index k);

// How many of the first vectors are right, if X'X has been rounded relative to `size`.
Index survivors(const Vector& values, Index wanted, double size, double tolerance = kAxisTolerance);

struct Eigenpairs {
  Vector values;
  Panel vectors;
};

using GramProduct = std::function<Panel(const Panel&)>;

struct LanczosProblem {
  Index variables, wanted;
  GramProduct rough;  // Rounded relative to `size`, or to the largest eigenvalue.
  double size;
  GramProduct exact;  // X'(X v), which wins back the digits of weak vectors. May be empty.
  Index most_steps;   // Products of `rough` with kLanczosBlock vectors.
};

// Nothing unless every wanted vector survives. It gives up as soon as failure looks likely.
std::optional<Eigenpairs> lanczos(const LanczosProblem& problem);

// What it takes if the eigenvalues fall steadily. Within noise it takes two or three times as many.
constexpr Index likely_steps(Index wanted) { return 8 + 3 * wanted / 5; }

}  // namespace lsqcore
