// The rows [1 | X | Y] of a latent model, less a shift. Any other rows with the same cross
// products, such as those of their factor, give the same model. Each row is one column of a Panel.
#pragma once
#include "lsqcore/latent.h"
#include "src/panel.h"

namespace lsqcore {

class LatentData {
 public:
  LatentData(const MatrixView& x, const MatrixView& y, const LatentOptions& options);

  Index size() const { return x_.rows; }
  Index width() const { return shift.size(); }

  // These throw for a value that is not finite.
  Panel gather(const Index* rows, Index count) const;
  Panel gather_all() const;
  Panel factor_all() const;

  const Index p, q;
  Vector shift, units;  // A row is (data - shift) units. The units are powers of two.
  // For each column, the rounding error of one entry of the caller's data, in those units.
  Vector rounding;
  bool suits_gram = false;  // Whether a Gram matrix is likely to be accurate, and to save time.

 private:
  [[noreturn]] void explain_bad_value() const;

  const MatrixView x_, y_;
};

// At most as many rows as there are columns, with the cross products of all these.
Panel compress(const std::vector<const Panel*>& parts, bool tries_gram = false);
Panel join(const std::vector<const Panel*>& parts);

}  // namespace lsqcore
