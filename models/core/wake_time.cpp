// The part of SubCore that works out when a sleeping warp wakes, and does so again as news comes from other units.
#include <algorithm>

#include "models/core/sub_core.h"

namespace smsim {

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

}  // namespace smsim
