// The routes to the leading axes of a table.
#pragma once
#include "src/samples.h"
#include "src/svd.h"

namespace lsqcore {

struct Axes {
  Vector norms;  // The singular values that go with the vectors.
  Panel vectors;
  double residual_norm;
};

Axes axes_of(Svd svd);

// Squaring loses the digits of small axes. These two give nothing unless those wanted, and the
// variance left over, are right to 1e-10. `size` is the largest entry that the Gram matrix's
// rounding is relative to. Unless `samples` is null, passes over them win lost digits back.
std::optional<Axes> axes_from_gram(Panel gram, Index wanted, double size, const Samples* samples);
// Block Lanczos, for a few axes of a large table with this sum of squares. It also gives up once it
// would cost twice as much as a direct route. `is_exact` says that the centring suits weak axes
// too.
std::optional<Axes> axes_by_iteration(const Samples& samples, Index wanted, double total,
                                      bool is_exact);
bool iteration_pays(Index rows, Index cols, Index wanted);

// R, such that R'R is the Gram matrix of the shifted samples. With `centre`, of the centred ones.
struct CentredFactor {
  Moments moments;
  Panel r;
};
CentredFactor centred_factor(const Samples& samples, bool centre);

void require_table(const GridView& x);
void require_axes(Index axes, Index samples, Index variables);

// Fills in the axes, with the sign rule.
void set_axes(Subspace& subspace, const Axes& axes);
Subspace subspace_without_axes(const Moments& moments, Index samples, bool standardise);

}  // namespace lsqcore
