// How many threads a call may use.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "lsqcore/runtime.h"

#ifdef __linux__
#include <sched.h>
#endif

namespace lsqcore {
namespace {

std::atomic<int> thread_count{0};  // Zero until first use.

#ifdef __linux__
// The CPUs' worth of time that one cgroup directory allows: version 2 keeps "quota period" in one
// file, and version 1 in two. No limit reads as "max" or as -1.
double cgroup_limit(const std::string& directory) {
  double quota = 0, period = 0;
  if (!(std::ifstream(directory + "/cpu.max") >> quota >> period)) {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kMaxThreads;
}

// The tightest limit on this process's cgroup or any of its ancestors.
double cgroup_quota() {
  double limit = kMaxThreads;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // Each is id:controllers:path.
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool unified = controllers == ",,";
    if (!unified && controllers.find(",cpu,") == std::string::npos) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      limit = std::min(limit, cgroup_limit(root + path));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return limit;
}
#endif

int available_cpus() {
  double cpus = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
  cpus = std::min(cpus, std::ceil(cgroup_quota()));
#endif
  return std::clamp(static_cast<int>(cpus), 1, kMaxThreads);
}

int initial_count() {
  if (const char* text = std::getenv("LSQCORE_NUM_THREADS"); text != nullptr && *text != '\0') {
    char* end = nullptr;
    const long count = std::strtol(text, &end, 10);
    if (*end == '\0' && count >= 1 && count <= kMaxThreads) return static_cast<int>(count);
    throw std::invalid_argument("LSQCORE_NUM_THREADS must be a whole number from 1 to " +
                                std::to_string(kMaxThreads) + ", got '" + text +
                                "'; unset it to use every available CPU");
  }
  // OpenMP's variable may list nested levels, and other programs own it: what is unreadable is
  // ignored.
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const long count = std::strtol(text, nullptr, 10);
    if (count >= 1) return static_cast<int>(std::min<long>(count, kMaxThreads));
  }
  return available_cpus();
}

}  // namespace

int get_num_threads() {
  if (int unset = 0; thread_count.load() == unset) {
    thread_count.compare_exchange_strong(unset, initial_count());
  }
  return thread_count.load();
}

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    throw std::invalid_argument("the number of threads must be from 1 to " +
                                std::to_string(kMaxThreads) + ", got " + std::to_string(count));
  }
  thread_count.store(count);
}

}  // namespace lsqcore
