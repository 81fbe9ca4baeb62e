#include "sim/gpu.h"

#include <fmt/core.h>

#include "sim/kernel_run.h"
#include "traces/support/error.h"

namespace smsim {

struct Gpu::Parts {
  explicit Parts(GpuConfig given) : config(std::move(given)), memory(config.memory, config.topology()) {}

  GpuConfig config;
  MemorySystem memory;
};

Gpu::Gpu(const GpuConfig& config) : parts_(std::make_unique<Parts>(config)) {}

Gpu::~Gpu() = default;

KernelResult Gpu::run(Trace& trace, const RunOptions& options) {
  const GpuConfig& config = parts_->config;
  const sass::Program& program = trace.kernel().program;
  config.sm.async.check_units(program, config.name);
  if (program.architecture != config.architecture) {
    throw InputError(fmt::format("kernel {} is compiled for sm_{}, and {} runs sm_{}", program.name,
                                 program.architecture, config.name, config.architecture));
  }
  return KernelRun(config, parts_->memory, trace, options).run();
}

std::uint64_t resident_blocks(const GpuConfig& config, const Kernel& kernel) {
  const int blocks = occupancy_of(kernel, config.sm).blocks;
  return ClusterPlacement(config.sm.async.cluster, config.topology(), kernel).capacity(blocks);
}

}  // namespace smsim
