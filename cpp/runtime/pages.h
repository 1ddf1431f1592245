#pragma once
#include "lsqcore/views.h"

namespace lsqcore {

// Asks the system to back a large new array with huge pages. Touching it first in small ones would
// cost more than several passes over it. A small array is left alone.
void prefer_huge_pages(void* memory, Index bytes);

}  // namespace lsqcore
