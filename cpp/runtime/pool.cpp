#include "runtime/pool.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "lsqcore/runtime.h"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace lsqcore {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a sleeping thread costs tens of microseconds, and one call often starts several teams in a
// row. So a thread that runs out of work looks for more for this long before it sleeps.
constexpr std::chrono::microseconds kSpin{200};

struct Abandoned {};  // Unwinds a member whose team has failed.

struct Team {
  void (*member)(void*);
  void* context;
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  // Call from a handler. The first failure is the cause of the others.
  void fail() {
    if (!failed.exchange(true)) error = std::current_exception();
  }
  void take_part();
};

thread_local Team* current_team = nullptr;

void Team::take_part() {
  current_team = this;
  try {
    member(context);
  } catch (...) {
    fail();
  }
  current_team = nullptr;
}

template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = Clock::now() + kSpin;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Pool {
 public:
  // Returns false, having done nothing, if another thread's team has the pool.
  bool run(Team& team, int helpers) {
    if (busy_.exchange(true)) return false;
    open(team, helpers);
    team.take_part();
    close(team);
    busy_.store(false);
    return true;
  }

 private:
  void open(Team& team, int helpers) {
    try {
      for (; workers_ < helpers; ++workers_) std::thread([this] { work(); }).detach();
    } catch (const std::exception&) {
      // The system has no more threads to give. Those that exist share the tasks.
    }
    {
      const std::lock_guard lock(mutex_);
      team_ = &team;
      seats_.store(helpers);
    }
    if (helpers >= workers_) return work_ready_.notify_all();
    for (int i = 0; i < helpers; ++i) work_ready_.notify_one();
  }

  // Waits only for the workers that came in time.
  void close(Team& team) {
    std::unique_lock lock(mutex_);
    seats_.store(0);
    lock.unlock();
    const auto idle = [this] { return active_.load() == 0; };
    if (spin_until(idle)) return;
    for (lock.lock(); !work_done_.wait_for(lock, std::chrono::milliseconds(20), idle);
         lock.lock()) {
      lock.unlock();
      try {
        if (!team.failed.load()) poll_cancellation();
      } catch (...) {
        team.fail();
      }
    }
  }

  [[noreturn]] void work() {
    const auto wanted = [this] { return seats_.load() > 0; };
    for (;;) {
      const bool awake = spin_until(wanted);
      std::unique_lock lock(mutex_);
      if (!awake && !wanted()) work_ready_.wait(lock);
      if (!wanted()) continue;
      --seats_;
      ++active_;
      Team& team = *team_;
      lock.unlock();
      team.take_part();
      lock.lock();
      if (--active_ == 0) work_done_.notify_one();
    }
  }

  std::atomic<bool> busy_{false};
  int workers_ = 0;  // Guarded by busy_.
  std::mutex mutex_;
  std::condition_variable work_ready_, work_done_;
  Team* team_ = nullptr;
  std::atomic<int> seats_{0}, active_{0};  // Written under mutex_.
};

// Never destroyed: its workers are detached, so that exit waits for nothing. A forked child has
// none of them and may inherit a held mutex, so it forgets this pool and makes its own.
std::atomic<Pool*> shared_pool{nullptr};

#ifndef _WIN32
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { shared_pool.store(nullptr); });
#endif

Pool& pool() {
  if (Pool* none = nullptr; shared_pool.load() == none) {
    auto fresh = std::make_unique<Pool>();
    if (shared_pool.compare_exchange_strong(none, fresh.get())) return *fresh.release();
  }
  return *shared_pool.load();
}

}  // namespace

void checkpoint() {
  if (current_team != nullptr && current_team->failed.load(std::memory_order_relaxed)) {
    throw Abandoned{};
  }
  poll_cancellation();
}

void wait_for(const std::atomic<Index>& counter, Index target) {
  while (counter.load(std::memory_order_acquire) < target) {
    checkpoint();
    std::this_thread::yield();
  }
}

int team_limit() { return current_team != nullptr ? 1 : get_num_threads(); }

void run_team(Index size, void (*member)(void*), void* context) {
  const int helpers = static_cast<int>(std::min<Index>(size, team_limit())) - 1;
  Team team{member, context};
  if (helpers < 1 || !pool().run(team, helpers)) return member(context);
  if (team.error) std::rethrow_exception(team.error);
}

}  // namespace lsqcore
