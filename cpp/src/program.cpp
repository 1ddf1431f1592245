#include "src/program.h"

namespace lsqcore {
namespace {

constexpr Index kLine = 8;  // A scalar fills the widest register.

}  // namespace

// Temporaries are reused after their last reader, which keeps a block's work in the first cache.
Program::Program(const Formula& formula, const std::vector<int>& outputs)
    : output_count(static_cast<int>(outputs.size())),
      column_count(static_cast<int>(formula.columns().size())) {
  const std::vector<Formula::Step>& steps = formula.steps();
  const int count = static_cast<int>(steps.size());
  struct Place {
    int last_reader = -1, output = -1, slot = -1;
  };
  std::vector<Place> places(count);
  for (int k = 0; k < output_count; ++k) places[outputs[k]] = {count, k, -1};
  for (int i = count - 1; i >= 0; --i) {
    for (const int operand : steps[i].operands) {
      if (operand >= 0 && places[i].last_reader >= 0)
        places[operand].last_reader = std::max(places[operand].last_reader, i);
    }
  }

  is_scalar.assign(output_count + column_count, 0);
  by_block.reserve(count + output_count);
  const auto new_slot = [&](bool scalar) {
    is_scalar.push_back(scalar);
    return static_cast<int>(is_scalar.size()) - 1;
  };
  std::vector<int> spare;
  for (int i = 0; i < count; ++i) {
    const auto& [operation, operands, value] = steps[i];
    Place& place = places[i];
    if (place.last_reader < 0) continue;
    if (operation == Operation::kColumn) {
      place.slot = output_count + static_cast<int>(value);
      continue;
    }
    if (operands[0] < 0) {
      place.slot = new_slot(true);
      (operation == Operation::kParameter ? parameters : constants).push_back({place.slot, value});
      continue;
    }
    int in[3];
    bool scalar = true;
    for (int k = 0; k < 3; ++k) {
      Place& operand = places[operands[operands[k] < 0 ? 0 : k]];
      in[k] = operand.slot;
      scalar &= is_scalar[in[k]] != 0;
      if (operand.last_reader == i && !is_scalar[in[k]] && in[k] >= output_count + column_count) {
        spare.push_back(in[k]);
        operand.last_reader = count;
      }
    }
    if (!scalar && place.output >= 0) {
      place.slot = place.output;
    } else if (scalar || spare.empty()) {
      place.slot = new_slot(scalar);
    } else {
      place.slot = spare.back();
      spare.pop_back();
    }
    (scalar ? once : by_block).push_back({operation, place.slot, in[0], in[1], in[2]});
  }
  for (int k = 0; k < output_count; ++k) {
    const int slot = places[outputs[k]].slot;
    if (slot != k) by_block.push_back({Operation::kColumn, k, slot, slot, slot});
  }
}

Machine::Machine(const Program& program, const Block& columns, Index block_rows)
    : program_(program), columns_(columns), slots_(program.is_scalar.size(), Slot{nullptr, -1}) {
  const std::size_t first = program.output_count + program.column_count;
  const auto size_of = [&](std::size_t k) { return program.is_scalar[k] ? kLine : block_rows; };
  Index size = 0;
  for (std::size_t k = first; k < slots_.size(); ++k) size += size_of(k);
  double* next = (storage_ = Buffer(size)).data();
  for (std::size_t k = first; k < slots_.size(); next += size_of(k++))
    slots_[k] = {next, program.is_scalar[k] ? 0 : -1};
  for (const auto& [slot, value] : program.constants) std::fill_n(slots_[slot].data, kLine, value);
}

void Machine::set(const double* parameters) {
  for (const auto& [slot, number] : program_.parameters)
    std::fill_n(slots_[slot].data, kLine, parameters[static_cast<int>(number)]);
  kernels().run_instructions(program_.once.data(), static_cast<Index>(program_.once.size()),
                             slots_.data(), kernels().lanes);
}

void Machine::fill(Index row, const Block& out) {
  Slot* slot = slots_.data();
  for (int k = 0; k < program_.output_count; ++k) slot++->data = out.data + k * out.stride;
  for (int k = 0; k < program_.column_count; ++k)
    slot++->data = columns_.data + k * columns_.stride + row;
  const Index whole = (out.rows + kernels().lanes - 1) & -Index{kernels().lanes};
  kernels().run_instructions(program_.by_block.data(), static_cast<Index>(program_.by_block.size()),
                             slots_.data(), whole);
}

}  // namespace lsqcore
