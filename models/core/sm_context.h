#pragma once

#include <memory>
#include <vector>

#include "models/async/async_units.h"
#include "models/async/signal_board.h"
#include "models/core/fp64_unit.h"
#include "models/core/lowering.h"
#include "models/core/observer.h"
#include "models/core/scoreboard.h"
#include "traces/format/clock_log.h"
#include "traces/format/trace.h"

namespace smsim {

// What all SMs share while one kernel runs. They change none of it but the trace's position and the clock log.
struct KernelContext {
  const SmConfig* config = nullptr;
  Trace* trace = nullptr;
  MicroProgram program;
  ScoreboardPlan scoreboard;
  double sm_mhz = 0;
  int warps_per_sub_core = 0;  // as many as its registers hold
  int carve_out_bytes = 0;
  SignalBoard signals;       // in global memory
  Cycle signal_latency = 0;  // from a store's issue until other SMs see it
  ClockLog* clocks = nullptr;
  bool tick_every_cycle = false;
  bool perfect_fetch = false;
  KernelObserver* observer = nullptr;
};

// When an SM's warps let the next kernel of their stream start, and when they first needed the last one to have ended.
struct HandOver {
  Cycle last_release = 0;
  Cycle first_wait = kNever;
};

// The parts of an SM that its sub-cores share.
struct SmUnits {
  SmUnits(const KernelContext& kernel, int sm, MemoryPort& port)
      : observer(kernel.observer == nullptr ? nullptr : &kernel.observer->observe(kernel, sm)),
        link(kernel.config->gpc_cache),
        instructions(
            kernel.config->fetch, link,
            static_cast<std::uint32_t>((kernel.program.ops.size() + kInstructionsPerLine - 1) / kInstructionsPerLine)),
        fp64(kernel.config->pipes, kernel.config->sub_cores),
        adu(kernel.config->adu, kernel.config->constant_cache, kernel.config->sub_cores, link, completions),
        lsu(kernel.config->lsu,
            {sm, kernel.config->sub_cores, kernel.warps_per_sub_core, kernel.carve_out_bytes,
             static_cast<int>(kernel.trace->kernel().stack_bytes)},
            port, completions) {
    lsu.observe(observer);
    sub_core_events.fill(kNever);
  }

  SmObserver* observer;
  std::array<Cycle, kMostSubCores> sub_core_events{};  // when each must next be stepped
  Completions completions;
  GpcLink link;
  SmInstructionCache instructions;
  Fp64Unit fp64;
  AddressDivergenceUnit adu;
  LoadStoreUnit lsu;
  AccumulatorReads accumulators;
  std::unique_ptr<AsyncUnits> async;  // null in a kernel that needs none
  std::vector<Signal> signals;        // on their way to the kernel's board
  bool shared_signalled = false;
  HandOver hand_over;
};

}  // namespace smsim
