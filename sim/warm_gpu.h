// A GPU that times one launch after another, so that each finds in L2 what those before it left.
#pragma once

#include <memory>

#include "sim/execution.h"

namespace smsim {

class WarmGpu {
 public:
  // `config` must last, and is first read by the calls below.
  explicit WarmGpu(const GpuConfig& config) : config_(&config) {}

  void copy_from_host(std::uint64_t address, std::uint64_t bytes) { ready().copy_from_host(address, bytes); }

  // A kernel that stops halfway leaves requests in flight, so the next one gets a fresh GPU.
  KernelResult time(Launch& launch, const ExecutorOptions& options, const RunOptions& run) {
    try {
      return execute_and_time(launch, options, ready(), run);
    } catch (...) {
      gpu_.reset();
      throw;
    }
  }

 private:
  Gpu& ready() { return gpu_ ? *gpu_ : *(gpu_ = std::make_unique<Gpu>(*config_)); }

  const GpuConfig* config_;
  std::unique_ptr<Gpu> gpu_;
};

}  // namespace smsim
