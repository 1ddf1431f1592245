#include "runtime/pages.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lsqcore {

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] Index bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < 1 << 22) return;
  const auto skipped = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(memory) % 4096);
  madvise(static_cast<char*>(memory) + skipped, bytes - skipped, MADV_HUGEPAGE);  // Only a hint.
#endif
}

}  // namespace lsqcore
