#include "models/core/opcode_table.h"

#include <algorithm>
#include <sstream>

namespace smsim {
namespace {

MicroOp unit(Port port, Tally tally, Action action = Action::kNone, int interval = 1, int latency = 0) {
  MicroOp op;
  op.port = port;
  op.tally = tally;
  op.action = action;
  op.interval = static_cast<std::uint8_t>(interval);
  op.latency = static_cast<std::uint16_t>(latency);
  return op;
}

MicroOp through_lsu(Port port, const LsuInstruction& instruction, Action action = Action::kLsuRequest) {
  MicroOp op = unit(port, Tally::kLsu, action);
  op.lsu = instruction;
  return op;
}

}  // namespace

OpcodeTable::OpcodeTable(const SmConfig& config) {
  add_arithmetic(config);
  add_control(config);
  add_memory();
  add_async(config.async);
}

void OpcodeTable::add_arithmetic(const SmConfig& config) {
  const auto add_class = [this](const OpcodeClassConfig& opcodes, Port port, Tally tally, bool two_passes = false) {
    MicroOp op = unit(port, tally, Action::kNone, opcodes.interval);
    op.two_passes = two_passes;
    add(opcodes.opcodes, op);
  };
  const PipesConfig& pipes = config.pipes;
  add_class(pipes.alu, Port::kAlu, Tally::kAlu);
  add_class(pipes.fma, Port::kFma, Tally::kFma);
  add_class(pipes.fma_heavy, Port::kFmaHeavy, Tally::kFma);
  add_class(pipes.fma_wide, Port::kFmaHeavy, Tally::kFma, true);
  add_class(pipes.fp16, Port::kFp16, Tally::kFp16);
  add_class(pipes.fp16_mma, Port::kFp64, Tally::kTensor);
  add_class(pipes.fp64, Port::kFp64, Tally::kFp64);
  add_class(pipes.uniform, Port::kUniform, Tally::kUniform);
  add_class(pipes.uniform_move, Port::kNone, Tally::kNone);
  add(config.xu.instructions.opcodes, unit(Port::kXu, Tally::kXu, Action::kSpecialFunction));
  add({"FCHK"}, unit(Port::kXu, Tally::kXu, Action::kSpecialFunction, 1, config.xu.predicate_latency));
  add({"HMMA", "IMMA", "BMMA", "DMMA"}, unit(Port::kTensor, Tally::kTensor));

  const AduConfig& adu = config.adu;
  add({"LDC"}, unit(Port::kAdu, Tally::kAdu, Action::kConstantLoad, 1, adu.latency));
  add({"S2R", "B2R", "R2B", "MATCH"}, unit(Port::kAdu, Tally::kAdu, Action::kAduRequest, 1, adu.latency));
  add({"S2UR", "REDUX"}, unit(Port::kAdu, Tally::kAdu, Action::kAduRequest, 1, adu.latency + adu.uniform_latency));
}

void OpcodeTable::add_control(const SmConfig& config) {
  const ControlConfig& control = config.control;
  add({"NOP", "PMTRIG", "PREEXIT", "ACQBULK", "CGAERRBAR", "USETSHMSZ", "ENDCOLLECTIVE"},
      unit(Port::kNone, Tally::kNone));
  add({"BRA", "JMP", "CALL", "WARPSYNC", "BPT", "KILL"}, unit(Port::kNone, Tally::kNone, Action::kBranch));
  add({"EXIT"}, unit(Port::kNone, Tally::kCbu, Action::kBranch));
  add({"BSSY", "BREAK", "BMOV", "ELECT"},
      unit(Port::kCbu, Tally::kCbu, Action::kNone, control.cbu_interval, control.converge_latency));
  add({"BSYNC"}, unit(Port::kCbu, Tally::kCbu, Action::kConverge, control.cbu_interval, control.converge_latency));
  add({"BRX", "BRXU", "JMX", "JMXU", "RET"},
      unit(Port::kAdu, Tally::kAdu, Action::kIndirectBranch, 1, control.indirect_latency));
  add({"YIELD"}, unit(Port::kCbu, Tally::kCbu, Action::kConverge, control.yield_interval, control.yield_latency));
  add({"NANOSLEEP"}, unit(Port::kCbu, Tally::kCbu, Action::kSleep, control.cbu_interval, control.yield_latency));
  add({"DEPBAR"}, unit(Port::kNone, Tally::kNone, Action::kWaitCounter));
  add({"ERRBAR"}, unit(Port::kNone, Tally::kNone, Action::kDrain));
  add({"BAR"}, unit(Port::kAdu, Tally::kAdu, Action::kBarrierSync));
  add({"BAR.ARV"}, unit(Port::kAdu, Tally::kAdu, Action::kBarrierArrive));
}

void OpcodeTable::add_memory() {
  const Port shared = Port::kLsuShared;
  add({"LDS"}, through_lsu(shared, {LsuKind::kLoad}));
  add({"LDSM"}, through_lsu(shared, {LsuKind::kMatrixLoad}));
  add({"STS", "STSM"}, through_lsu(shared, {LsuKind::kStore}));
  add({"ATOMS"}, through_lsu(shared, {LsuKind::kAtomic}));
  add({"ATOMS.CAS", "ATOMS.CAST"}, through_lsu(shared, {.kind = LsuKind::kAtomic, .passes = 2}));
  add({"ATOMS.POPC"}, through_lsu(shared, {.kind = LsuKind::kAtomic, .combines = true}));
  // The LSU keeps an SM's accesses in order, so a fence within one needs only to pass through it.
  add({"SHFL", "MOVM", "QSPC", "MEMBAR", "FENCE", "CCTL", "CCTLL", "CCTLT"}, through_lsu(shared, {LsuKind::kExchange}));

  const Port global = Port::kLsuGlobal;
  add({"LDG", "LDL", "LD"}, through_lsu(global, {LsuKind::kLoad}));
  add({"STG", "STL", "ST"}, through_lsu(global, {LsuKind::kStore}));
  add({"ATOMG", "ATOM"}, through_lsu(global, {LsuKind::kAtomic}));
  add({"REDG", "RED"}, through_lsu(global, {LsuKind::kReduction}));
  add({"LDGSTS"}, through_lsu(global, {LsuKind::kCopy}));
  add({"LDGDEPBAR"}, through_lsu(global, {LsuKind::kCopyCommit}));
  add({"CCTL.IVALL"}, through_lsu(global, {LsuKind::kInvalidate}));
  add({"MEMBAR.GPU", "MEMBAR.SYS"}, through_lsu(global, {LsuKind::kFence}, Action::kFence));
}

void OpcodeTable::add(const std::vector<std::string>& patterns, const MicroOp& op) {
  for (const std::string& pattern : patterns) {
    std::istringstream words(pattern);
    std::string opcode;
    std::getline(words, opcode, '.');
    Entry entry{op, {}};
    for (std::string modifier; std::getline(words, modifier, '.');) entry.modifiers.push_back(modifier);
    entries_.emplace(opcode, std::move(entry));
  }
}

const MicroOp* OpcodeTable::find(const sass::Instruction& instruction) const {
  const Entry* best = nullptr;
  for (auto [each, end] = entries_.equal_range(instruction.opcode); each != end; ++each) {
    const Entry& entry = each->second;
    if (!std::ranges::all_of(entry.modifiers, [&](const std::string& modifier) { return instruction.has(modifier); }))
      continue;
    if (best == nullptr || entry.modifiers.size() > best->modifiers.size()) best = &entry;
  }
  return best == nullptr ? nullptr : &best->op;
}

}  // namespace smsim
