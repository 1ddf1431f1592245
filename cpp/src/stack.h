// Spreads the problems of a stack over threads and SIMD lanes.
#pragma once
#include <string>

#include "lsqcore/lstsq.h"
#include "src/problem.h"

namespace lsqcore {

Index problem_count(const LstsqStack& stack);

// Problems are numbered in row-major order.
Problem problem_at(const LstsqStack& stack, Index number);

// " of problem [i, j]", or nothing for a single problem.
std::string describe_place(const LstsqStack& stack, Index number);

// Needs consistent shapes. Throws BadValue, and std::range_error if a solution overflows.
void solve_stack(const LstsqStack& stack, const LstsqOutput& output);

}  // namespace lsqcore
