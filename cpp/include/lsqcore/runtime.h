// Threads, cancellation and facts about the build.
#pragma once
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace lsqcore {

constexpr int kMaxThreads = 1024;

// The most threads that one call uses, the caller's included. It starts as LSQCORE_NUM_THREADS,
// else OMP_NUM_THREADS, else the lesser of the CPU affinity and the cgroup quota. Results do not
// depend on it.
int get_num_threads();

// Throws std::invalid_argument unless 1 <= count <= kMaxThreads.
void set_num_threads(int count);

struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("the lsqcore call was cancelled") {}
};

// While it lives, lsqcore calls made by this thread ask `should_stop` about ten times a second, on
// this thread, and throw Cancelled once it returns true. Scopes nest; the innermost is asked.
class CancellationScope {
 public:
  explicit CancellationScope(std::function<bool()> should_stop);
  ~CancellationScope();
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

 private:
  friend void poll_cancellation();
  std::function<bool()> should_stop_;
  double next_poll_;
  CancellationScope* outer_;
};

// For `should_stop` to read: how far this thread's warp, cross-validation or batch of fits has
// come, from 0 to 1. Other work gives 0.
double share_done();

struct BuildInfo {
  std::string version;
  std::string compiler;
  std::string eigen_version;
  std::string isa;                          // The instruction set in use.
  std::vector<std::string> supported_isas;  // Those in this build that this CPU can run.
};

BuildInfo build_info();

// Measures the multiply-add rate of all the threads together, in operations per second.
double measure_peak_flops();

}  // namespace lsqcore
