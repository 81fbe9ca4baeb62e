#pragma once

#include <bit>
#include <cstdint>

#include "models/async/block_barriers.h"
#include "models/async/signal_board.h"
#include "models/core/dependence_counters.h"
#include "models/core/micro_op.h"
#include "models/core/stall.h"
#include "traces/format/stream_reader.h"

namespace smsim {

// By value, unlike std::max and std::min, so that the compiler needs no branch.
constexpr Cycle latest(Cycle first, auto... rest) { return ((first = rest > first ? rest : first), ...); }
constexpr Cycle earliest(Cycle first, auto... rest) { return ((first = rest < first ? rest : first), ...); }

// A block while it is on an SM.
struct ResidentBlock {
  ResidentBlock(const BarrierConfig& config, Completions& completions) : barriers(config, completions) {}

  std::uint64_t id = 0;
  std::uint64_t age = 0;  // blocks that came to the SM before it
  int warps_left = 0;
  BlockPieces pieces;
  BlockBarriers barriers;
  SignalBoard signals;  // in its shared memory
};

// A wait whose end depends on events still to come, so `Warp::hold_until` must be worked out again after each.
enum class Gate : std::uint8_t {
  kNone,
  kCounter,  // the last instruction was DEPBAR
  kDrain,    // every queued instruction must end
  kExit,     // the same, and then the warp leaves
  kConstant,
  kAsync,  // until Completion::Kind::kReleased
};

// Each time is one at which a reason not to issue ends.
struct alignas(64) Warp {
  const MicroOp* op = nullptr;  // the next to issue, or the last if there is none
  Cycle issued_at = 0;          // everything up to this cycle is accounted for
  Cycle wakes_at = 0;           // the latest of them
  Cycle stall_end = 0;
  Cycle slip = 0;             // the sub-core's frozen cycles at that issue
  bool only_stalled = false;  // nothing else holds it, and its stall count stops when the sub-core freezes
  bool polls = false;         // the next instruction must see certain writes
  Gate gate = Gate::kNone;
  Stall hold_reason = Stall::kMisc;
  std::uint8_t dispatch_held = 0;  // cycles of its stall that count as dispatch_stall
  std::uint8_t stall_count = 0;
  std::uint16_t queued = 0;  // instructions of variable latency whose end is unknown
  std::uint32_t line = 0;    // of the code
  LaneMask at_barrier = 0;   // lanes that have reached a barrier which the warp has not yet arrived at
  Cycle hold_until = 0;
  Cycle fetched_at = 0;  // when that line came
  Cycle barrier_until = 0;
  std::uint64_t instructions = 0;
  std::uint32_t missed_constant = 0;
  LaneMask parked = 0;  // lanes that took the other way at a branch and have not yet run
  StreamReader stream;  // with its start, a plain instruction needs only the first two lines of the host's cache
  DependenceCounters counters;

  Cycle drained_at = 0;
  Cycle signalled_at = 0;  // when it polls: the last of those writes
  const MicroOp* counter_wait = nullptr;
  Cycle started_at = 0;
  ResidentBlock* block = nullptr;
  std::uint8_t barrier = 0;
  bool barrier_waits = false;
  std::uint16_t barrier_threads = 0;
  int index = 0;  // in the block

  // When `op` can issue, but for the scoreboard and the writes that it polls.
  Cycle reasons_end() const {
    const Cycle at_barrier_until = barrier_until & -Cycle{op->waits_for_barrier};
    return latest(stall_end, hold_until, fetched_at, at_barrier_until, counters.zero_at(op->control.wait_mask));
  }
};
static_assert(!std::has_single_bit(sizeof(Warp)), "the warps' first lines would share a few sets of the host's cache");

}  // namespace smsim
