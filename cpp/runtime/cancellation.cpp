#include <chrono>
#include <limits>
#include <utility>

#include "lsqcore/runtime.h"
#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr double kPollInterval = 0.1;  // Seconds. Python takes its GIL to answer.

thread_local CancellationScope* innermost = nullptr;
thread_local Progress* outermost = nullptr;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

CancellationScope::CancellationScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      next_poll_(seconds_now() + kPollInterval),
      outer_(std::exchange(innermost, this)) {}

CancellationScope::~CancellationScope() { innermost = outer_; }

void poll_cancellation() {
  CancellationScope* scope = innermost;
  if (scope == nullptr || seconds_now() < scope->next_poll_) return;
  scope->next_poll_ = std::numeric_limits<double>::infinity();  // It may call lsqcore itself.
  const bool stops = scope->should_stop_();
  scope->next_poll_ = stops ? 0 : seconds_now() + kPollInterval;
  if (stops) throw Cancelled();
}

Progress::Progress(Index total) : total_(total) {
  if (outermost == nullptr) outermost = this;
}

Progress::~Progress() {
  if (outermost == this) outermost = nullptr;
}

double share_done() {
  if (outermost == nullptr || outermost->total_ == 0) return 0;
  return static_cast<double>(outermost->done_) / static_cast<double>(outermost->total_);
}

}  // namespace lsqcore
