#include "models/core/sm.h"

#include <algorithm>

#include "traces/support/vector_clones.h"

namespace smsim {

Sm::Sm(const KernelContext& kernel, int index, MemoryPort& port)
    : kernel_(&kernel),
      index_(index),
      all_sub_cores_((1U << kernel.config->sub_cores) - 1),
      units_(kernel, index, port) {
  sub_cores_.reserve(kernel.config->sub_cores);
  for (int each = 0; each < kernel.config->sub_cores; ++each) sub_cores_.emplace_back(kernel, units_, each);
  const Kernel& launched = kernel.trace->kernel();
  if (!kernel.program.asynchronous && !launched.cluster) return;
  units_.async = std::make_unique<AsyncUnits>(
      *kernel.config, index, launched.warps_per_block(),
      AsyncUnits::Neighbours{port, units_.adu, units_.lsu, units_.accumulators, units_.completions, units_.observer});
}

void Sm::send(std::uint64_t block, Cycle time) {
  const BlockStartConfig& start = kernel_->config->start;
  arrivals_.push_back({std::max(time, start_free_at_), block});
  const int warps = kernel_->trace->kernel().warps_per_block();
  start_free_at_ =
      arrivals_.back().time + std::max(start.block_interval, start.warp_latency + start.warp_interval * warps);
  next_start_ = arrivals_.front().time;
}

void Sm::signals_arrived() {
  for (SubCore& sub_core : sub_cores_) sub_core.signals_arrived(now_);
}

inline Cycle Sm::next_rare_event() const {
  return earliest(next_start_, units_.link.next_reply(), units_.instructions.next_prefetch(),
                  units_.async == nullptr ? kNever : units_.async->next_event());
}

// Written out for four at a time, which is all that any GPU has.
inline Cycle Sm::next_sub_core_event() const {
  const auto& events = units_.sub_core_events;
  const Cycle time = earliest(events[0], events[1], events[2], events[3]);
  return all_sub_cores_ >> 4 != 0 ? earliest(time, events[4], events[5], events[6], events[7]) : time;
}

Cycle Sm::next_event() {
  if (units_.async != nullptr) units_.async->notice_replies();
  units_.lsu.notice_replies();
  return latest(earliest(next_rare_event(), units_.lsu.next_event(), next_sub_core_event()), now_);
}

Cycle Sm::run(Cycle until) {
  constexpr Cycle kLongStretch = 100;
  const Cycle first = kernel_->tick_every_cycle ? now_ : next_event();
  if (until - first > kLongStretch) {
    prefetch_bytes(this, sizeof *this);
    prefetch_all(sub_cores_);
    units_.lsu.prefetch();
    for (const SubCore& sub_core : sub_cores_) sub_core.prefetch();
  }
  if (first < until) run_cycles(first, until);
  now_ = std::max(now_, std::min(until, units_.link.horizon()));
  return std::min(now_, until);
}

inline unsigned Sm::sub_cores_due(Cycle time) const {
  const auto four = [&](int first) {
    const auto due = [&](int each) { return unsigned{units_.sub_core_events[first + each] <= time}; };
    return due(0) + 2 * due(1) + 4 * (due(2) + 2 * due(3));
  };
  return (four(0) | (all_sub_cores_ >> 4 != 0 ? four(4) << 4 : 0)) & all_sub_cores_;
}

SMSIM_SCALAR_CLONES void Sm::run_cycles(Cycle now, Cycle until) {
  const bool every_cycle = kernel_->tick_every_cycle;
  for (Cycle rare = next_rare_event(); now < earliest(until, units_.link.horizon());) {
    const Cycle due = every_cycle ? kNever : now;
    if (rare <= now) step_rare(now);
    if (units_.lsu.next_event() <= due) units_.lsu.step(now);
    // Each sub-core hears of what those before it did in this cycle.
    if (!units_.completions.empty()) deliver(now, 0);
    for (unsigned waiting = sub_cores_due(due); waiting != 0;) {
      const int each = std::countr_zero(waiting);
      waiting &= waiting - 1;
      sub_cores_[each].step(now);
      if (units_.completions.empty() && !units_.shared_signalled) continue;
      deliver(now, each + 1);
      waiting = sub_cores_due(due) & ~1U << each;
    }
    rare = next_rare_event();
    now = every_cycle ? now + 1 : latest(earliest(next_sub_core_event(), rare, units_.lsu.next_event()), now + 1);
  }
}

void Sm::step_rare(Cycle now) {
  while (units_.link.next_reply() <= now) {
    const std::uint32_t address = units_.link.take_reply();
    if (address < kConstantBase) {
      units_.instructions.fill(address / kLineBytes, now);
      for (SubCore& sub_core : sub_cores_) sub_core.instructions_arrived(address / kLineBytes, now);
    } else if (const std::uint32_t owner = address % ConstantCache::kOwners; owner == ConstantCache::kOwnedBySm) {
      units_.adu.fill(address - kConstantBase, now);
    } else {
      sub_cores_[owner].constants_arrived(address - kConstantBase, now);
    }
  }
  if (units_.instructions.next_prefetch() <= now) units_.instructions.prefetch(now);
  if (next_start_ <= now) start_block(now);
  if (units_.async != nullptr) units_.async->step(now);
}

void Sm::start_block(Cycle now) {
  if (unused_blocks_.size() == blocks_.size()) active_since_ = now;
  if (unused_blocks_.empty())
    unused_blocks_.push_back(&blocks_.emplace_back(kernel_->config->barrier, units_.completions));
  ResidentBlock& block = *unused_blocks_.back();
  unused_blocks_.pop_back();
  block.id = arrivals_.front().block;
  arrivals_.pop_front();
  next_start_ = arrivals_.empty() ? kNever : arrivals_.front().time;

  const int warps = kernel_->trace->kernel().warps_per_block();
  const auto count = static_cast<int>(sub_cores_.size());
  block.age = blocks_started_++;
  block.warps_left = warps;
  block.pieces.open(*kernel_->trace, block.id);
  block.barriers.reset(warps);
  block.signals.clear();
  for (int warp = 0; warp < warps; ++warp) {
    while (!sub_cores_[next_sub_core_ % count].has_room()) ++next_sub_core_;
    sub_cores_[next_sub_core_++ % count].admit(block, warp, now + Cycle{warp} * kernel_->config->start.warp_interval,
                                               now);
  }
  // The hardware does not put every block's first warp on the same sub-core.
  next_sub_core_ = (next_sub_core_ + static_cast<int>(warps % count == 0)) % count;
}

// The first `stepped` sub-cores are already through cycle `now`.
SMSIM_SCALAR_CLONES void Sm::deliver(Cycle now, int stepped) {
  for (const Completion& completion : units_.completions) {
    SubCore& sub_core = sub_cores_[completion.ticket.sub_core];
    if (completion.kind == Completion::Kind::kRetired) {
      warp_retired(sub_core.block_of(completion.ticket.warp), now);
    } else {
      sub_core.complete(completion, now + static_cast<int>(completion.ticket.sub_core < stepped));
    }
  }
  units_.completions.clear();
  if (std::exchange(units_.shared_signalled, false)) {
    for (int each = 0; each < static_cast<int>(sub_cores_.size()); ++each) {
      sub_cores_[each].signals_arrived(now + static_cast<int>(each < stepped));
    }
  }
}

void Sm::warp_retired(ResidentBlock& block, Cycle now) {
  ++retired_warps_;
  if (--block.warps_left != 0) return;
  vacancies_.push_back({now, std::exchange(retired_warps_, 0)});
  if (units_.async != nullptr) units_.async->block_left(block.id);
  unused_blocks_.push_back(&block);
  if (unused_blocks_.size() == blocks_.size()) active_cycles_ += now - active_since_;
}

void Sm::report(Metrics& metrics) const {
  for (const SubCore& sub_core : sub_cores_) sub_core.report(metrics);
  metrics.add(units_.instructions.counters());
  // As if it held each sub-core's pipe.
  metrics.add("sm__pipe_fp64_cycles_active.sum", static_cast<double>(units_.fp64.busy_cycles() * sub_cores_.size()));
  metrics.add(units_.adu.counters());
  units_.lsu.report(metrics);
  if (units_.async != nullptr) units_.async->report(metrics);
}

void Sm::describe_warps(std::vector<std::string>& lines) const {
  for (const SubCore& sub_core : sub_cores_) sub_core.describe_warps(lines);
}

}  // namespace smsim
