// The table of opcodes, and a program lowered by it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "traces/exec/decoder.h"
#include "traces/exec/op.h"

namespace smsim::exec {

enum class Datapath : std::uint8_t { kLanes, kUniform };

struct Opcode {
  std::string_view name;
  // Reads the instruction into Decoder::op and returns what executes it. Throws Unsupported.
  Handler (*lower)(Decoder&) = nullptr;
  Datapath datapath = Datapath::kLanes;
};
using Family = std::span<const Opcode>;

struct Device;

struct Code {
  std::vector<Op> ops;  // one more than the program has: the last faults
  std::vector<Staged> staged;
  Row rows = 0;
};

// Throws InputError, naming every instruction that cannot be executed.
Code lower_program(Device& device);

}  // namespace smsim::exec
