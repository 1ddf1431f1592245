// A fork-safe thread pool. Callers cut their work by the shape of the problem alone and combine the
// pieces in a fixed order, so that results do not depend on the number of threads.
#pragma once
#include <atomic>
#include <optional>

#include "lsqcore/views.h"

namespace lsqcore {

// Throws Cancelled if this thread's CancellationScope says so.
void poll_cancellation();

// As poll_cancellation, and also unwinds this thread if another of its team has thrown. Every long
// loop calls it at least once in a few milliseconds.
void checkpoint();

// Counts work for share_done(). The outermost on the calling thread is the one that is reported.
class Progress {
 public:
  explicit Progress(Index total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void add(Index done) { done_.fetch_add(done, std::memory_order_relaxed); }

 private:
  friend double share_done();
  const Index total_;
  std::atomic<Index> done_{0};
};

// Waits until counter >= target, for a task that was handed out earlier in the same team.
void wait_for(const std::atomic<Index>& counter, Index target);

// The size that a team started from this thread could have.
int team_limit();

// Runs member(context) on the caller and on up to size - 1 workers, and rethrows the first
// exception. A nested call, or one that finds the pool busy, runs on the caller alone.
void run_team(Index size, void (*member)(void*), void* context);

// Hands out 0, 1, ..., count - 1, in that order.
class Tasks {
 public:
  explicit Tasks(Index count) : count_(count) {}

  std::optional<Index> next() {
    const Index task = next_.fetch_add(1, std::memory_order_relaxed);
    if (task >= count_) return std::nullopt;
    if (task > 0) checkpoint();
    return task;
  }

 private:
  const Index count_;
  std::atomic<Index> next_{0};
};

// Each of up to `most_threads` threads runs member(tasks), which sets up its scratch and takes
// tasks.
template <class Member>
void parallel(Index count, Index most_threads, Member member) {
  Tasks tasks(count);
  auto run = [&] { member(tasks); };
  const Index size = count < most_threads ? count : most_threads;
  if (size == 1) run();
  if (size > 1)
    run_team(size, [](void* context) { (*static_cast<decltype(run)*>(context))(); }, &run);
}

template <class Member>
void parallel(Index count, Member member) {
  parallel(count, count, member);
}

template <class Body>
void parallel_for(Index count, Body body) {
  parallel(count, [&](Tasks& tasks) {
    while (const auto task = tasks.next()) body(*task);
  });
}

}  // namespace lsqcore
