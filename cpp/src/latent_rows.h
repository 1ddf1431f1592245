// The rows [1 | X | Y] of a latent model, less a shift. Any other rows with the same cross
// products, such as those of their factor, give the same model. Each row is one column of a Panel.
#pragma once
#include "lsqcore/latent.h"
#include "src/panel.h"

namespace lsqcore {

struct LatentFrame {
  LatentFrame(Index variables, Index responses, const LatentOptions& options);

  // Call it once the shift is set. `spans` holds the rough spread of each column.
  void set_units(const Vector& spans, const LatentOptions& options);

  Index width() const { return shift.size(); }

  const Index p, q;
  Vector shift, units;  // A row is (data - shift) units. The units are powers of two.
  // For each column, the rounding error of one entry of the caller's data, in those units.
  Vector rounding;
};

class LatentData : public LatentFrame {
 public:
  LatentData(const MatrixView& x, const MatrixView& y, const LatentOptions& options);

  Index size() const { return x_.rows; }

  // These throw for a value that is not finite.
  Panel gather(const Index* rows, Index count) const;
  Panel gather_all() const;
  std::optional<Panel> factor_all(Index most_passes) const;  // Nothing if it would cost more.

  bool suits_gram() const;  // Whether a Gram matrix is likely to be accurate, and to save time.

 private:
  [[noreturn]] void explain_bad_value() const;

  const MatrixView x_, y_;
};

// Costs, in passes over rows that lie in a Panel. A component takes one pass.
Index factor_passes(Index width, bool by_gram);
Index copy_passes(Index cells);
Index fit_passes(const LatentFrame& data, const LatentOptions& options);

// At most as many rows as there are columns, with the cross products of all these.
Panel compress(const std::vector<const Panel*>& parts, bool tries_gram = false);
Panel join(const std::vector<const Panel*>& parts);

}  // namespace lsqcore
