#pragma once
#include "kernels/table.h"

namespace lsqcore {

// The widest table that the CPU can run and LSQCORE_ISA allows, chosen at first use.
const Kernels& kernels();

}  // namespace lsqcore
