// The part of SubCore that carries an instruction out and readies its warp's next one.
#include <algorithm>
#include <bit>
#include <cmath>

#include "models/core/sub_core.h"
#include "traces/support/vector_clones.h"

namespace smsim {
namespace {

int match_groups(const Step& step) {
  const Note* const note = step.find(NoteKind::kMatchGroups);
  return note == nullptr || note->words.empty()
             ? 1
             : static_cast<int>(std::clamp<std::uint64_t>(note->words[0], 1, kLanes));
}

void hold(Warp& warp, Stall reason, Cycle until, Gate gate = Gate::kNone) {
  warp.hold_reason = reason;
  warp.hold_until = until;
  warp.gate = gate;
}

[[gnu::cold, gnu::noinline]] void log_clock_read(ClockLog& clocks, const Warp& warp, Cycle now) {
  clocks.reads[{warp.block->id, warp.index}].push_back(
      {warp.stream.step().index, warp.instructions, static_cast<std::uint64_t>(now)});
}

// A wide multiply starts only after a matrix instruction's reads, and where both its passes miss that one's results
// (the collide/*mma+imad_wide sequences).
int wait_for_two_passes(const RegisterFile& registers, const ResultBus& bus, int second_pass, Cycle now) {
  if (now > registers.matrix_end() + ResultBus::kFarthest) return 0;
  Cycle start = std::max(now, registers.matrix_end() + 1);
  for (Cycle cycle = start; cycle <= start + second_pass; ++cycle) {
    if (bus.wait(cycle) != 0) start = cycle + 1;
  }
  return static_cast<int>(start - now);
}

}  // namespace

void SubCore::issue(Warp& warp, int slot, Cycle now) {
  const MicroOp& op = *warp.op;
  warp.issued_at = now;
  if (op.constant != MicroOp::kNoConstant && op.port != Port::kAdu && !constant_is_cached(warp, now)) return;
  count_issue(warp, now);
  if (op.action == Action::kNone && op.port < Port::kXu && !op.special && !op.reads_clock && plain_) {
    issue_arithmetic(warp, slot, now);
  } else {
    issue_any(warp, slot, now);
  }
  scheduler_.issued(slot, op.control.yield, now - slip_);
}

inline void SubCore::count_issue(Warp& warp, Cycle now) {
  const MicroOp& op = *warp.op;
  const Step& step = warp.stream.step();
  ++counters_.instructions;
  counters_.active_threads += std::popcount(step.active);
  counters_.enabled_threads += std::popcount(step.enabled);
  counters_.register_writes += op.lsu.results * unsigned{step.enabled != 0};
  ++tallies_[static_cast<int>(op.tally)];
  warp.gate = Gate::kNone;
  warp.stall_end = now + op.stall;
  warp.slip = slip_;
  warp.stall_count = op.control.stall;
}

// Returns the cycles for which it freezes the pipeline.
inline int SubCore::write_short_result(const MicroOp& op, Cycle now) {
  const int wait = result_bus_.wait(now);
  return wait + write_ports_.write(op.lsu.result_bank, now + wait);
}

inline void SubCore::plan_freeze(int cycles, Cycle now) {
  const bool first = (unsigned{cycles != 0} & unsigned{freeze_at_ == kNever}) != 0;
  freeze_at_ = first ? now + 2 : freeze_at_;
  (first ? freeze_cycles_ : next_freeze_cycles_) = cycles;
}

// What is left of issue_any() for most instructions.
inline void SubCore::issue_arithmetic(Warp& warp, int slot, Cycle now) {
  const MicroOp& op = *warp.op;
  if (op.port != Port::kNone) pipes_.accept(op.port, op.interval, now - slip_);
  const Cycle at_banks = now + freeze_cycles_;
  int wait = 0;
  if (warp.stream.step().enabled != 0) {
    wait = registers_.read(op, slot, at_banks);
    if (op.short_result) wait += write_short_result(op, at_banks + wait);
  }
  registers_.pass(slot, at_banks + wait);
  plan_freeze(wait, now);
  ++warp.instructions;
  if (warp.at_barrier != 0 || scoreboarded_ || !warp.stream.advance_plainly()) return advance_apart(warp, slot, now);
  ++warp.op;
  if (warp.stream.step().index % kInstructionsPerLine == 0) fetch_next_line(warp, now);
  warp.wakes_at = warp.reasons_end();
  warp.polls = false;
  warp.only_stalled = warp.wakes_at == warp.stall_end;
}

SMSIM_SCALAR_CLONES void SubCore::advance_apart(Warp& warp, int slot, Cycle now) { advance(warp, slot, now); }

SMSIM_SCALAR_CLONES void SubCore::issue_any(Warp& warp, int slot, Cycle now) {
  const MicroOp& op = *warp.op;
  const Step& step = warp.stream.step();
  // The last instruction's wait for the banks comes between this one's issue and its own reads.
  const Cycle at_banks = now + freeze_cycles_;
  const MicroOp& reading = alternatives_ ? alternatives_->gather(slot, warp, at_banks) : op;
  int wait = 0;
  if (op.port < Port::kXu) {
    if (op.port != Port::kNone) pipes_.accept(op.port, op.interval, now - slip_);
    if (step.enabled != 0) {
      if (op.port == Port::kTensor && reading.read_count != 0) {
        wait = registers_.read_matrix(reading, slot, at_banks);
        units_->lsu.pause_reads(index_, at_banks + wait + 1, registers_.matrix_end());
      } else {
        wait = registers_.read(reading, slot, at_banks);
      }
      if (op.two_passes)
        wait += wait_for_two_passes(registers_, result_bus_, config_->pipes.second_pass, at_banks + wait);
      if (op.short_result) wait += write_short_result(op, at_banks + wait);
      if (op.special) wait += start_special(warp, at_banks + wait);
    }
  } else if (step.enabled != 0) {
    registers_.read_late(reading, at_banks);
    if (op.port == Port::kXu) wait = units_->accumulators.freeze_for_special(now);
  }
  if (alternatives_) wait += alternatives_->delay().freeze;
  registers_.pass(slot, at_banks + wait + warp.stall_count - op.control.stall);  // a wide multiply may have been held
  plan_freeze(wait, now);
  if (observer_ != nullptr) [[unlikely]]
    observer_->issued(name_of(warp), step, {&registers_.counters(), wait, registers_.busiest_bank(at_banks)}, now);
  if (op.reads_clock && kernel_->clocks != nullptr && step.enabled != 0) log_clock_read(*kernel_->clocks, warp, now);
  if (op.action != Action::kNone) {
    act(warp, slot, now);
    if (op.action == Action::kLsuRequest) {
      note_lsu_queues();
    } else if (op.action >= Action::kFence) {
      note_queues();
    }
  }
  ++warp.instructions;
  advance(warp, slot, now);
}

// A constant operand is looked up when the warp is picked, so a miss wastes the cycle.
bool SubCore::constant_is_cached(Warp& warp, Cycle now) {
  const Step& step = warp.stream.step();
  const auto address =
      step.accesses().empty() ? warp.op->constant : static_cast<std::uint32_t>(step.accesses()[0].base);
  warp.missed_constant = constants_.line_of(address);
  if (warp.gate == Gate::kConstant || constants_.hits(warp.missed_constant, now)) return true;
  charge(Stall::kImcMiss, 1);
  if (observer_ != nullptr) observer_->waits(name_of(warp), now, Stall::kImcMiss, Obstacle::kHold);
  hold(warp, Stall::kImcMiss, kNever, Gate::kConstant);
  warp.stall_count = 1;
  warp.stall_end = now + 1;
  warp.only_stalled = false;
  warp.wakes_at = kNever;
  return false;
}

// Returns the cycles for which the instruction freezes the pipeline.
int SubCore::start_special(Warp& warp, Cycle now) {
  const MicroOp& op = *warp.op;
  const PipesConfig& pipes = config_->pipes;
  if (op.result_cycles != 0) result_bus_.book(op.result_distance, op.result_cycles, now);
  if (op.port == Port::kFp64 && op.tally == Tally::kTensor) fp16_mma_cycles_ += op.interval;
  if (op.port == Port::kTensor && units_->async != nullptr) {
    const Cycle late = units_->async->tensor_cores().take_one(op.interval, now) - now;
    pipes_.postpone(Port::kTensor, late);
    if (late != 0) hold(warp, Stall::kMathPipeThrottle, warp.stall_end + late);
  }
  if (!op.two_passes) return 0;
  const int age = registers_.age_of_factors(op, static_cast<int>(&warp - warps_.data()), now);
  const auto early = static_cast<std::uint8_t>(std::max(pipes.wide_source_latency - age, 0));
  if (early != 0) {
    warp.stall_count += early;
    warp.stall_end += early;
    warp.dispatch_held = static_cast<std::uint8_t>(early + pipes.second_pass);
  }
  return pipes.second_pass;
}

inline void SubCore::act(Warp& warp, int slot, Cycle now) {
  const MicroOp& op = *warp.op;
  const Step& step = warp.stream.step();
  Ticket ticket = ticket_for(slot, op);
  if (scoreboarded_) scoreboards_[slot].hold(step.index, ticket);
  warp.counters.hold(ticket.read_counter, op.long_latency, now);
  warp.counters.hold(ticket.write_counter, op.long_latency, now);
  // A matrix instruction releases its operands two cycles after its last read (the release/dmma sequence).
  Cycle sources_read = std::max(now + 1, op.port == Port::kTensor ? registers_.matrix_end() + 2 : 0);
  Cycle done = now + std::max<Cycle>(op.latency, 1);
  switch (op.action) {
    case Action::kFence:
      hold(warp, Stall::kMembar, kNever, Gate::kDrain);
      [[fallthrough]];
    case Action::kLsuRequest:
      ++warp.queued;
      if (step.note_count != 0) post_signals(warp, now);
      if (units_->async != nullptr && issue_async(warp, ticket, now)) return;
      return units_->lsu.accept(ticket, op.lsu, step, now);
    case Action::kAsync:
      ++warp.queued;
      issue_async(warp, ticket, now);
      return;
    case Action::kConstantLoad:
      ++warp.queued;
      if (step.enabled == 0) return units_->adu.request(ticket, op.latency, now);
      return units_->adu.load_constant(ticket, op.constant, step.accesses().empty() ? nullptr : step.accesses().data(),
                                       op.latency, now);
    case Action::kAduRequest:
      ++warp.queued;
      return units_->adu.request(ticket, op.latency, now, match_groups(step));
    case Action::kSpecialFunction: {
      const SpecialFunctionUnit::Times times =
          xu_.accept(op.lsu.operands, now, step.enabled != 0 ? units_->accumulators.freeze_for_special(now) : 0);
      sources_read = times.sources_read;
      done = times.done + op.latency;
      if (op.lsu.results != 0 && step.enabled != 0) write_ports_.book(op.lsu.result_bank, times.done, now);
      break;
    }
    case Action::kFp64Request: {
      const Cycle start = units_->fp64.accept(index_, op.interval, now);
      sources_read = start + config_->pipes.fp64.interval;
      done = start + op.latency;
      break;
    }
    case Action::kBarrierSync:
    case Action::kBarrierArrive:
      adu_slot_ = units_->adu.reserve(index_, 1, now);
      sources_read = done = adu_slot_ + config_->adu.read_latency;
      reach_barrier(warp);
      break;
    case Action::kIndirectBranch:
      adu_slot_ = units_->adu.reserve(index_, 2, now);  // the target is a pair of registers
      sources_read = done = adu_slot_ + config_->adu.read_latency;
      break;
    case Action::kWaitCounter: {
      warp.counter_wait = &op;
      const bool global = (warp.counters.long_latency() & (1U << op.waited_counter | op.counter_set)) != 0;
      if (step.enabled != 0)
        hold(warp, global ? Stall::kLongScoreboard : Stall::kShortScoreboard, kNever, Gate::kCounter);
      break;
    }
    case Action::kDrain:
      hold(warp, Stall::kMembar, kNever, Gate::kDrain);
      break;
    case Action::kReleaseDependents:
      if (step.enabled != 0) units_->hand_over.last_release = now;
      break;
    case Action::kAwaitPrerequisites:
      if (step.enabled != 0) units_->hand_over.first_wait = std::min(units_->hand_over.first_wait, now);
      break;
    case Action::kSleep:
      sleep(warp, now);
      break;
    default:
      break;
  }
  release(slot, ticket.read_counter, sources_read, now);
  release(slot, ticket.write_counter, done, now);
  if (observer_ == nullptr) return;
  observer_->completed({sources_read, ticket, Completion::Kind::kSourcesRead});
  observer_->completed({done, ticket});
}

// False for an access that stays within the block, and so is the LSU's.
bool SubCore::issue_async(Warp& warp, const Ticket& ticket, Cycle now) {
  const AsyncIssue issue{*warp.op, warp.stream.step(), ticket, warp.block->id, warp.index};
  const std::optional<Hold> held =
      warp.op->action == Action::kAsync ? units_->async->issue(issue, now) : units_->async->issue_if_remote(issue, now);
  if (held && held->until > now)
    hold(warp, held->reason, held->until, held->until == kNever ? Gate::kAsync : Gate::kNone);
  if (!held && warp.op->port == Port::kLsuGlobal && warp.op->lsu.kind == LsuKind::kLoad) {
    // It leaves the SM behind the accesses to other SMs that came before it.
    warp.counters.hold(ticket.write_counter, true, now);
    warp.counters.release(ticket.write_counter, units_->async->remote_accesses_gone(), now);
  }
  return held.has_value();
}

void SubCore::post_signals(const Warp& warp, Cycle now) {
  for (const Note& note : warp.stream.step().notes()) {
    if (note.kind == NoteKind::kGlobalSignal) {
      for (const std::uint64_t address : note.words)
        units_->signals.push_back({now + kernel_->signal_latency, address});
    } else if (note.kind == NoteKind::kSharedSignal) {
      for (const std::uint64_t address : note.words)
        warp.block->signals.post({now + config_->lsu.shared_latency, address});
      units_->shared_signalled = true;
    }
  }
}

// The warp wakes at the next tick of a timer whose period is the power of two above the request.
void SubCore::sleep(Warp& warp, Cycle now) const {
  const Note* const note = warp.stream.step().find(NoteKind::kSleep);
  if (note == nullptr || note->words.empty()) return;
  constexpr std::uint64_t kLongestNs = 1 << 20;
  const std::uint64_t ns =
      std::max<std::uint64_t>(std::bit_ceil(std::min(note->words[0], kLongestNs)), config_->control.sleep_tick_ns);
  const Cycle period = std::max<Cycle>(std::llround(static_cast<double>(ns) * kernel_->sm_mhz / 1000), 1);
  hold(warp, Stall::kSleeping, ((now + warp.op->latency) / period + 1) * period);
}

void SubCore::reach_barrier(Warp& warp) const {
  const Step& step = warp.stream.step();
  const Note* const note = step.find(NoteKind::kBarrier);
  if (note == nullptr || note->words.size() < 2) return;
  warp.at_barrier |= step.enabled;
  warp.barrier = static_cast<std::uint8_t>(note->words[0]);
  warp.barrier_threads = static_cast<std::uint16_t>(note->words[1]);
  warp.barrier_waits = warp.op->action == Action::kBarrierSync;
}

void SubCore::arrive_at_barrier(Warp& warp, int slot, Cycle time) {
  const Ticket waiter = ticket_for(slot, MicroOp{});
  warp.at_barrier = 0;
  if (warp.barrier_waits) warp.barrier_until = kNever;
  warp.block->barriers.arrive(warp.barrier, warp.barrier_threads, warp.barrier_waits ? &waiter : nullptr, time);
}

inline void SubCore::advance(Warp& warp, int slot, Cycle now) {
  const MicroOp& op = *warp.op;
  const Step& step = warp.stream.step();
  const LaneMask lanes = step.active;
  const bool taken = step.enabled != 0;
  const bool more = warp.stream.advance();
  // Lanes that reach a barrier apart wait there for the rest of their warp.
  if (warp.at_barrier != 0 && (!more || (step.active & warp.at_barrier) != 0)) {
    arrive_at_barrier(warp, slot, std::max(adu_slot_, now));
  }
  if (!more) [[unlikely]] {
    warp.block->barriers.warp_exited(now);
    if (units_->async != nullptr) units_->async->warp_exited(warp.block->id, warp.index, name_of(warp), now);
    hold(warp, Stall::kDrain, kNever, Gate::kExit);
    warp.polls = false;
    warp.only_stalled = false;
    return update_wake_time(warp);
  }
  if (step.jumped || op.action == Action::kConverge || (op.action == Action::kIndirectBranch && taken)) {
    redirect(warp, op, lanes, now);
  } else if (step.index % kInstructionsPerLine == 0) {
    fetch_next_line(warp, now);
  }
  prepare(warp, now);
}

inline void SubCore::fetch_next_line(Warp& warp, Cycle now) {
  const int buffer = config_->fetch.buffer;
  fetch(warp, std::max(now + 1 - buffer, warp.fetched_at + buffer), now);
}

void SubCore::redirect(Warp& warp, const MicroOp& from, LaneMask lanes, Cycle now) {
  const ControlConfig& control = config_->control;
  const Step& next = warp.stream.step();
  Cycle latency = from.action == Action::kConverge ? from.latency : control.taken_latency;
  if (from.action == Action::kIndirectBranch) latency = adu_slot_ - now + from.latency;
  warp.parked &= ~next.active;
  if ((next.active & lanes) == 0) {
    // Choosing among several waiting paths takes as long as a YIELD.
    latency = std::max<Cycle>(latency, warp.parked != 0 ? control.yield_latency : control.switch_latency);
  } else if ((lanes & ~next.active) != 0) {
    if (!from.exits) warp.parked |= lanes & ~next.active;
    if (from.action == Action::kBranch) {
      if (&from + 1 == &kernel_->program.ops[next.index]) latency = control.diverge_latency;
      const Cycle queued = std::max<Cycle>(pipes_.free_at(Port::kCbu) + slip_ - now, 0);
      pipes_.accept(Port::kCbu, control.cbu_interval, now + queued - slip_);
      latency += queued;
    }
  }
  if (warp.gate == Gate::kNone && warp.hold_until <= now)
    hold(warp, Stall::kBranchResolving, now + latency - control.fetch_latency);
  fetch(warp, now + latency, now);
}

void SubCore::fetch(Warp& warp, Cycle wanted, Cycle now) {
  warp.line = warp.stream.step().index / kInstructionsPerLine;
  warp.fetched_at = kernel_->perfect_fetch ? wanted : l0_.fetch(warp.line, wanted, now);
  if (observer_ != nullptr) observer_->fetches(name_of(warp), wanted, warp.fetched_at);
}

// Between the instruction that has just issued, which is still `warp.op`, and the next.
void SubCore::derive_stall(Warp& warp, Cycle now) {
  if (warp.instructions == 0) return;
  Scoreboard& scoreboard = scoreboards_[&warp - warps_.data()];
  scoreboard.start_fixed(index_of(warp), now - slip_ + (alternatives_ ? alternatives_->delay().result : 0));
  const Cycle ready = scoreboard.fixed_ready_at(warp.stream.step().index) + slip_;
  if (ready <= warp.stall_end) return;
  warp.stall_end = ready;
  warp.stall_count = static_cast<std::uint8_t>(ready - now);
}

void SubCore::prepare(Warp& warp, Cycle now) {
  const Step& step = warp.stream.step();
  if (scoreboarded_) derive_stall(warp, now);
  warp.op = &kernel_->program.ops[step.index];
  warp.polls = step.note_count != 0 &&
               (step.find(NoteKind::kGlobalWait) != nullptr || step.find(NoteKind::kSharedWait) != nullptr);
  update_wake_time(warp);
  warp.only_stalled = warp.wakes_at == warp.stall_end && !warp.polls && warp.instructions != 0;
}

}  // namespace smsim
