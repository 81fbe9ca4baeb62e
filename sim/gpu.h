#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "models/core/observer.h"
#include "models/core/relief.h"
#include "models/memory/residence.h"
#include "sim/gpu_config.h"
#include "sim/kernel_result.h"
#include "sim/projection.h"
#include "traces/format/clock_log.h"
#include "traces/format/trace.h"

namespace smsim {

class Inspector;

struct RunOptions {
  bool cold = false;                     // empty L2 first
  bool tick_every_cycle = false;         // the oracle: skip nothing
  ClockLog* clocks = nullptr;            // receives every clock read
  std::function<void(double)> progress;  // called now and then with the fraction done, 0 to 1
  bool derive_stalls = false;            // the code was scheduled for other fixed latencies
  KernelObserver* observer = nullptr;
  const Relief* relief = nullptr;
  Inspector* inspector = nullptr;  // is handed the run
  Cycle energy_interval = 0;       // if not 0, the least time between samples of the energy
  Residence residence{};
  int threads = 1;  // results do not depend on it
  Projection* projection = nullptr;
  const std::atomic<bool>* interrupted = nullptr;  // once set, the run ends with a partial result
  bool sample = false;                             // stop timing once the waves have settled
  bool repeated = false;                           // the kernel has just run, so it is no first launch
};

// The timing model of a whole GPU. L2 keeps its contents from one kernel to the next.
class Gpu {
 public:
  explicit Gpu(const GpuConfig& config);
  Gpu(const Gpu& other);  // between kernels: the copy starts with the same lines in L2
  ~Gpu();

  const GpuConfig& config() const;
  // Throws InputError for a kernel that this GPU cannot run, and KernelFault for one that deadlocks.
  KernelResult run(Trace& trace, const RunOptions& options = {});
  // Leaves the bytes in L2, as far as they fit.
  void copy_from_host(std::uint64_t address, std::uint64_t bytes);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Stands between a job and its GPU, to watch each kernel or run it again.
class Inspector {
 public:
  virtual ~Inspector() = default;

  // `options` name no inspector. It must leave `gpu` as one plain run would.
  virtual KernelResult run(Gpu& gpu, Trace& trace, const RunOptions& options) = 0;
};

// How many of the kernel's blocks the whole GPU holds at once. Throws InputError where that is none.
std::uint64_t resident_blocks(const GpuConfig& config, const Kernel& kernel);

}  // namespace smsim
