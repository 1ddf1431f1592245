#include "src/stack.h"

#include <stdexcept>

#include "runtime/pool.h"
#include "src/graded.h"

namespace lsqcore {
namespace {

// Past this many entries in [A | b], a problem fills the lanes well enough with its own rows.
constexpr Index kMostLaneEntries = 4096;

void solve_alone(const LstsqStack& stack, Index number, const LstsqOutput& output) {
  const Problem problem = problem_at(stack, number);
  const Index n = problem.a.rows, p = problem.a.cols, q = problem.b.cols;
  const Answer answer = n >= p ? solve_tall(problem) : solve_wide(problem);
  if (!answer.x.allFinite()) {
    throw std::range_error("the solution" + describe_place(stack, number) +
                           " overflows float64; rescale A or b");
  }
  Eigen::Map<Matrix>(output.x + number * p * q, q, p) = answer.x.transpose();
  for (Index j = 0; j < q; ++j) output.rss[number * q + j] = answer.rss[j].value();
  output.rank[number] = answer.rank;
  output.cond[number] = answer.rank < std::min(n, p) ? HUGE_VAL : answer.condition;
}

// Evenly spaced problems lie along one axis, so lanes run along the longest.
struct LaneAxis {
  Index axis, length, spacing = 1;  // Neighbours on the axis differ by `spacing` in number.
  Index groups_per_line;

  explicit LaneAxis(const std::vector<Index>& shape)
      : axis(shape.rend() - std::max_element(shape.rbegin(), shape.rend()) - 1),
        length(shape[axis]),
        groups_per_line(ceil_div(length, kernels().lanes)) {
    for (std::size_t later = axis + 1; later < shape.size(); ++later) spacing *= shape[later];
  }
};

// One thread's memory for solving a group of problems at a time.
class LaneSolver {
 public:
  LaneSolver(const LstsqStack& stack, const LaneAxis& axis, const LstsqOutput& output)
      : stack_(stack),
        axis_(axis),
        output_(output),
        n_(stack.a.first.rows),
        p_(stack.a.first.cols),
        q_(stack.b.first.cols),
        lanes_(kernels().lanes),
        rcond_(stack.rcond.value_or(rounding_level(n_, p_))),
        scratch_size_(round_up(kernels().lane_scratch(n_, p_, q_), 8)),
        memory_(scratch_size_ + lanes_ * (p_ * q_ + 2 * q_ + p_ + 2)) {
    std::fill_n(memory_.data(), scratch_size_, 0.0);
    step_.a_step = stack.a.strides[axis.axis];
    step_.b_step = stack.b.strides[axis.axis];
    step_.weights_step = stack.weights ? stack.weights->strides[axis.axis] : 0;
    step_.scratch = memory_.data();
    step_.x = step_.scratch + scratch_size_;
    step_.rss = step_.x + lanes_ * p_ * q_;
    step_.norms = step_.rss + lanes_ * q_;
    step_.condition = step_.norms + lanes_ * (p_ + q_);
    step_.weight_range = step_.condition + lanes_;
  }

  // Solves the groups from `begin` to `end`, counting along each line of the stack in turn.
  void operator()(Index begin, Index end) {
    Index first = 0, position = axis_.length;
    for (Index group = begin; group < end; ++group) {
      if (position >= axis_.length) {
        const Index line = group / axis_.groups_per_line;
        position = group % axis_.groups_per_line * lanes_;
        first =
            (line / axis_.spacing * axis_.length + position) * axis_.spacing + line % axis_.spacing;
        const Problem problem = problem_at(stack_, first);
        step_.a = problem.a;
        step_.b = problem.b;
        step_.weights = problem.weights;
      } else {
        move_on(step_.a, step_.a_step);
        move_on(step_.b, step_.b_step);
        move_on(step_.weights, step_.weights_step);
      }
      step_.count = static_cast<int>(std::min(lanes_, axis_.length - position));
      Lookahead lookahead = look_ahead(position);
      step_.lookahead = &lookahead;
      kernels().solve_lanes(step_);
      for (Index lane = 0; lane < step_.count; ++lane) {
        const Index number = first + lane * axis_.spacing;
        is_trustworthy(lane) ? copy_out(lane, number) : solve_alone(stack_, number, output_);
      }
      if (group % 64 == 0) checkpoint();
      position += lanes_;
      first += lanes_ * axis_.spacing;
    }
  }

 private:
  void move_on(MatrixView& view, Index step) const {
    view.data = static_cast<const char*>(view.data) + lanes_ * step;
  }

  // Fetches the next group's A and b where the problems lie close together.
  Lookahead look_ahead(Index position) {
    Span* end = spans_;
    const auto add = [&](const MatrixView& view, Index step) {
      if (position + 2 * lanes_ > axis_.length || step <= 0 || step > 16 * n_ * view.cols) return;
      *end++ = {static_cast<const char*>(view.data) + lanes_ * step, lanes_ * step};
    };
    add(step_.a, step_.a_step);
    add(step_.b, step_.b_step);
    return spread_over(spans_, end, fold_loops(p_, p_ + q_));
  }

  // The lanes neither scale nor pivot, and they refine at most once. Every test fails on NaN.
  bool is_trustworthy(Index lane) const {
    const double condition = step_.condition[lane];
    if (!(condition <= kWellConditioned && condition * rcond_ < 1)) return false;
    const auto norm = [&](Index k) { return step_.norms[k * lanes_ + lane]; };
    for (Index k = 0; k < p_ + q_; ++k) {
      const bool in_range = norm(k) > 0x1p-200 && norm(k) < 0x1p200;
      if (!in_range && !(k >= p_ && norm(k) == 0 && is_zero_solution(lane, k - p_))) return false;
    }
    if (!stack_.weights || step_.weight_range[lane] <= kBandRatio) return true;
    if (std::isnan(step_.weight_range[lane])) return false;
    for (Index j = 0; j < q_; ++j) {
      const auto part = [&](Index k) { return x(lane, k, j) * norm(k); };
      if (!stands_clear_of_noise(norm(p_ + j), step_.rss[j * lanes_ + lane], p_, part))
        return false;
    }
    return true;
  }

  // Tells a response of zeros from one whose squares underflow.
  bool is_zero_solution(Index lane, Index j) const {
    for (Index k = 0; k < p_; ++k) {
      if (x(lane, k, j) != 0) return false;
    }
    return true;
  }

  double x(Index lane, Index k, Index j) const { return step_.x[(j * p_ + k) * lanes_ + lane]; }

  void copy_out(Index lane, Index number) const {
    for (Index j = 0; j < q_; ++j) {
      for (Index k = 0; k < p_; ++k) output_.x[(number * p_ + k) * q_ + j] = x(lane, k, j);
      output_.rss[number * q_ + j] = n_ == p_ ? 0 : step_.rss[j * lanes_ + lane];
    }
    output_.rank[number] = p_;
    output_.cond[number] = step_.condition[lane];
  }

  const LstsqStack& stack_;
  const LaneAxis& axis_;
  const LstsqOutput& output_;
  const Index n_, p_, q_, lanes_;
  const double rcond_;
  const Index scratch_size_;
  Buffer memory_;
  LaneStep step_{};
  Span spans_[2];
};

// Calls make_solver() on each thread, and its result on ranges that cover the indices below
// `count`.
template <class MakeSolver>
void spread(Index count, double work_each, MakeSolver make_solver) {
  const Index pieces =
      piece_count(work_each * static_cast<double>(count), std::min<Index>(count, 512));
  Progress progress(pieces);
  parallel(pieces, [&](Tasks& tasks) {
    auto solver = make_solver();
    while (const auto piece = tasks.next()) {
      solver(piece_start(*piece, pieces, count), piece_start(*piece + 1, pieces, count));
      progress.add(1);
    }
  });
}

}  // namespace

Index problem_count(const LstsqStack& stack) {
  Index count = 1;
  for (const Index length : stack.shape) count *= length;
  return count;
}

Problem problem_at(const LstsqStack& stack, Index number) {
  Problem problem{stack.a.first, stack.b.first, stack.weights ? stack.weights->first : MatrixView{},
                  stack.rcond};
  for (std::size_t axis = stack.shape.size(); axis-- > 0; number /= stack.shape[axis]) {
    const Index position = number % stack.shape[axis];
    problem.a = advanced(problem.a, position * stack.a.strides[axis]);
    problem.b = advanced(problem.b, position * stack.b.strides[axis]);
    if (stack.weights)
      problem.weights = advanced(problem.weights, position * stack.weights->strides[axis]);
  }
  return problem;
}

std::string describe_place(const LstsqStack& stack, Index number) {
  std::string positions;
  for (std::size_t axis = stack.shape.size(); axis-- > 0; number /= stack.shape[axis]) {
    positions.insert(0, (axis > 0 ? ", " : "") + std::to_string(number % stack.shape[axis]));
  }
  return positions.empty() ? "" : " of problem [" + positions + "]";
}

void solve_stack(const LstsqStack& stack, const LstsqOutput& output) {
  const Index count = problem_count(stack);
  if (count == 0) return;
  if (count == 1) return solve_alone(stack, 0, output);
  const Index n = stack.a.first.rows, p = stack.a.first.cols, q = stack.b.first.cols;
  const double entries = static_cast<double>(n) * static_cast<double>(p + q);
  const double work = 2 * (entries + 100) * static_cast<double>(std::min(n, p) + 24);

  if (p >= 1 && q >= 1 && n >= p && entries <= kMostLaneEntries) {
    const LaneAxis axis(stack.shape);
    return spread(count / axis.length * axis.groups_per_line, 3 * work,
                  [&] { return LaneSolver(stack, axis, output); });
  }
  const auto one_by_one = [&](Index begin, Index end) {
    for (Index number = begin; number < end; ++number) solve_alone(stack, number, output);
  };
  if (work > 100 * kTaskWork && count < 4 * team_limit()) {
    one_by_one(0, count);  // Each takes all the threads.
  } else {
    spread(count, work, [&] { return one_by_one; });
  }
}

}  // namespace lsqcore
