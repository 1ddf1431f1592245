#include <chrono>
#include <utility>

#include "lsqcore/runtime.h"
#include "runtime/pool.h"

namespace lsqcore {
namespace {

constexpr double kPollInterval = 0.1;  // Seconds. Python takes its GIL to answer.

thread_local CancellationScope* innermost = nullptr;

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
  if (scope->should_stop_()) throw Cancelled();
  scope->next_poll_ = seconds_now() + kPollInterval;
}

}  // namespace lsqcore
