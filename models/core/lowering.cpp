#include "models/core/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "models/core/alternatives.h"
#include "models/core/opcode_table.h"
#include "models/core/schedulers/yield_flags.h"
#include "traces/sass/register_use.h"
#include "traces/support/error.h"

namespace smsim {
namespace {

using sass::OperandKind;

bool names(const sass::Instruction& instruction, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(instruction.operands, [&](const sass::Operand& operand) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return operand.name.starts_with(prefix); });
  });
}

void link_repeated_reads(MicroOp& op) {
  for (RegisterRead& read : std::span(op.reads).first(op.read_count)) {
    read.first = std::ranges::find(op.reads, read.reg, &RegisterRead::reg) - op.reads.begin();
    op.repeats_reads = op.repeats_reads || &op.reads[read.first] != &read;
  }
}

void lower_reads(MicroOp& op, const sass::RegisterUse& use, const RegisterFileConfig& config) {
  std::array<int, ReuseCache::kMostBanks> reads_of_bank{};
  int deepest = 0;
  int addresses = 0;
  for (const sass::RegisterSpan& source : use.sources) {
    op.lsu.operands += source.count;
    op.lsu.has_data = op.lsu.has_data || !source.address;
    for (int offset = 0; offset < source.count && op.read_count < MicroOp::kMostReads; ++offset) {
      RegisterRead& read = op.reads[op.read_count];
      read.reg = static_cast<std::uint8_t>(source.first + offset);
      read.latch = source.position * ReuseCache::kMostBanks + read.reg % config.banks;
      read.keep = source.reuse && config.reuse;
      deepest = std::max(deepest, ++reads_of_bank[read.reg % config.banks]);
      ++op.read_count;
    }
    if (source.address) addresses = op.read_count;
  }
  // A queue reads the data, and then the addresses from the last register back.
  std::reverse(op.reads.begin(), op.reads.begin() + addresses);
  std::rotate(op.reads.begin(), op.reads.begin() + addresses, op.reads.begin() + op.read_count);
  if (op.port < Port::kXu) link_repeated_reads(op);
  op.read_window = std::max(config.read_window, (deepest + config.read_ports - 1) / config.read_ports);
}

// A is read from the second cycle on. B and C follow, a cycle later if the interval has one to spare.
void plan_matrix_reads(MicroOp& op, const RegisterFileConfig& config) {
  std::array<int, ReuseCache::kMostBanks> turns{};
  const auto reads = std::span(op.reads).first(op.read_count);
  const auto place = [](RegisterRead& read, int slot) { read.first = std::min(slot, RegisterRead::kLastSlot); };
  for (RegisterRead& read : reads) place(read, config.read_ports + turns[read.reg % config.banks]++);
  if (std::ranges::max(turns) >= op.interval * config.read_ports) return;
  for (RegisterRead& read : reads)
    place(read, read.first + (read.latch < ReuseCache::kMostBanks ? 0 : config.read_ports));
}

void lower_special_register(MicroOp& op, const sass::Instruction& instruction, const SmConfig& config) {
  if (names(instruction, {"SR_CLOCK", "SR_GLOBALTIMER"})) {
    op.reads_clock = true;
    if (op.port == Port::kAlu) op.interval = static_cast<std::uint8_t>(config.pipes.clock_interval);
  } else if (instruction.opcode == "S2R" && names(instruction, {"SR_TID", "SR_LANEID", "SR_EQ", "SR_L", "SR_G"})) {
    // What differs from lane to lane comes through the LSU.
    op.port = Port::kLsuShared;
    op.action = Action::kLsuRequest;
    op.tally = Tally::kLsu;
    op.lsu = {.kind = LsuKind::kExchange, .passes = 2};
  }
}

void lower_counter_wait(MicroOp& op, const sass::Instruction& instruction) {
  for (const sass::Operand& operand : instruction.operands) {
    if (operand.kind == OperandKind::kCounter && operand.reg < sass::kDependenceCounters)
      op.waited_counter = operand.reg;
    if (operand.kind == OperandKind::kInteger) op.counter_limit = static_cast<std::uint8_t>(operand.value);
    if (operand.kind == OperandKind::kCounterSet)
      op.counter_set = operand.value & ((1 << sass::kDependenceCounters) - 1);
  }
}

void lower_control_bits(MicroOp& op, const sass::Control& control, const ControlConfig& config) {
  op.control = control;
  // With no pipe to hold, an instruction's interval holds its warp.
  op.control.stall = std::max<std::uint8_t>(control.stall, op.port == Port::kNone ? op.interval : 1);
  op.stall = op.control.stall;
  if (control.yield) op.stall = control.stall == 0 ? config.drain_stall : std::max<int>(op.stall, 2);
}

void lower_matrix(MicroOp& op, const sass::Instruction& instruction, const MmaConfig& config) {
  sass::MatrixShape shape = sass::matrix_shape(instruction);
  if (shape.m == 0) return;
  if (op.action == Action::kFp64Request) {
    op.interval = static_cast<std::uint8_t>(shape.m * shape.n * shape.k / kLanes);
    return;
  }
  // Volta does four 8x8x4 products in four steps, or in two for an FP16 result.
  if (instruction.has("884") && shape.accumulator_bits == 16) shape.k *= 2;
  const bool throttled = instruction.has("F32") && !instruction.has("SF");
  op.interval = static_cast<std::uint8_t>(std::min(config.interval(shape, throttled), 255));
  op.latency = static_cast<std::uint16_t>(op.interval + config.fp64_latency);
}

void lower_result(MicroOp& op, const sass::Instruction& instruction, const sass::RegisterUse& use,
                  const SmConfig& config) {
  if (use.results.empty()) return;
  if (op.port == Port::kTexture)
    op.lsu.passes = use.results[0].count + (use.results.size() > 1 ? use.results[1].count : 0);
  op.short_result = op.port >= Port::kAlu && op.port <= Port::kFp16;
  op.lsu.result_bank = use.results[0].first % config.register_file.banks;
  op.lsu.results = std::min<int>(use.results[0].count, 4);
  if (op.port != Port::kFp64 && op.port != Port::kTensor) return;
  const int matrix_distance = op.interval + (instruction.opcode == "HMMA" ? config.mma.float_result_distance : 0);
  const int distance = op.port == Port::kFp64 ? config.pipes.fp64_result_distance : matrix_distance;
  op.result_distance = static_cast<std::uint8_t>(std::min(distance, ResultBus::kFarthest));
  op.result_cycles = static_cast<std::uint8_t>((use.results[0].count + 1) / 2);  // a register to each bank
}

MicroOp lower_one(const sass::Instruction& instruction, const sass::RegisterUse& use, MicroOp op,
                  const SmConfig& config) {
  lower_control_bits(op, instruction.control, config.control);
  lower_special_register(op, instruction, config);
  lower_reads(op, use, config.register_file);
  op.lsu.bypass = instruction.has("BYPASS") || instruction.has("MMIO") ||
                  (instruction.has("STRONG") && (instruction.has("GPU") || instruction.has("SYS")));
  op.lsu.system_scope = instruction.has("SYS");
  op.lsu.floating = instruction.has("RN");
  op.lsu.half_rate = instruction.has("CAS") || instruction.has("F64");
  if (op.action == Action::kWaitCounter) lower_counter_wait(op, instruction);
  lower_matrix(op, instruction, config.mma);
  if (op.port == Port::kTensor) plan_matrix_reads(op, config.register_file);
  op.exits = instruction.opcode == "EXIT";
  if (op.port == Port::kAdu && op.action != Action::kIndirectBranch && op.read_count != 0)
    op.latency += config.adu.operand_latency;
  for (const sass::Operand& operand : instruction.operands) {
    if (operand.kind == OperandKind::kConstant) op.constant = operand.bank << 16 | (operand.value & 0xffff);
  }
  const bool counted = op.control.write_counter != sass::kNoCounter || op.control.read_counter != sass::kNoCounter;
  if (counted && op.action == Action::kNone) op.action = Action::kDelayedResult;
  lower_result(op, instruction, use, config);
  op.special = op.two_passes || op.port == Port::kFp64 || op.port == Port::kTensor;
  op.long_latency = op.long_latency || op.port >= Port::kLsuGlobal;
  op.waits_for_barrier = op.port >= Port::kCbu || op.action == Action::kBranch || instruction.opcode == "NOP";
  if (op.action == Action::kAsync) lower_async(op, instruction);
  return op;
}

// Along the fall-through path alone: after a jump, every earlier result is long in its bank.
void mark_producers(std::vector<MicroOp>& ops, const std::vector<sass::RegisterUse>& uses, int distance) {
  for (std::size_t consumer = 0; consumer < ops.size(); ++consumer) {
    MicroOp& op = ops[consumer];
    if (op.port >= Port::kXu || op.port == Port::kTensor) continue;
    int cycles = 0;
    for (std::size_t back = 1; back <= std::min<std::size_t>(consumer, RegisterRead::kFarthestProducer); ++back) {
      const MicroOp& earlier = ops[consumer - back];
      if ((cycles += earlier.stall) >= distance) break;
      if (!earlier.short_result) continue;
      const sass::RegisterSpan& result = uses[consumer - back].results[0];
      for (RegisterRead& read : std::span(op.reads).first(op.read_count)) {
        if (read.producer == 0 && read.reg >= result.first && read.reg < result.first + result.count) {
          read.producer = back;
          op.bypassed = true;
        }
      }
    }
  }
}

}  // namespace

MicroProgram lower(const sass::Program& program, const SmConfig& config) {
  const OpcodeTable table(config);
  MicroProgram lowered;
  std::vector<sass::RegisterUse> uses;
  std::map<std::string, std::string> unknown;
  for (std::uint32_t index = 0; index < program.code.size(); ++index) {
    const sass::Instruction& instruction = program.code[index];
    for (const int counter : {instruction.control.write_counter, instruction.control.read_counter}) {
      if (counter == sass::kDependenceCounters)
        throw InputError(fmt::format("{} holds counter {}, and a GPU has only 0 to {}; compile or trace the code again",
                                     program.describe(index), counter, counter - 1));
    }
    const MicroOp* const base = table.find(instruction);
    if (base == nullptr) {
      unknown.try_emplace(instruction.opcode, program.describe(index));
      continue;
    }
    uses.push_back(sass::register_use(instruction));
    const MicroOp& op = lowered.ops.emplace_back(lower_one(instruction, uses.back(), *base, config));
    if (op.counter_limit != 0) lowered.watched_counters |= 1U << op.waited_counter;
    lowered.textures |= op.lsu.texture;
    lowered.asynchronous |= op.action == Action::kAsync;
  }
  if (!unknown.empty()) {
    std::string message = fmt::format("kernel {}: this GPU's model has no unit for", program.name);
    for (const auto& [opcode, first] : unknown) message += fmt::format("\n  {}, first at {}", opcode, first);
    throw InputError(message);
  }
  thin_yield_flags(program, config.scheduler, lowered.ops);
  mark_producers(lowered.ops, uses, std::max(config.register_file.write_latency, config.pipes.wide_source_latency));
  if (!config.operands.as_shipped())
    lowered.registers = std::make_shared<RegisterPlan>(program, lowered.ops, uses, config.operands);
  return lowered;
}

}  // namespace smsim
