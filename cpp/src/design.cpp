#include "src/design.h"

#include <atomic>

#include "runtime/pool.h"
#include "src/robust_scale.h"

namespace lsqcore {
namespace {

constexpr Index kMostResident = 1 << 17;  // Entries.

}  // namespace

// [A | y], for `factorize`.
class Design::Rows final : public RowSource {
 public:
  Rows(const Design& design, const double* y)
      : RowSource(design.count_, design.cols_ + (y != nullptr)), design_(design), y_(y) {}

  void fill(Index row, Index col, const Block& out, double*, double* scratch) const override {
    const Block a{out.data, out.rows, std::min(out.cols, design_.cols_ - col), out.stride};
    if (a.cols < out.cols) std::copy_n(y_ + row, out.rows, out.data + a.cols * out.stride);
    if (design_.is_resident()) {
      const Block& from = design_.resident_;
      for (Index k = 0; k < a.cols; ++k)
        std::copy_n(from.data + (col + k) * from.stride + row, a.rows, a.data + k * a.stride);
    } else if (a.cols > 0) {
      design_.terms_->fill(row, col, a, nullptr, scratch);
      if (design_.roots_ == nullptr) return;
      const Eigen::Map<const Vector> roots(design_.roots_ + row, a.rows);
      for (Index k = 0; k < a.cols; ++k)
        Eigen::Map<Vector>(a.data + k * a.stride, a.rows).array() *= roots.array();
    }
  }

  Index scratch_columns() const override {
    return design_.is_resident() ? 0 : design_.terms_->scratch_columns();
  }

  void locate(Index row, Index count, std::vector<Span>& spans) const override {
    if (design_.is_resident()) return;
    design_.terms_->locate(row, count, spans);
    if (y_ != nullptr) lsqcore::locate(column(y_ + row, count), spans);
  }

 private:
  const Design& design_;
  const double* y_;
};

Design::Design(const RowSource& terms, const double* roots, RankRule rule, const Indices& typical)
    : terms_(&terms),
      roots_(roots),
      rule_(std::move(rule)),
      count_(terms.rows()),
      rows_(padded(count_)),
      cols_(terms.cols()) {
  if (rows_ * cols_ <= kMostResident) {
    keep(count_);
    const Buffer scratch(terms.scratch_columns() * resident_.stride);
    terms.fill(0, 0, {resident_.data, count_, cols_, resident_.stride}, nullptr, scratch.data());
    for (Index k = 0; k < cols_; ++k)
      std::fill_n(resident_.data + k * resident_.stride + count_, rows_ - count_, 0.0);
    if (roots != nullptr) kernels().scale_rows(resident_, roots, resident_.data, resident_.stride);
  } else {
    exponents_.assign(cols_, 0);
    pass_.emplace(terms, cols_, exponents_.data(), false, 1, 8.0 * static_cast<double>(cols_ + 8));
  }
  if (static_cast<Index>(typical.size()) == count_ && is_resident()) {
    measure(*this);
  } else {
    measure(Design(*this, typical));
  }
}

Design::Design(const Design& whole, const Indices& rows)
    : rule_(whole.rule_),
      count_(static_cast<Index>(rows.size())),
      rows_(padded(count_)),
      cols_(whole.cols_),
      sizes_(whole.sizes_) {
  keep(count_);
  const Rows source(whole, nullptr);
  const Index stride = padded(1);
  const Buffer scratch((cols_ + source.scratch_columns()) * stride);
  std::fill_n(scratch.data(), cols_ * stride, 0.0);
  for (Index i = 0; i < rows_; ++i) {
    const Block one{scratch.data(), 1, cols_, stride};
    if (i < count_) source.fill(rows[i], 0, one, nullptr, one.data + cols_ * stride);
    for (Index k = 0; k < cols_; ++k)
      resident_.data[k * resident_.stride + i] = i < count_ ? one.data[k * stride] : 0;
    if (i % 256 == 255) checkpoint();
  }
}

void Design::keep(Index count) {
  const Index stride = padded(count) + 8;
  storage_ = Buffer(stride * cols_ + 1);
  resident_ = {storage_.data(), rows_, cols_, stride};
}

void Design::measure(const Design& sample) {
  const Block& a = sample.resident_;
  const Buffer values(a.rows);
  std::fill_n(values.data(), a.rows, NAN);
  const Sample entries{values.data(), a.rows, sample.count_};
  sizes_.resize(cols_);
  for (Index k = 0; k < cols_; ++k) {
    const bool is_constant = k == 0 && rule_.has_constant;
    std::copy_n(a.data + k * a.stride, entries.count, values.data());
    sizes_[k] = ranked_size(entries, entries.count / 2);
    if (!(sizes_[k] < HUGE_VAL)) throw BadValue{};
    if (is_constant || has_ties_ || &sample == this) continue;
    has_ties_ = split(entries, std::nextafter(sizes_[k], HUGE_VAL)).below >
                split(entries, sizes_[k]).below + 3;
  }
}

void Design::stream(const std::function<void(const Part&)>& visit) const {
  pass_->run([&](const BlockVisit& block) {
    if (roots_ != nullptr)
      kernels().scale_rows(block.a, roots_ + block.row, block.a.data, block.a.stride);
    visit({block.piece, block.row, block.a, block.spare(0), block.lookahead});
  });
}

bool Design::is_finite() const {
  std::atomic<bool> finite{true};
  visit([&](const Part& part) {
    if (!lsqcore::is_finite(part.a)) finite.store(false);
  });
  return finite.load();
}

Factor Design::factor(const double* weights, const double* y) const {
  return factorize({Rows(*this, y), scan_weights(column(weights, count_), count_)}, cols_);
}

void Design::correlate(const double* weights, const double* residuals, double unit,
                       double* out) const {
  const Index stride = round_up(cols_, 8) + 8;  // No two threads share a cache line.
  std::vector<double> later((pieces() - 1) * stride, 0.0);
  std::fill_n(out, cols_, 0.0);
  visit([&](const Part& part) {
    kernels().correlate(part.a, weights + part.row, residuals + part.row, unit, part.spare,
                        part.piece == 0 ? out : &later[(part.piece - 1) * stride], part.lookahead);
  });
  for (Index piece = 1; piece < pieces(); ++piece) {
    for (Index k = 0; k < cols_; ++k) out[k] += later[(piece - 1) * stride + k];
  }
}

}  // namespace lsqcore
