// The exact slopes of a formula, as further steps of it.
#pragma once
#include "lsqcore/formula.h"

namespace lsqcore {

// For each step, whether it changes with any of the parameters that are marked.
std::vector<char> dependence(const Formula& formula, const std::vector<char>& marked);

// Appends the derivative of the result by each parameter, and returns the steps that hold them.
std::vector<int> differentiate(Formula& formula);

}  // namespace lsqcore
