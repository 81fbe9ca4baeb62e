#include "sim/gpu_config.h"

namespace smsim {

void GpuConfig::declare(Parameters& parameters) {
  parameters.add("architecture", &architecture, {70, 129}, "", "The compute capability: 90 for sm_90.");
  parameters.add("sm_count", &sm_count, {1, 1024}, "SMs", "Streaming multiprocessors.");
  parameters.add("gpc_count", &gpc_count, {1, 64}, "GPCs", "Groups of SMs that share a link to L2.");
  parameters.section("launch", dispatch);
  sm.declare(parameters);
  memory.declare(parameters);
}

void GpuConfig::check() const {
  sm.check();
  memory.check();
}

}  // namespace smsim
