// Some steps of a formula, as instructions for the kernel, and one thread's memory to run them in.
#pragma once
#include "lsqcore/formula.h"
#include "src/dense.h"

namespace lsqcore {

// Slots are numbered: outputs, columns, then scalars and temporaries as they come.
struct Program {
  struct Leaf {
    int slot;
    double value;  // As in Formula::Step.
  };

  // The steps `outputs` become the columns of a block.
  Program(const Formula& formula, const std::vector<int>& outputs);

  std::vector<Instruction> once;      // What is the same for all rows.
  std::vector<Instruction> by_block;  // The rest.
  std::vector<Leaf> parameters, constants;
  std::vector<char> is_scalar;  // For each slot.
  int output_count, column_count;
};

class Machine {
 public:
  // `columns` holds those of the formula. Blocks have at most `block_rows` rows.
  Machine(const Program& program, const Block& columns, Index block_rows);

  void set(const double* parameters);

  // Writes the outputs for out.rows rows from `row` on, rounded up to whole registers.
  void fill(Index row, const Block& out);

 private:
  const Program& program_;
  const Block columns_;
  Buffer storage_{0};
  std::vector<Slot> slots_;
};

}  // namespace lsqcore
