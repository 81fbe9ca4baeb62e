#include "models/core/sub_core.h"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/error.h"

namespace smsim {
namespace {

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
  scheduler_.admit(slot, block.age, index);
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
  if (now > frozen_until_) ready_.add(stalled_.take(now - slip_));
  wake((wheel_.take(now) | always_due_) & asleep_, now);
  if (now == freeze_at_) apply_freeze();
  const Cycle next = ready_.warps == 0 ? kNever : choose(now);
  *next_event_ = next == now + 1 ? next : earliest(next, next_wake(now + 1));
}

inline Cycle SubCore::next_wake(Cycle now) const {
  const Cycle thawed = latest(now, frozen_until_ + 1);
  return earliest(wheel_.next(now), stalled_.empty() ? kNever : thawed + stalled_.wait(thawed - slip_));
}

// Issues from one of the ready warps if it can. Returns when to try again.
inline Cycle SubCore::choose(Cycle now) {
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
  const int slot = pick(eligible, now);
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

inline int SubCore::pick(WarpMask eligible, Cycle now) {
  if (!alternatives_ || alternatives_->policy() == nullptr) [[likely]]
    return scheduler_.pick(eligible, wanting_[static_cast<int>(Port::kTensor)], now - slip_);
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
    if (warp.barrier_until > warp.stall_end && warp.op->waits_for_barrier) scheduler_.passed_barrier(slot);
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

}  // namespace smsim
