#include "models/core/sub_core.h"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/error.h"

namespace smsim {
namespace {

constexpr WarpMask bit(int slot) { return WarpMask{1} << slot; }

// Where a full port counts, in PassedWarps::Counts.
constexpr auto kThrottleShifts = [] {
  std::array<std::uint8_t, kPorts> shifts{};
  for (const auto& [first, reason] : {std::pair{Port::kNone, Stall::kMathPipeThrottle},
                                      {Port::kCbu, Stall::kBranchResolving},
                                      {Port::kXu, Stall::kMioThrottle},
                                      {Port::kLsuGlobal, Stall::kLgThrottle},
                                      {Port::kTexture, Stall::kTexThrottle}}) {
    std::fill(shifts.begin() + static_cast<int>(first), shifts.end(), PassedWarps::shift_of(reason));
  }
  return shifts;
}();
// All ones for the ports that stand still in a freeze.
constexpr auto kPipeMasks = [] {
  std::array<Cycle, kPorts> masks{};
  std::fill_n(masks.begin(), static_cast<int>(Port::kXu), -1);
  return masks;
}();

std::vector<std::string> metric_names(const char* prefix, std::span<const char* const> names) {
  std::vector<std::string> metrics;
  for (const char* name : names) metrics.push_back(fmt::format("{}{}.sum", prefix, name));
  return metrics;
}

}  // namespace

SubCore::SubCore(const KernelContext& kernel, SmUnits& units, int index)
    : next_event_(&units.sub_core_events.at(index)),
      observer_(units.observer),
      scoreboarded_(!kernel.scoreboard.ops.empty()),
      other_queues_(kernel.program.textures || kernel.program.asynchronous || kernel.trace->kernel().cluster),
      always_due_(kernel.tick_every_cycle ? ~WarpMask{0} : 0),
      free_(~WarpMask{0} >> (kMostWarpsPerSubCore - kernel.warps_per_sub_core)),
      alternatives_(Alternatives::of(*kernel.config, kernel.program)),
      kernel_(&kernel),
      config_(kernel.config),
      units_(&units),
      index_(index),
      warps_(kernel.warps_per_sub_core),
      pipes_(config_->pipes),
      write_ports_(config_->register_file),
      registers_(config_->register_file),
      xu_(config_->xu),
      l0_(config_->fetch, units.instructions),
      constants_(config_->constant_cache, units.link, index),
      scoreboards_(scoreboarded_ ? warps_.size() : 0, Scoreboard(kernel.scoreboard)) {
  plain_ = observer_ == nullptr && !alternatives_ && !kernel.tick_every_cycle;
}

void SubCore::admit(ResidentBlock& block, int index, Cycle time, Cycle now) {
  const int slot = std::countr_zero(free_);
  free_ &= ~bit(slot);
  Warp& warp = warps_[slot];
  warp.block = &block;
  warp.index = index;
  warp.started_at = time;
  warp.issued_at = time - 1;
  warp.stall_end = time;
  warp.stall_count = 0;
  warp.only_stalled = false;
  warp.instructions = 0;
  warp.at_barrier = 0;
  warp.parked = 0;
  warp.gate = Gate::kNone;
  warp.counters.reset(kernel_->program.watched_counters);
  if (scoreboarded_) scoreboards_[slot].reset();
  if (alternatives_) alternatives_->admit(slot);
  warp.stream.open(block.pieces, index, kernel_->program.ops.size());
  if (!warp.stream.advance()) throw InputError("the trace is damaged: a warp has no instruction");
  scheduler_.admit(slot, block.age);
  warp.op = &kernel_->program.ops[warp.stream.step().index];
  if (observer_ != nullptr) observer_->started(name_of(warp), block.id, index, time);
  fetch(warp, time + config_->start.warp_latency, now);
  prepare(warp, now);
  asleep_ |= bit(slot);
  reconsider(slot, now);
}

void SubCore::step(Cycle now) {
  passed_.step(now);
  while (now > freeze_at_) apply_freeze();
  const WarpMask woken = ~ready_.warps;
  if (now > frozen_until_) ready_.add(stalled_.take(now - slip_));
  wake((wheel_.take(now) | always_due_) & asleep_, now);
  if (now == freeze_at_) apply_freeze();
  const Cycle next = ready_.warps == 0 ? kNever : choose(woken, now);
  *next_event_ = next == now + 1 ? next : earliest(next, next_wake(now + 1));
}

inline Cycle SubCore::next_wake(Cycle now) const {
  const Cycle thawed = latest(now, frozen_until_ + 1);
  return earliest(wheel_.next(now), stalled_.empty() ? kNever : thawed + stalled_.wait(thawed - slip_));
}

// Issues from one of the ready warps if it can. Returns when to try again.
inline Cycle SubCore::choose(WarpMask woken, Cycle now) {
  // While the sub-core is frozen its pipes stand still too.
  const Cycle pipe_shift = slip_ - std::max<Cycle>(frozen_until_ - now, 0);
  const unsigned held_back = units_->accumulators.block(now) ? hold_back_for_accumulators(pipe_shift, now) : 0;
  // Written with masks, as the host cannot predict which ports are open. An open one's wait wraps round.
  WarpMask eligible = 0;
  PassedWarps::Counts throttled = 0;
  std::uint64_t least_wait = held_back != 0 ? 0 : kNever;
  for_each_bit(ready_.ports & ~held_back, [&](int port) {
    const Cycle wait = port_free_at(static_cast<Port>(port), pipe_shift) - (now + 1);
    const auto open = static_cast<WarpMask>(wait >> 63);
    eligible |= ready_for(port) & open;
    throttled += static_cast<std::uint64_t>(std::popcount(ready_for(port) & ~open)) << kThrottleShifts[port];
    least_wait = std::min(least_wait, static_cast<std::uint64_t>(wait));
  });
  passed_.add(throttled);
  if (observer_ != nullptr) [[unlikely]]
    tell_ready(eligible, held_back, now);
  if (eligible == 0 || now < frozen_until_) {
    passed_.add(PassedWarps::counts<Stall::kDispatch>(std::popcount(eligible)));
    return earliest(now + 1 + static_cast<Cycle>(least_wait), freeze_at_, now < frozen_until_ ? frozen_until_ : kNever);
  }
  const int slot = pick(eligible, woken);
  passed_.add(PassedWarps::counts<Stall::kNotSelected>(std::popcount(eligible) - int{slot != kNoWarp}));
  if (slot == kNoWarp) return now + 1;

  Warp& warp = warps_[slot];
  const auto port = static_cast<int>(warp.op->port);
  ready_.warps ^= bit(slot);
  wanting_[port] ^= bit(slot);
  ready_.ports ^= unsigned{ready_for(port) == 0} << port;
  issue(warp, slot, now);
  put_back(warp, slot, now);
  return ready_.warps != 0 ? now + 1 : kNever;
}

inline void SubCore::put_back(Warp& warp, int slot, Cycle now) {
  const Cycle stall = warp.stall_end - now;
  if (warp.only_stalled && plain_ && stall <= StallWheel::kLongest && warp.dispatch_held == 0) [[likely]] {
    // Its sleep is known, so it is charged now. apply_freeze() adds to it.
    const Cycle counted = latest(warp.stall_count, 1);
    charge(Stall::kWait, counted - 1);
    charge(Stall::kMisc, stall - counted);
    const auto port = static_cast<int>(warp.op->port);
    wanting_[port] |= bit(slot);
    const unsigned at_once = -unsigned{stall == 1};
    ready_.add({bit(slot) & at_once, 1U << port & at_once});
    return stalled_.add({bit(slot) & ~at_once, 1U << port}, warp.stall_end - slip_);
  }
  if (alternatives_) tell_alternatives(slot, now);
  if (warp.only_stalled && stall == 1) return make_ready(warp, slot);
  asleep_ |= bit(slot);
  if (const Cycle time = blocked_until(warp); time < kNever) wheel_.add(slot, time, now + 1);
}

inline int SubCore::pick(WarpMask eligible, WarpMask woken) {
  if (!alternatives_ || alternatives_->policy() == nullptr) [[likely]]
    return scheduler_.pick(eligible, woken);
  return pick_by_policy(eligible);
}

int SubCore::pick_by_policy(WarpMask eligible) {
  const int slot = alternatives_->policy()->pick(eligible);
  if (slot != kNoWarp && (slot < 0 || slot >= kMostWarpsPerSubCore || (eligible & bit(slot)) == 0))
    throw std::logic_error(fmt::format("the scheduler {} picked a warp that cannot issue", config_->scheduler.policy));
  return slot;
}

void SubCore::tell_alternatives(int slot, Cycle now) {
  const Warp& warp = warps_[slot];
  const Cycle counted = warp.counters.zero_at(warp.op->control.wait_mask & warp.counters.long_latency());
  alternatives_->issued(slot, warp, std::max(counted, scoreboarded_ ? register_wait(warp).long_latency : 0), now);
}

inline void SubCore::wake(WarpMask due, Cycle now) {
  for_each_bit(due, [&](int slot) {
    Warp& warp = warps_[slot];
    if (const Cycle time = blocked_until(warp); time > now) {
      if (time < kNever) wheel_.add(slot, time, now);
      return;
    }
    account_sleep(warp, now);
    asleep_ &= ~bit(slot);
    if (warp.gate == Gate::kExit) return retire(slot, now);
    make_ready(warp, slot);
  });
}

inline void SubCore::make_ready(const Warp& warp, int slot) {
  const auto port = static_cast<int>(warp.op->port);
  wanting_[port] |= bit(slot);
  ready_.add({bit(slot), 1U << port});
}

inline Cycle SubCore::blocked_until(const Warp& warp) const {
  return warp.wakes_at + ((slip_ - warp.slip) & -Cycle{warp.only_stalled});
}

// Calls `spend` with each reason in turn and its cycles, which may be 0.
template <class Spend>
inline void SubCore::divide_sleep(const Warp& warp, Cycle now, Spend spend) const {
  const Cycle yielded = warp.stall_end - warp.issued_at - std::max<int>(warp.stall_count, 1);
  const Cycle stalled = (warp.only_stalled ? now : warp.stall_end) - warp.issued_at - 1 - yielded;
  const Cycle held = std::min<Cycle>(warp.dispatch_held, stalled);
  const Cycle frozen = warp.only_stalled ? std::min(now - warp.stall_end, stalled - held) : 0;
  spend(Stall::kDispatch, Obstacle::kBypass, held);
  spend(Stall::kWait, Obstacle::kStallCount, stalled - held - frozen);
  spend(Stall::kWait, Obstacle::kFrozenStall, frozen);
  spend(Stall::kMisc, Obstacle::kYield, yielded);
  if (warp.only_stalled) return;
  Cycle accounted = warp.stall_end;
  const auto spend_until = [&](Stall reason, Obstacle obstacle, Cycle end) {
    end = earliest(latest(end, accounted), now);
    spend(reason, obstacle, end - std::exchange(accounted, end));
  };
  spend_until(warp.hold_reason, Obstacle::kHold, warp.hold_until);
  if (warp.polls) spend_until(Stall::kLongScoreboard, Obstacle::kPoll, warp.signalled_at);
  spend_until(Stall::kNoInstruction, Obstacle::kFetch, warp.fetched_at);
  if (warp.op->waits_for_barrier) spend_until(Stall::kBarrier, Obstacle::kBarrier, warp.barrier_until);
  spend_until(Stall::kLongScoreboard, Obstacle::kResult,
              warp.counters.zero_at(warp.op->control.wait_mask & warp.counters.long_latency()));
  if (scoreboarded_) spend_until(Stall::kLongScoreboard, Obstacle::kResult, register_wait(warp).long_latency);
  spend_until(Stall::kShortScoreboard, Obstacle::kResult, now);
}

inline void SubCore::account_sleep(Warp& warp, Cycle now) {
  if (observer_ != nullptr) [[unlikely]]
    tell_sleep(warp, now);
  divide_sleep(warp, now, [this](Stall reason, Obstacle, Cycle cycles) { charge(reason, cycles); });
  warp.dispatch_held = 0;
}

void SubCore::tell_sleep(const Warp& warp, Cycle now) const {
  Cycle time = warp.issued_at + 1;
  divide_sleep(warp, now, [&](Stall reason, Obstacle obstacle, Cycle cycles) {
    if (cycles != 0) observer_->waits(name_of(warp), std::exchange(time, time + cycles), reason, obstacle);
  });
}

// The warp that is then chosen has waited for no time.
void SubCore::tell_ready(WarpMask eligible, unsigned held_back, Cycle now) const {
  for_each_bit(ready_.ports, [&](int port) {
    for_each_bit(ready_for(port), [&](int slot) {
      const Ticket warp = name_of(warps_[slot]);
      if ((held_back >> port & 1) != 0) return observer_->waits(warp, now, Stall::kDispatch, Obstacle::kAccumulators);
      if ((eligible & bit(slot)) == 0)
        return observer_->waits(warp, now, PassedWarps::kReasons[kThrottleShifts[port] / 8], Obstacle::kPort);
      if (now < frozen_until_) return observer_->waits(warp, now, Stall::kDispatch, Obstacle::kFreeze);
      observer_->waits(warp, now, Stall::kNotSelected, Obstacle::kOtherWarp);
    });
  });
}

void SubCore::reconsider(int slot, Cycle now) {
  Warp& warp = warps_[slot];
  if ((asleep_ & bit(slot)) == 0 || warp.only_stalled) return;
  update_wake_time(warp);
  if (warp.wakes_at >= kNever) return;
  *next_event_ = earliest(*next_event_, wheel_.add(slot, latest(warp.wakes_at, now), now));
}

void SubCore::update_wake_time(Warp& warp) const {
  if (warp.gate != Gate::kNone) [[unlikely]]
    warp.hold_until = gate_opens(warp);
  warp.wakes_at = warp.reasons_end();
  if (scoreboarded_) warp.wakes_at = std::max(warp.wakes_at, register_wait(warp).all);
  if (!warp.polls) [[likely]]
    return;
  warp.signalled_at = signals_seen_at(warp);
  warp.wakes_at = std::max(warp.wakes_at, warp.signalled_at);
}

Cycle SubCore::signals_seen_at(const Warp& warp) const {
  Cycle time = 0;
  for (const Note& note : warp.stream.step().notes()) {
    if (note.kind == NoteKind::kGlobalWait) time = std::max(time, kernel_->signals.satisfied_at(note.words));
    if (note.kind == NoteKind::kSharedWait) time = std::max(time, warp.block->signals.satisfied_at(note.words));
  }
  return time;
}

Cycle SubCore::gate_opens(const Warp& warp) const {
  switch (warp.gate) {
    case Gate::kCounter: {
      const MicroOp& op = *warp.counter_wait;
      const Cycle counted =
          op.waited_counter == sass::kNoCounter ? 0 : warp.counters.at_most_at(op.waited_counter, op.counter_limit);
      return std::max(counted, warp.counters.zero_at(op.counter_set)) + config_->control.counter_wait_latency;
    }
    case Gate::kDrain:
      return warp.queued != 0 ? kNever : warp.drained_at;
    case Gate::kExit:
      return warp.queued != 0 ? kNever : std::max(warp.drained_at, warp.issued_at + config_->start.exit_latency);
    default:
      return warp.hold_until;
  }
}

inline Cycle SubCore::port_free_at(Port port, Cycle pipe_shift) const {
  return pipes_.free_at(port) + (pipe_shift & kPipeMasks[static_cast<int>(port)]);
}

// Returns the ports that are free, but whose instructions cannot read registers in this cycle.
unsigned SubCore::hold_back_for_accumulators(Cycle pipe_shift, Cycle now) {
  unsigned ports = 0;
  for (const Port port :
       {Port::kAlu, Port::kEitherAlu, Port::kFma, Port::kFmaHeavy, Port::kFp16, Port::kFp64, Port::kTensor}) {
    if (port_free_at(port, pipe_shift) > now) continue;
    ports |= 1U << static_cast<int>(port);
    passed_.add(PassedWarps::counts<Stall::kDispatch>(std::popcount(ready_for(static_cast<int>(port)))));
  }
  return ports & ready_.ports;
}

void SubCore::prefetch() const {
  constexpr std::size_t kStreamBytes = 128;
  l0_.prefetch();
  constants_.prefetch();
  const WarpMask resident = ~free_ & ~WarpMask{0} >> (kMostWarpsPerSubCore - warps_.size());
  for_each_bit(resident, [&](int slot) { prefetch_bytes(&warps_[slot], sizeof(Warp)); });
  for_each_bit(resident, [&](int slot) { prefetch_bytes(warps_[slot].stream.unread(), kStreamBytes); });
}

void SubCore::note_lsu_queues() {
  if (other_queues_) return note_queues();
  const Cycle lsu = units_->lsu.free_at(index_);
  pipes_.note_queue(Port::kLsuShared, lsu);
  pipes_.note_queue(Port::kLsuGlobal, lsu);
}

void SubCore::note_queues() {
  pipes_.note_queue(Port::kLsuShared, units_->lsu.free_at(index_));
  pipes_.note_queue(Port::kLsuGlobal, units_->lsu.free_at(index_));
  pipes_.note_queue(Port::kXu, xu_.free_at());
  pipes_.note_queue(Port::kFp64Unit, units_->fp64.free_at(index_));
  pipes_.note_queue(Port::kAdu, units_->adu.free_at(index_));
  pipes_.note_queue(Port::kTexture, units_->lsu.texture_free_at(index_));
}

void SubCore::apply_freeze() {
  if (observer_ != nullptr) observer_->frozen(index_);
  charge(Stall::kWait, Cycle{freeze_cycles_} * std::popcount(stalled_.warps()));
  slip_ += freeze_cycles_;
  frozen_until_ = freeze_at_ + freeze_cycles_;
  freeze_cycles_ = std::exchange(next_freeze_cycles_, 0);
  freeze_at_ = freeze_cycles_ != 0 ? frozen_until_ + 1 : kNever;
}

void SubCore::retire(int slot, Cycle now) {
  counters_.warp_cycles += now - warps_[slot].started_at;
  free_ |= bit(slot);
  units_->completions.push_back({now, ticket_for(slot, MicroOp{}), Completion::Kind::kRetired});
  if (observer_ != nullptr) observer_->completed(units_->completions.back());
}

void SubCore::complete(const Completion& completion, Cycle now) {
  const int slot = completion.ticket.warp;
  Warp& warp = warps_[slot];
  const Cycle time = completion.time + write_back(completion, now);
  if (observer_ != nullptr) observer_->completed({time, completion.ticket, completion.kind});
  if (completion.kind == Completion::Kind::kSourcesRead) {
    // A place in the LSU's queue comes free at that time.
    note_lsu_queues();
    if (ready_.ports >= 1U << static_cast<int>(Port::kLsuShared))
      *next_event_ = std::min(*next_event_, std::max(completion.time, now));
    if (completion.ticket.read_counter == sass::kNoCounter) return;
    release(slot, completion.ticket.read_counter, completion.time, now);
    if (!may_wait_for(warp, completion.ticket.read_counter)) return;
  } else if (completion.kind == Completion::Kind::kDone) {
    release(slot, completion.ticket.write_counter, time, now);
    --warp.queued;
    warp.drained_at = std::max(warp.drained_at, completion.time);
    if (completion.ticket.write_counter == AsyncUnits::kCopiesLanded)
      units_->async->copies_landed(completion.ticket, completion.time);
    if (!may_wait_for(warp, completion.ticket.write_counter)) return;
  } else if (completion.kind == Completion::Kind::kReleased) {
    warp.hold_until = completion.time;
  } else {
    warp.barrier_until = completion.time;
  }
  reconsider(slot, now);
}

// Returns how long the result waits for the write ports.
Cycle SubCore::write_back(const Completion& completion, Cycle now) {
  if (completion.result.writes == 0) return 0;
  const WritePorts::Wait wait = write_ports_.write_back(completion.result, now);
  while (now > freeze_at_) apply_freeze();  // a sub-core with no warp ready has not been stepped
  if (wait.starved && freeze_at_ == kNever) {
    if (observer_ != nullptr) observer_->starved(completion.ticket);
    freeze_at_ = std::max(now, frozen_until_) + 1;
    freeze_cycles_ = config_->register_file.write_back_freeze;
    *next_event_ = std::min(*next_event_, freeze_at_);
  }
  return wait.cycles;
}

void SubCore::instructions_arrived(std::uint32_t line, Cycle now) {
  const Cycle ready = now + config_->fetch.l1_latency;
  l0_.fill(line, ready);
  for_each_bit(asleep_, [&](int slot) {
    Warp& warp = warps_[slot];
    if (warp.fetched_at != kNever || warp.line != line) return;
    warp.fetched_at = ready;
    reconsider(slot, now);
  });
}

void SubCore::constants_arrived(std::uint32_t address, Cycle now) {
  const std::uint32_t line = constants_.line_of(address);
  constants_.fill(line, now);
  for_each_bit(asleep_, [&](int slot) {
    Warp& warp = warps_[slot];
    if (warp.gate != Gate::kConstant || warp.missed_constant != line || warp.hold_until != kNever) return;
    warp.hold_until = now + 1;
    reconsider(slot, now);
  });
}

void SubCore::signals_arrived(Cycle now) {
  for_each_bit(asleep_, [&](int slot) {
    if (warps_[slot].polls) reconsider(slot, now);
  });
}

void SubCore::report(Metrics& metrics) const {
  metrics.add(counters_);
  metrics.add(registers_.counters());
  if (alternatives_) alternatives_->report(metrics);
  const auto add = [&](std::string_view name, auto count) { metrics.add(name, static_cast<double>(count)); };
  static const auto kStallMetrics = metric_names("smsp__warps_issue_stalled_", kStallNames);
  static const auto kTallyMetrics = metric_names("sm__inst_executed_pipe_", kTallyNames);
  add(kStallMetrics[static_cast<int>(Stall::kSelected)], counters_.instructions);
  for (std::size_t reason = 0; reason < stalls_.size(); ++reason) add(kStallMetrics[reason], stalls_[reason]);
  for (std::size_t reason = 0; reason < PassedWarps::kReasons.size(); ++reason)
    add(kStallMetrics[static_cast<int>(PassedWarps::kReasons[reason])], passed_.cycles(reason));
  for (std::size_t tally = 1; tally < tallies_.size(); ++tally) add(kTallyMetrics[tally], tallies_[tally]);
  if (!config_->pipes.fp16_separate) add("sm__inst_executed_pipe_fma.sum", tallies_[static_cast<int>(Tally::kFp16)]);
  add("sm__inst_executed_pipe_fmaheavy.sum", pipes_.heavy_instructions());
  add("sm__inst_executed_pipe_fmalite.sum", pipes_.lite_instructions());
  add("sm__pipe_alu_cycles_active.sum", pipes_.busy_cycles(Port::kAlu));
  add("sm__pipe_fmaheavy_cycles_active.sum", pipes_.busy_cycles(Port::kFmaHeavy));
  add("sm__pipe_fmalite_cycles_active.sum", pipes_.lite_cycles());
  if (config_->pipes.fp16_separate) add("sm__pipe_fp16_cycles_active.sum", pipes_.busy_cycles(Port::kFp16));
  add("sm__pipe_fp64_cycles_active.sum", pipes_.busy_cycles(Port::kFp64) - fp16_mma_cycles_);
  add("sm__pipe_tensor_cycles_active.sum", pipes_.busy_cycles(Port::kTensor) + fp16_mma_cycles_);
  add("sm__pipe_uniform_cycles_active.sum", pipes_.busy_cycles(Port::kUniform));
  add("sm__pipe_xu_cycles_active.sum", xu_.busy_cycles());
}

void SubCore::describe_warps(std::vector<std::string>& lines) const {
  const Kernel& kernel = kernel_->trace->kernel();
  for_each_bit(asleep_, [&](int slot) {
    const Warp& warp = warps_[slot];
    const Dim3 block = kernel.grid.at(warp.block->id);
    std::string reason = fmt::format("barrier {}", warp.barrier);
    if (warp.queued != 0) reason = "an mbarrier, registers or TMEM columns";
    if (warp.gate == Gate::kAsync) reason = "the rest of its warpgroup or cluster";
    if (warp.polls) reason = "a write to the memory that it polls";
    lines.push_back(fmt::format(
        "block ({}, {}, {}), warp {}, at {}, waits for {}", block.x, block.y, block.z, warp.index,
        kernel.program.describe(static_cast<std::uint32_t>(warp.op - kernel_->program.ops.data())), reason));
  });
}

}  // namespace smsim
