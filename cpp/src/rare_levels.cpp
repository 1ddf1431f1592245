#include "src/rare_levels.h"

namespace lsqcore {
namespace {

constexpr std::size_t kMostRows = 32;

struct Entry {
  Index row;
  double value;
};
using Level = std::vector<Entry>;

// The non-zero entries of these columns, or more than kMostRows of them.
std::vector<Level> find_levels(const LinearIrls& model, const Indices& columns) {
  const Design& design = model.design();
  const double* r = model.residuals().values;
  std::vector<Level> levels(design.pieces() * columns.size());
  design.visit([&](const Design::Part& part) {
    for (std::size_t c = 0; c < columns.size(); ++c) {
      Level& level = levels[part.piece * columns.size() + c];
      const double* values = part.a.data + columns[c] * part.a.stride;
      for (Index i = 0; i < part.a.rows && level.size() <= kMostRows; ++i) {
        if (values[i] != 0 && std::isfinite(r[part.row + i]))
          level.push_back({part.row + i, values[i]});
      }
    }
  });
  for (std::size_t k = columns.size(); k < levels.size(); ++k) {
    Level& level = levels[k % columns.size()];
    level.insert(level.end(), levels[k].begin(), levels[k].end());
  }
  levels.resize(columns.size());
  return levels;
}

}  // namespace

void outvote_in_rare_levels(LinearIrls& model, double cutoff) {
  Indices columns;
  for (Index k = 0; k < model.design().cols(); ++k) {
    if (model.design().sizes()[k] == 0) columns.push_back(k);
  }
  if (columns.empty()) return;
  std::vector<Level> levels = find_levels(model, columns);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    Level& level = levels[c];
    const auto count = static_cast<Index>(level.size());
    if (count < 3 || level.size() > kMostRows) continue;
    const double* r = model.residuals().values;
    const auto wish = [&](const Entry& entry) { return r[entry.row] / entry.value; };
    std::sort(level.begin(), level.end(), [&](auto& a, auto& b) { return wish(a) < wish(b); });
    const Entry median = level[count / 2];
    if (std::abs(r[median.row]) < cutoff) continue;
    double values[kMostRows];
    const auto support = [&](double step) {  // The number of rows less their loss.
      std::fill_n(values, kMostRows, NAN);
      for (Index i = 0; i < count; ++i) values[i] = r[level[i].row] - step * level[i].value;
      return biweight_sums({values, kMostRows, count}, cutoff).cubes;
    };
    if (!(support(wish(median)) > support(0) - 0.01)) continue;
    Vector x = model.coefficients();
    x[columns[c]] += wish(median);
    model.start(model.response(), x);
  }
}

}  // namespace lsqcore
