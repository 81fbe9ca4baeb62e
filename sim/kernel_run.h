// One kernel's run on the timing model. The SMs advance alone for a window, and then the memory system and the block
// dispatcher take their messages. The window is the least time in which either can answer. Host threads share each of
// its stages, by SM, by GPC or by group of L2's slices.
#pragma once

#include <deque>
#include <vector>

#include "models/core/sm.h"
#include "models/memory/memory_system.h"
#include "sim/block_dispatcher.h"
#include "sim/crew.h"
#include "sim/gpu.h"
#include "sim/wave_sampler.h"
#include "traces/format/shared_trace.h"

namespace smsim {

class KernelRun {
 public:
  KernelRun(const GpuConfig& config, MemorySystem& memory, Trace& trace, const RunOptions& options);

  KernelResult run();

 private:
  struct alignas(64) Gpc {
    int index;
    GpcCache cache;
    std::vector<Sm*> sms{};
    Cycle quiet_until = 0;  // no SM hears from the cache before this, unless it asks
  };

  std::deque<Sm> make_sms();
  void run_window(Cycle from, Cycle until);
  void run_gpc(Gpc& gpc, Cycle from, Cycle until);
  void exchange_signals();
  // With `soon`, it may return any time up to that, if there is an event by then.
  Cycle next_event(std::optional<Cycle> soon = {});
  void sample_waves(Cycle now);
  void sample_energy(Cycle now);
  Cycle drain_memory(Cycle now);
  [[noreturn]] void report_deadlock(Cycle now) const;
  KernelResult counted(Cycle now, Cycle setup) const;
  KernelResult result(Cycle end) const;
  void note_hand_over(KernelResult& result) const;

  const GpuConfig* config_;
  MemorySystem* memory_;
  const RunOptions* options_;
  Occupancy occupancy_;
  SharedTrace trace_;
  KernelContext kernel_;
  std::deque<Sm> sms_;
  std::vector<Gpc> gpcs_;
  BlockDispatcher dispatcher_;
  std::vector<Signal> signals_;
  std::optional<WaveSampler> sampler_;
  std::vector<EnergySample> energy_;
  std::vector<const Gpc*> gpc_of_;  // by position in `sms_`
  std::array<Crew::Stage, 4> stages_{};
  Crew crew_;
};

}  // namespace smsim
