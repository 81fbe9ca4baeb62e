#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/core/micro_op.h"
#include "models/core/sm_config.h"
#include "traces/sass/program.h"

namespace smsim {

struct RegisterPlan;

struct MicroProgram {
  std::vector<MicroOp> ops;
  std::uint8_t watched_counters = 0;  // some DEPBAR waits for these to reach a value other than zero
  bool textures = false;
  bool asynchronous = false;  // it needs AsyncUnits
  // Null unless the register file is of another design.
  std::shared_ptr<const RegisterPlan> registers{};
};

// Throws InputError, naming every opcode for which the configuration has no unit.
MicroProgram lower(const sass::Program& program, const SmConfig& config);

}  // namespace smsim
