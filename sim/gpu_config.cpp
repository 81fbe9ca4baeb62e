#include "sim/gpu_config.h"

namespace smsim {

void GpuConfig::declare(Parameters& parameters) {
  parameters.add("architecture", &architecture, {70, 129}, "", "The compute capability: 90 for sm_90.");
  parameters.add("sm_count", &sm_count, {1, 1024}, "SMs", "Streaming multiprocessors.");
}

void GpuConfig::check() const {}

}  // namespace smsim
