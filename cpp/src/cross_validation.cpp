// Folds share work by merging factors, which unlike downdating cannot cancel. A group of folds is
// fitted on its own rows, less one fold at a time, and on the factor of all the other groups.
#include "runtime/pool.h"
#include "src/components.h"

namespace lsqcore {
namespace {

constexpr Index kFoldsPerGroup = 12;
constexpr Index kRowsPerGroup = 48;
constexpr Index kRowsAtOnce = 4096;

// With X' = Q R, the rows of R' are those of X in the basis Q. Unscaled models do not notice.
Panel in_row_space(const Panel& rows, Index p) {
  const Index n = rows.cols(), q = rows.rows() - 1 - p;
  const Panel samples(rows.matrix().middleRows(1, p).transpose()), r = compress({&samples});
  Panel out(1 + n + q, n);
  out.matrix() << rows.matrix().topRows(1), r.matrix().transpose(), rows.matrix().bottomRows(q);
  return out;
}

class Validator {
 public:
  Validator(const LatentData& data, const std::vector<Index>& folds, const LatentOptions& options,
            CrossValidation& out)
      : data_(data),
        options_(options),
        out_(out),
        suits_gram_(data.suits_gram()),
        p_(data.p),
        rounding_(data.rounding) {
    if (static_cast<Index>(folds.size()) != data.size())
      throw std::invalid_argument("there must be a fold for each row");
    for (Index i = 0; i < data.size(); ++i) {
      if (folds[i] < -1 || folds[i] >= data.size())
        throw std::invalid_argument("folds must be numbered from 0");
      members_.resize(std::max<std::size_t>(members_.size(), folds[i] + 2));
      members_[folds[i] + 1].push_back(i);
    }
    for (std::size_t f = 1; f < members_.size(); ++f) {
      if (static_cast<Index>(members_[f].size()) == data.size())
        throw TooFewPoints("a fold must leave some rows to fit");
    }
  }

  void run() {
    const auto count = static_cast<Index>(members_.size());
    Components whole(data_.p, data_.rounding, options_);
    // A factor with wide rows costs as much as n / 20 components in each fold.
    const bool rotates = !options_.scale_x && 2 * data_.size() <= data_.p &&
                         data_.size() / 20 < count * (options_.components + 3);
    progress_.emplace(2 * count - 2);  // A fold that needs a factor is half done with it.
    if (rotates) rotate(whole);
    parts_.resize(count);
    parallel_for(count, [&](Index f) {
      parts_[f] = summarise(members_[f]);
      if (parts_[f].cols() < static_cast<Index>(members_[f].size())) progress_->add(1);
    });
    if (!rotates) whole.fit(join(parts(0, count)));
    out_.model = whole.model(data_, data_.size());
    validate(parts_[0], 1, count);
  }

 private:
  void rotate(Components& whole) {
    const Panel rows = data_.gather_all();
    whole.fit(rows);
    rotated_ = in_row_space(rows, data_.p);
    p_ = data_.size();
    Vector sizes = rotated_.matrix().middleRows(1, p_).colwise().norm();
    std::nth_element(sizes.begin(), sizes.begin() + p_ / 2, sizes.end());
    rounding_.resize(rotated_.rows());
    rounding_ << 0,
        Vector::Constant(p_,
                         8 * kEpsilon * sizes[p_ / 2] + data_.rounding.segment(1, data_.p).norm()),
        data_.rounding.tail(data_.q);
  }

  Panel gather(const Indices& rows, Index first) const {
    const Index count = std::min(kRowsAtOnce, static_cast<Index>(rows.size()) - first);
    if (rotated_.cols() == 0) return data_.gather(rows.data() + first, count);
    Panel some(rotated_.rows(), count);
    for (Index i = 0; i < count; ++i) some.matrix().col(i) = rotated_.matrix().col(rows[first + i]);
    return some;
  }

  // The rows, or their factor if that is much smaller and pays for itself.
  Panel summarise(const Indices& rows) const {
    const auto size = static_cast<Index>(rows.size());
    const Index by_rows = fold_passes(static_cast<Index>(members_.size())) +
                          2 * copy_passes(data_.size() * data_.width());
    if (rotated_.cols() == 0 && by_rows < factor_passes(data_.width(), suits_gram_))
      return data_.gather(rows.data(), size);
    Panel summary = gather(rows, 0);
    for (Index first = kRowsAtOnce; first < size; first += kRowsAtOnce) {
      const Panel more = gather(rows, first);
      summary = compress({&summary, &more}, suits_gram_);
    }
    // Many folds are merged into branches later, so there a factor must save more.
    const Index least = static_cast<Index>(members_.size()) > kFoldsPerGroup + 1 ? 3 : 2;
    return summary.cols() > least * summary.rows() ? compress({&summary}, suits_gram_)
                                                   : std::move(summary);
  }

  std::vector<const Panel*> parts(Index first, Index end, const Panel* others = nullptr) const {
    std::vector<const Panel*> list;
    for (Index f = first; f < end; ++f) list.push_back(&parts_[f]);
    if (others != nullptr) list.push_back(others);
    return list;
  }

  Index row_count(Index first, Index end) const {
    Index rows = 0;
    for (Index f = first; f < end; ++f) rows += parts_[f].cols();
    return rows;
  }

  bool is_small(Index first, Index end, const Panel& others) const {
    const Index rows = row_count(first, end), width = others.rows();
    if (end - first <= kFoldsPerGroup || rows <= kRowsPerGroup || rows + others.cols() <= width)
      return true;
    const Index branches = branch_count(first, end), each = rows / branches,
                merged = branches > 2 ? branches * (branches - 1) * std::min(each, width) : 0;
    return fold_passes(end - first) * (rows + others.cols() - each - width) <
           factor_passes(width, false) * (rows + merged);
  }

  Index fold_passes(Index folds) const { return folds * (fit_passes(data_, options_) + 3); }

  // Many branches suit many threads, but each must merge the factors of all the others.
  Index branch_count(Index first, Index end) const {
    if (first > 1 || end < static_cast<Index>(parts_.size())) return 2;
    return row_count(first, end) >= 100 * parts_[0].rows() ? 8 : 4;
  }

  // Splits the folds for as long as a factor of the rest is smaller than their rows. Threads take
  // the first branches, or else the folds of the one group.
  void validate(const Panel& others, Index first, Index end) {
    if (is_small(first, end, others)) return validate_group(others, first, end);
    const Index branches = branch_count(first, end);
    const auto start = [&](Index b) { return first + piece_start(b, branches, end - first); };
    std::vector<Panel> factors(branches > 2 ? branches : 0);  // Each serves all the others.
    parallel_for(static_cast<Index>(factors.size()), [&](Index b) {
      factors[b] = compress(parts(start(b), start(b + 1)), suits_gram_);
    });
    parallel_for(branches, [&](Index b) {
      std::vector<const Panel*> rest =
          factors.empty() ? parts(start(1 - b), start(2 - b), &others) : parts(0, 0, &others);
      for (const Panel& factor : factors) {
        if (&factor != &factors[b]) rest.push_back(&factor);
      }
      validate(compress(rest), start(b), start(b + 1));
    });
  }

  void validate_group(const Panel& others, Index first, Index end) {
    const Panel rows = join(parts(first, end, &others));
    Indices starts{0};
    for (Index f = first; f < end; ++f) starts.push_back(starts.back() + parts_[f].cols());
    parallel(end - first, [&](Tasks& tasks) {
      Components components(p_, rounding_, options_);
      while (const auto task = tasks.next()) {
        const Indices& held = members_[first + *task];
        if (held.empty()) continue;
        components.fit(rows, starts[*task], parts_[first + *task].cols());
        for (Index done = 0; done < static_cast<Index>(held.size()); done += kRowsAtOnce) {
          const Panel some = gather(held, done);
          for (Index i = 0; i < some.cols(); ++i)
            predict(components, &some.matrix()(0, i), held[done + i]);
        }
        progress_->add(parts_[first + *task].cols() < static_cast<Index>(held.size()) ? 1 : 2);
      }
    });
  }

  void predict(Components& components, const double* values, Index row) {
    const Index models = options_.components + 1, q = data_.q;
    double *responses = &out_.predictions[row * models * q],
           *errors = out_.x_errors.empty() ? nullptr : &out_.x_errors[row * models];
    components.predict(values, responses, errors);
    for (Index k = 0; k < models; ++k) {
      for (Index j = 0, at = 1 + data_.p; j < q; ++j, ++at)
        responses[k * q + j] = responses[k * q + j] / data_.units[at] + data_.shift[at];
      if (errors != nullptr && !options_.scale_x)
        errors[k] = errors[k] / data_.units[1] / data_.units[1];
    }
  }

  const LatentData& data_;
  const LatentOptions& options_;
  CrossValidation& out_;
  const bool suits_gram_;
  Index p_;
  Vector rounding_;
  std::vector<Indices> members_;  // The rows that are never held out, and then each fold.
  std::optional<Progress> progress_;
  Panel rotated_;
  std::vector<Panel> parts_;
};

}  // namespace

CrossValidation cross_validate(const MatrixView& x, const MatrixView& y,
                               const std::vector<Index>& folds, const LatentOptions& options,
                               bool with_x_errors) {
  const LatentData data(x, y, options);
  if (options.components > std::max(x.rows, x.cols))
    throw std::invalid_argument("k must not exceed both the rows and the columns of X");
  CrossValidation out;
  out.predictions.assign(x.rows * (options.components + 1) * y.cols, NAN);
  if (with_x_errors) out.x_errors.assign(x.rows * (options.components + 1), NAN);
  Validator(data, folds, options, out).run();
  return out;
}

}  // namespace lsqcore
