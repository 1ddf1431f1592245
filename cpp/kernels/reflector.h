// One Householder reflection of a triangle stacked on a block of rows, [R; B].
//
// The reflection takes the pivot column (alpha; v) to (norm; 0), where alpha >= 0 is on the
// diagonal of R. With u = alpha + norm it takes any other column (r; b) to (r'; b - v (r + r') /
// u), where
//
//   r' = (alpha r + v.b) / norm = r + (v.b - r (norm - alpha)) / norm.
//
// The second form, with norm - alpha = v.v / u, adds a small change to r. So R takes one rounding
// per block however many rows it already holds, and v needs no normalising pass.
#pragma once
#include "kernels/pack.h"

namespace lsqcore::LSQCORE_ISA {

template <class Entry>
struct Reflector {
  Entry inverse_norm;
  Entry minus_inverse_u;
  Entry minus_shrink;  // -(norm - alpha) / norm

  // Makes the reflection and writes the new diagonal entry. A negligible pivot gets the identity.
  static LSQCORE_INLINE Reflector make(Entry& alpha, Entry v_dot_v) {
    const Entry square = multiply_add(alpha, alpha, v_dot_v);
    const Entry norm = sqrt(square);
    const Entry inverse_norm = where_less(Entry(kNegligibleSquare), square, Entry(1.0) / norm);
    const Entry minus_inverse_u =
        where_less(Entry(kNegligibleSquare), square, Entry(-1.0) / (alpha + norm));
    const Entry minus_growth = v_dot_v * minus_inverse_u;
    alpha = alpha - minus_growth;
    return {inverse_norm, minus_inverse_u, minus_growth * inverse_norm};
  }

  // Updates r and returns the multiple of v to add to b.
  LSQCORE_INLINE Entry apply(Entry& r, Entry v_dot_b) const {
    const Entry before = r;
    r = before + multiply_add(v_dot_b, inverse_norm, before * minus_shrink);
    return (before + r) * minus_inverse_u;
  }
};

}  // namespace lsqcore::LSQCORE_ISA
