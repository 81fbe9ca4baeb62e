// Branches, calls, convergence barriers and exits.
#include <fmt/format.h>

#include <array>

#include "traces/exec/external_calls.h"
#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

using Kind = sass::OperandKind;

// Most of these take a second predicate beside their guard. Returns whether either can be false.
bool conditional(Decoder& decoder) {
  decoder.condition_or({});
  const Predicate condition = decoder.op.conditions[0];
  return !decoder.instruction().guard.always() || condition.index != kTrue || condition.invert;
}

LaneMask chosen(const Warp& warp, const Op& op, LaneMask lanes) { return lanes & warp.test(op.conditions[0]); }

struct Destination {
  std::uint32_t target = 0;
  int barrier = 0;
};

void branch(Warp& warp, const Op& op, LaneMask lanes) {
  if (const LaneMask taking = chosen(warp, op, lanes)) warp.paths.branch(taking, op.details<Destination>().target);
}

// BRA.U: the active lanes go together, if all of them want to or if any does.
template <bool kAny>
void branch_together(Warp& warp, const Op& op, LaneMask lanes) {
  const LaneMask willing = chosen(warp, op, lanes);
  if (kAny ? willing != 0 : willing == warp.paths.active) warp.paths.pc = op.details<Destination>().target;
}

// BRA.DIV and BRA.CONV ask whether a lane of the mask is elsewhere, or an active one fails the predicate.
template <bool kIfDiverged>
void branch_on_convergence(Warp& warp, const Op& op, LaneMask lanes) {
  Paths& paths = warp.paths;
  const LaneMask willing = chosen(warp, op, lanes);
  const bool diverged = willing != paths.active || (warp.scalar(op.in[0]) & paths.live & ~paths.active) != 0;
  if (diverged == kIfDiverged) paths.pc = op.details<Destination>().target;
}

Handler bra(Decoder& decoder) {
  const auto mode = decoder.choice({"U", "DIV", "CONV"});
  const bool any = mode == 0 && decoder.choice({"ALL", "ANY"}).value_or(0) == 1;
  decoder.accept({"INC", "DEC"});  // the call depth, which only a debugger reads
  decoder.facts.ends_path = !conditional(decoder) && !mode;
  if (decoder.next_is(Kind::kUniformRegister)) {
    decoder.input();
  } else if (mode > 0) {
    decoder.implied_input(kAllLanes);
  }
  decoder.facts.target = decoder.target();
  decoder.details(Destination{*decoder.facts.target});
  if (!mode) return branch;
  if (*mode == 0) return any ? branch_together<true> : branch_together<false>;
  return *mode == 1 ? branch_on_convergence<true> : branch_on_convergence<false>;
}

// Each lane goes to its own register plus this.
struct Displacement {
  std::uint64_t bytes = 0;
};

void jump(Warp& warp, const Op& op, LaneMask lanes) {
  const Launch& launch = warp.device->launch;
  const std::uint64_t displacement = op.details<Displacement>().bytes;
  lanes = chosen(warp, op, lanes);
  Words targets{};
  for_each_bit(lanes, [&](int lane) {
    const std::uint64_t offset = join(warp[op.in[0]][lane], warp[op.in[1]][lane]) + displacement;
    if (offset % sass::kInstructionBytes == 0 && offset / sass::kInstructionBytes < launch.kernel.program.code.size()) {
      targets[lane] = static_cast<Word>(offset / sass::kInstructionBytes);
      return;
    }
    if (const auto function = launch.function_pointers.find(offset + kCodeAddress);
        function != launch.function_pointers.end()) {
      targets[lane] = function->second;
      return;
    }
    const auto external = launch.external_calls.find(offset + kCodeAddress);
    if (external == launch.external_calls.end()) {
      throw Fault(fmt::format("lane {} jumps to {:#x}, which is no instruction of this kernel", lane, offset));
    }
    call_external(warp, lane, external->second);
    targets[lane] = warp.paths.pc;
  });
  warp.paths.scatter(lanes, targets);
}

Handler indirect(Decoder& decoder, std::uint64_t origin) {
  decoder.facts.acts = true;
  if (decoder.next_is(Kind::kInteger)) {
    // The linker gives an absolute target in an operand from the program's start.
    if (origin == -kCodeAddress) origin = 0;
    decoder.implied_input();
    decoder.implied_input();
  } else {
    decoder.wide_input();
  }
  decoder.details(Displacement{origin + (decoder.operands_left() != 0 ? decoder.integer() : 0)});
  return jump;
}

template <bool kAbsolute>
Handler brx(Decoder& decoder) {
  decoder.accept({"INC", "DEC"});
  decoder.facts.ends_path = !conditional(decoder);
  return indirect(decoder, kAbsolute ? -kCodeAddress : (decoder.index() + std::uint64_t{1}) * sass::kInstructionBytes);
}

// The return address is in a register, so a call and a return are both jumps.
Handler call_or_return(Decoder& decoder) {
  const bool absolute = decoder.required_choice({"REL", "ABS"}) == 1;
  decoder.accept({"INC", "NOINC", "DEC", "NODEC"});
  decoder.facts.ends_path = !conditional(decoder) && decoder.instruction().opcode == "RET";
  if (absolute || !decoder.next_is(Kind::kInteger)) return indirect(decoder, absolute ? -kCodeAddress : 0);
  decoder.facts.acts = true;
  decoder.details(Destination{decoder.target()});
  return branch;
}

std::uint64_t code_address(Displacement displacement) { return displacement.bytes; }

Handler lepc(Decoder& decoder) {
  decoder.accept({"REL"});
  decoder.output(2);
  const std::int64_t own = std::int64_t{decoder.index()} * sass::kInstructionBytes;
  decoder.details(Displacement{kCodeAddress + (decoder.operands_left() != 0 ? decoder.integer() : own)});
  return each_lane<code_address>();
}

void exit_lanes(Warp& warp, const Op& op, LaneMask lanes) {
  warp.changed_something();
  warp.paths.exit(chosen(warp, op, lanes));
}

Handler exit(Decoder& decoder) {
  decoder.accept({"KEEPREFCOUNT", "PREEMPTED", "NO_ATEXIT"});
  decoder.facts.ends_path = !conditional(decoder);
  decoder.facts.may_exit = true;
  return exit_lanes;
}

void convergence_barrier(Decoder& decoder) {
  const int barrier = decoder.take(Kind::kConvergenceBarrier).reg;
  if (barrier >= Paths::kBarriers) throw Unsupported("there is no such convergence barrier");
  decoder.details(Destination{.barrier = barrier});
}

void arm_barrier(Warp& warp, const Op& op, LaneMask lanes) {
  warp.paths.barriers[op.details<Destination>().barrier] = chosen(warp, op, lanes);
}
void join_barrier(Warp& warp, const Op& op, LaneMask lanes) {
  if (const LaneMask joining = chosen(warp, op, lanes))
    warp.paths.join_barrier(op.details<Destination>().barrier, joining);
}
void leave_barrier(Warp& warp, const Op& op, LaneMask lanes) {
  warp.paths.leave_barrier(op.details<Destination>().barrier, chosen(warp, op, lanes));
}

template <Handler kHandler>
Handler on_barrier(Decoder& decoder) {
  decoder.accept({"RECONVERGENT", "RELIABLE"});  // Blackwell's promises of what happens here anyway
  conditional(decoder);
  convergence_barrier(decoder);
  if (kHandler == arm_barrier) decoder.target();  // where the lanes will meet, which BSYNC shows anyway
  return kHandler;
}

template <bool kClears>
void save_barrier(Warp& warp, const Op& op, LaneMask lanes) {
  LaneMask& barrier = warp.paths.barriers[op.details<Destination>().barrier];
  warp.write(op.out, lanes, per_lane([&](int) { return barrier; }));
  if (kClears) barrier = 0;
}
void restore_barrier(Warp& warp, const Op& op, LaneMask lanes) {
  warp.paths.barriers[op.details<Destination>().barrier] = warp[op.in[0]][std::countr_zero(lanes)];
}

Handler bmov(Decoder& decoder) {
  decoder.accept({"32"});
  if (decoder.next_is(Kind::kConvergenceBarrier)) {
    convergence_barrier(decoder);
    decoder.input();
    return restore_barrier;
  }
  decoder.output();
  convergence_barrier(decoder);
  return decoder.flag("CLEAR") ? save_barrier<true> : save_barrier<false>;
}

template <bool kExclusive>
void synchronize(Warp& warp, const Op& op, LaneMask lanes) {
  if (const LaneMask joining = chosen(warp, op, lanes)) warp.paths.synchronize(joining, warp[op.in[0]], kExclusive);
}
void begin_collective(Warp& warp, const Op& op, LaneMask lanes) {
  const LaneMask joining = chosen(warp, op, lanes);
  if (joining != 0) warp.paths.begin_collective(joining, warp[op.in[0]], op.details<Destination>().target);
}

Handler warpsync(Decoder& decoder) {
  const auto mode = decoder.choice({"EXCLUSIVE", "COLLECTIVE"});
  conditional(decoder);
  if (decoder.flag("ALL")) {
    decoder.implied_input(kAllLanes);
  } else {
    decoder.input();
  }
  if (mode != 1) return mode ? synchronize<true> : synchronize<false>;
  decoder.details(Destination{decoder.target()});
  return begin_collective;
}

void end_collective(Warp& warp, const Op& /*op*/, LaneMask /*lanes*/) { warp.paths.end_collective(); }

// In a wait, only a pass that fails lets others run, so that the trace does not hang on how many did.
void yield(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  warp.pass.yields = true;
  if (!op.in_wait) warp.paths.yield();
}

template <bool kTimed>
void sleep(Warp& warp, const Op& op, LaneMask lanes) {
  if (kTimed) warp.stream.note(NoteKind::kSleep, {warp[op.in[0]][std::countr_zero(lanes)]});
  yield(warp, op, lanes);
  if (!op.in_wait) warp.give_way();
}

// With .SYNCS the warp wakes when the mbarrier that it last tried ends its phase. The check that follows waits for
// that.
Handler nanosleep(Decoder& decoder) {
  const bool woken = decoder.flag("SYNCS");
  decoder.accept({"RAND", "WARP"});
  conditional(decoder);
  decoder.input();
  return woken ? sleep<false> : sleep<true>;
}

void trap(Warp& /*warp*/, const Op& /*op*/, LaneMask lanes) {
  throw Fault(fmt::format("lane {} traps", std::countr_zero(lanes)));
}

Handler bpt(Decoder& decoder) {
  decoder.required_choice({"TRAP", "INT"});
  if (decoder.operands_left() != 0) decoder.integer();
  decoder.facts.ends_path = decoder.instruction().guard.always();
  return trap;
}

template <Handler kHandler>
Handler bare(Decoder& decoder) {
  conditional(decoder);
  return kHandler;
}

constexpr std::array kOpcodes{
    Opcode{"BMOV", bmov},
    Opcode{"BPT", bpt},
    Opcode{"BRA", bra},
    Opcode{"BREAK", on_barrier<leave_barrier>},
    Opcode{"BRX", brx<false>},
    Opcode{"BRXU", brx<false>},
    Opcode{"BSSY", on_barrier<arm_barrier>},
    Opcode{"BSYNC", on_barrier<join_barrier>},
    Opcode{"CALL", call_or_return},
    Opcode{"ENDCOLLECTIVE", bare<end_collective>},
    Opcode{"EXIT", exit},
    Opcode{"JMP", brx<true>},
    Opcode{"JMX", brx<true>},
    Opcode{"JMXU", brx<true>},
    Opcode{"LEPC", lepc},
    Opcode{"NANOSLEEP", nanosleep},
    Opcode{"RET", call_or_return},
    Opcode{"ULEPC", lepc, Datapath::kUniform},
    Opcode{"WARPSYNC", warpsync},
    Opcode{"YIELD", bare<yield>},
};

}  // namespace

Family control_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
