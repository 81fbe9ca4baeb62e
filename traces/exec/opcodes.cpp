#include "traces/exec/opcodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <unordered_map>

#include "traces/exec/async/mbarrier.h"
#include "traces/exec/ops/families.h"
#include "traces/exec/survey.h"
#include "traces/exec/waits.h"
#include "traces/exec/warp.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::exec {
namespace {

const Opcode* find_opcode(std::string_view name) {
  static const auto kOpcodes = [] {
    std::unordered_map<std::string_view, Opcode> table;
    for (const Family family : all_families()) {
      for (const Opcode& opcode : family) table.emplace(opcode.name, opcode);
    }
    return table;
  }();
  const auto found = kOpcodes.find(name);
  return found == kOpcodes.end() ? nullptr : &found->second;
}

void lower(Decoder& decoder) {
  const Opcode* opcode = find_opcode(decoder.instruction().opcode);
  if (opcode == nullptr) throw Unsupported("unknown opcode " + decoder.instruction().opcode);
  decoder.op.uniform = opcode->datapath == Datapath::kUniform;
  decoder.op.run = opcode->lower(decoder);
  decoder.finish();
}

// Hand-written code may name registers that its cubin does not declare.
Row first_uniform_row(const Kernel& kernel) {
  std::uint32_t registers = kernel.registers;
  for (const sass::Instruction& instruction : kernel.program.code) {
    for (const sass::Operand& operand : instruction.operands) {
      if (operand.kind == sass::OperandKind::kUniformRegister || operand.reg == sass::kZeroRegister) continue;
      registers = std::max<std::uint32_t>(registers, operand.reg + kWidestOperand);
    }
  }
  return static_cast<Row>(kFirstRegisterRow + std::min<std::uint32_t>(registers, sass::kZeroRegister));
}

// Instructions refused for the same reason take one line.
class Refusals {
 public:
  void add(std::uint32_t index, const sass::Instruction& instruction, const std::string& reason) {
    indices_[{instruction.opcode, reason}].push_back(index);
  }
  void throw_if_any(const sass::Program& program) const {
    if (indices_.empty()) return;
    std::string message =
        fmt::format("kernel `{}` has instructions that smsim cannot execute:", short_name(program.name));
    for (const auto& [kind, indices] : indices_) {
      message += fmt::format("\n  {}: {}", program.describe(indices.front()), kind.second);
      if (indices.size() > 1) message += fmt::format(" (and {} more like it)", indices.size() - 1);
    }
    throw InputError(message);
  }

 private:
  std::map<std::pair<std::string, std::string>, std::vector<std::uint32_t>> indices_;
};

void run_off_the_end(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/) {
  throw Fault("it runs past the end of the code");
}

}  // namespace

bool knows_opcode(std::string_view opcode) { return find_opcode(opcode) != nullptr; }

std::optional<std::string> refusal_of(const sass::Instruction& instruction, int architecture) {
  static const ConstantBanks kConstants(Launch{}, {});
  constexpr Row kUniformRow = kFirstRegisterRow + sass::kZeroRegister;
  Lowering lowering{kConstants, std::numeric_limits<std::size_t>::max(), kUniformRow, kUniformRow, {}, architecture};
  Decoder decoder(instruction, 0, lowering);
  try {
    lower(decoder);
  } catch (const Unsupported& refusal) {
    return refusal.what();
  }
  return std::nullopt;
}

Code lower_program(Device& device) {
  const sass::Program& program = device.launch.kernel.program;
  const Row first_uniform = first_uniform_row(device.launch.kernel);
  Lowering lowering{device.constants, program.code.size(), first_uniform, first_uniform, {}, program.architecture};
  Code code;
  std::vector<Facts> facts;
  Refusals refusals;
  for (std::uint32_t index = 0; index < program.code.size(); ++index) {
    const sass::Instruction& instruction = program.code[index];
    Decoder decoder(instruction, index, lowering);
    try {
      lower(decoder);
    } catch (const Unsupported& refusal) {
      refusals.add(index, instruction, refusal.what());
    }
    code.ops.push_back(decoder.op);
    facts.push_back(decoder.facts);
  }
  refusals.throw_if_any(program);
  device.awaited = mark_waits(program, facts, code.ops);
  mark_mbarrier_tries(program, facts, code.ops);
  code.ops.push_back({.run = run_off_the_end, .guard = {}});
  code.staged = std::move(lowering.staged);
  code.rows = lowering.rows;
  return code;
}

}  // namespace smsim::exec
