// A quarter of an SM: it issues one instruction a cycle from its warps, as their control bits allow.
//
// Its cost follows instructions. A warp that cannot issue sleeps until the latest of its reasons ends, and its cycles
// are put down to those reasons when it wakes. Only the warps that wait for a port are counted step by step.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "models/core/alternatives.h"
#include "models/core/passed_warps.h"
#include "models/core/sm_context.h"
#include "models/core/stall_wheel.h"
#include "models/core/wake_wheel.h"
#include "models/core/warp.h"
#include "models/core/warp_scheduler.h"
#include "models/core/write_ports.h"

namespace smsim {

struct IssueCounters {
  std::uint64_t instructions = 0;
  std::uint64_t active_threads = 0;
  std::uint64_t enabled_threads = 0;
  std::uint64_t warp_cycles = 0;
  std::uint64_t register_writes = 0;

  using Self = IssueCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::instructions, "smsp__inst_executed.sum", "Warp instructions, predicated off or not."},
      Counter<Self>{&Self::instructions, "smsp__inst_issued.sum", "The same: the model issues nothing twice."},
      Counter<Self>{&Self::active_threads, "smsp__thread_inst_executed.sum", "Their active lanes."},
      Counter<Self>{&Self::enabled_threads, "smsp__thread_inst_executed_pred_on.sum", "Those whose guard held."},
      Counter<Self>{&Self::register_writes, "smsp__register_bank_writes.sum", "Warp-wide writes of a register bank."},
      Counter<Self>{&Self::warp_cycles, "smsp__warps_active.sum", "The warps' lifetimes, added up."}};
};

class alignas(64) SubCore {
 public:
  SubCore(const KernelContext& kernel, SmUnits& units, int index);

  bool has_room() const { return free_ != 0; }
  // The warp is resident from `time`, which is not before `now`.
  void admit(ResidentBlock& block, int index, Cycle time, Cycle now);

  void step(Cycle now);
  [[gnu::noinline]] void prefetch() const;

  // News from the other units. `now` is the first cycle that this sub-core has not yet stepped through.
  void complete(const Completion& completion, Cycle now);
  void instructions_arrived(std::uint32_t line, Cycle now);
  void constants_arrived(std::uint32_t address, Cycle now);
  [[gnu::noinline]] void signals_arrived(Cycle now);

  ResidentBlock& block_of(int warp) const { return *warps_[warp].block; }
  void report(Metrics& metrics) const;
  // A line for each resident warp: where it stands and what it waits for.
  void describe_warps(std::vector<std::string>& lines) const;

 private:
  // Sm::run has all the rest inline, but for what is rare.
  // sub_core.cpp: waking, choosing and accounting
  int pick(WarpMask eligible, Cycle now);
  [[gnu::noinline]] int pick_by_policy(WarpMask eligible);
  Cycle choose(Cycle now);
  void put_back(Warp& warp, int slot, Cycle now);
  Cycle next_wake(Cycle now) const;
  [[gnu::noinline]] void tell_alternatives(int slot, Cycle now);
  void wake(WarpMask due, Cycle now);
  Cycle blocked_until(const Warp& warp) const;
  template <class Spend>
  void divide_sleep(const Warp& warp, Cycle now, Spend spend) const;
  void account_sleep(Warp& warp, Cycle now);
  Cycle port_free_at(Port port, Cycle pipe_shift) const;
  [[gnu::noinline]] unsigned hold_back_for_accumulators(Cycle pipe_shift, Cycle now);
  void make_ready(const Warp& warp, int slot);
  WarpMask ready_for(int port) const { return wanting_[port] & ready_.warps; }
  void note_lsu_queues();
  [[gnu::noinline]] void note_queues();
  void apply_freeze();
  Cycle write_back(const Completion& completion, Cycle now);
  [[gnu::noinline]] void retire(int slot, Cycle now);

  // wake_time.cpp
  void reconsider(int slot, Cycle now);
  void update_wake_time(Warp& warp) const;
  [[gnu::noinline]] Cycle signals_seen_at(const Warp& warp) const;
  [[gnu::noinline]] Cycle gate_opens(const Warp& warp) const;

  // What only an observer needs. Whatever is charged to a reason must be told to it too.
  Ticket name_of(const Warp& warp) const { return ticket_for(static_cast<int>(&warp - warps_.data()), *warp.op); }
  [[gnu::cold, gnu::noinline]] void tell_sleep(const Warp& warp, Cycle now) const;
  [[gnu::cold, gnu::noinline]] void tell_ready(WarpMask eligible, unsigned held_back, Cycle now) const;

  // issue.cpp: what an instruction does
  void issue(Warp& warp, int slot, Cycle now);
  void issue_arithmetic(Warp& warp, int slot, Cycle now);
  [[gnu::noinline]] void issue_any(Warp& warp, int slot, Cycle now);
  void count_issue(Warp& warp, Cycle now);
  int write_short_result(const MicroOp& op, Cycle now);
  void plan_freeze(int cycles, Cycle now);
  bool constant_is_cached(Warp& warp, Cycle now);
  [[gnu::noinline]] int start_special(Warp& warp, Cycle now);
  void act(Warp& warp, int slot, Cycle now);
  [[gnu::noinline]] bool issue_async(Warp& warp, const Ticket& ticket, Cycle now);
  [[gnu::noinline]] void post_signals(const Warp& warp, Cycle now);
  [[gnu::noinline]] void sleep(Warp& warp, Cycle now) const;
  void reach_barrier(Warp& warp) const;
  [[gnu::noinline]] void arrive_at_barrier(Warp& warp, int slot, Cycle time);
  void advance(Warp& warp, int slot, Cycle now);
  [[gnu::noinline]] void redirect(Warp& warp, const MicroOp& from, LaneMask lanes, Cycle now);
  [[gnu::noinline]] void advance_apart(Warp& warp, int slot, Cycle now);
  void fetch_next_line(Warp& warp, Cycle now);
  [[gnu::noinline]] void fetch(Warp& warp, Cycle wanted, Cycle now);
  void prepare(Warp& warp, Cycle now);
  Ticket ticket_for(int slot, const MicroOp& op) const {
    return {static_cast<std::uint8_t>(index_), static_cast<std::uint8_t>(slot), op.control.write_counter,
            op.control.read_counter, static_cast<std::uint32_t>(index_of(warps_[slot]))};
  }

  // The scoreboard's hooks, which only a kernel that has one reaches.
  std::size_t index_of(const Warp& warp) const { return warp.op - kernel_->program.ops.data(); }
  Scoreboard::Wait register_wait(const Warp& warp) const {
    return scoreboards_[&warp - warps_.data()].wait(index_of(warp));
  }
  [[gnu::noinline]] void derive_stall(Warp& warp, Cycle now);
  void release(int slot, std::uint8_t counter, Cycle time, Cycle now) {
    if (counter >= Scoreboard::kFirstHold) return scoreboards_[slot].release(counter, time);
    warps_[slot].counters.release(counter, time, now);
  }

  bool may_wait_for(const Warp& warp, std::uint8_t counter) const {
    return scoreboarded_ || warp.gate != Gate::kNone || (warp.op->control.wait_mask >> counter % 8 & 1) != 0;
  }
  static constexpr WarpMask bit(int slot) { return WarpMask{1} << slot; }
  void charge(Stall reason, Cycle cycles) { stalls_[static_cast<int>(reason)] += cycles; }

  Cycle* next_event_;
  SmObserver* observer_;
  bool scoreboarded_;
  bool plain_ = false;   // the hardware's design, neither watched nor ticked in every cycle
  bool other_queues_;    // may change with the LSU's
  WarpMask always_due_;  // all, where every cycle is to tick
  WarpMask free_;
  WarpMask asleep_ = 0;  // but not in `stalled_`
  WarpSet ready_;
  std::array<WarpMask, kPorts> wanting_{};  // the ready and the stalled warps, by their next instructions
  PassedWarps passed_;

  // A wait for the register banks freezes the pipeline two cycles after the issue, when it is found.
  Cycle slip_ = 0;
  Cycle frozen_until_ = 0;
  Cycle freeze_at_ = kNever;
  int freeze_cycles_ = 0;
  int next_freeze_cycles_ = 0;  // the following instruction's
  Cycle adu_slot_ = 0;          // when the ADU takes the last BAR or indirect branch

  std::unique_ptr<Alternatives> alternatives_;
  const KernelContext* kernel_;
  const SmConfig* config_;
  SmUnits* units_;
  int index_;
  std::vector<Warp> warps_;
  StallWheel stalled_;
  WakeWheel wheel_;
  WarpScheduler scheduler_;
  Pipes pipes_;
  ResultBus result_bus_;
  WritePorts write_ports_;
  RegisterFile registers_;
  SpecialFunctionUnit xu_;
  L0InstructionCache l0_;
  ConstantCache constants_;
  IssueCounters counters_;
  std::uint64_t fp16_mma_cycles_ = 0;
  std::array<Cycle, kStallNames.size()> stalls_{};
  std::array<std::uint64_t, kTallyNames.size()> tallies_{};
  std::vector<Scoreboard> scoreboards_;
};

}  // namespace smsim
