#include "runtime/dispatch.h"

#include <atomic>
#include <chrono>
#include <cstdlib>

#include "lsqcore/runtime.h"
#include "runtime/pool.h"

namespace lsqcore {

namespace baseline {
extern const Kernels kTable;
}
namespace avx2 {
extern const Kernels kTable;
}
namespace avx512 {
extern const Kernels kTable;
}

namespace {

// From narrowest to widest. The built-in also checks that the system saves the wide registers.
std::vector<const Kernels*> supported_tables() {
  std::vector<const Kernels*> tables{&baseline::kTable};
#ifdef LSQCORE_X86_KERNELS
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    tables.push_back(&avx2::kTable);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      tables.push_back(&avx512::kTable);
    }
  }
#endif
  return tables;
}

const Kernels* choose_table() {
  const char* setting = std::getenv("LSQCORE_ISA");
  const std::string widest = setting != nullptr && *setting != '\0' ? setting : "avx512";
  if (widest != "baseline" && widest != "avx2" && widest != "avx512") {
    throw std::invalid_argument("LSQCORE_ISA must be baseline, avx2 or avx512, got '" + widest +
                                "'; unset it to use the widest that the CPU has");
  }
  const auto tables = supported_tables();
  for (const Kernels* table : tables) {
    if (widest == table->name) return table;
  }
  return tables.back();
}

// An atomic and not a guarded static, whose lock a fork could leave held.
std::atomic<const Kernels*> chosen{nullptr};

}  // namespace

const Kernels& kernels() {
  const Kernels* table = chosen.load(std::memory_order_relaxed);
  if (table == nullptr) chosen.store(table = choose_table(), std::memory_order_relaxed);
  return *table;
}

BuildInfo build_info() {
  BuildInfo info;
  info.version = LSQCORE_VERSION;
  info.compiler = LSQCORE_COMPILER;
  info.eigen_version = LSQCORE_EIGEN_VERSION;
  info.isa = kernels().name;
  for (const Kernels* table : supported_tables()) info.supported_isas.emplace_back(table->name);
  return info;
}

double measure_peak_flops() {
  constexpr Index kRounds = 1 << 19;
  const Index tasks = 32 * Index{get_num_threads()};
  std::vector<double> operations(tasks);
  const auto start = std::chrono::steady_clock::now();
  parallel_for(tasks, [&](Index task) { operations[task] = kernels().saturate(kRounds); });
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return operations[0] * static_cast<double>(tasks) / seconds.count();
}

}  // namespace lsqcore
