// An SM has one fence under way to L2 at a time. Those that come meanwhile share the next one (cold/ordering).
#pragma once

#include <algorithm>

#include "models/support/cycle.h"
#include "models/support/parameters.h"

namespace smsim {

struct FenceConfig {
  int gpu_latency = 0;
  int system_latency = 0;
  int window = 0;
  int overlap = 0;

  void declare(Parameters& parameters) {
    parameters.add("gpu_fence_latency", &gpu_latency, {0, 100000}, "cycles", "What a GPU-wide fence adds.");
    parameters.add("system_fence_latency", &system_latency, {0, 100000}, "cycles", "What a system-wide one adds.");
    parameters.add("fence_window", &window, {0, 1000}, "cycles", "How long others can join a fence that has begun.");
    parameters.add("fence_overlap", &overlap, {0, 100000}, "cycles", "How long before its end the next can begin.");
  }
};

class FenceRounds {
 public:
  explicit FenceRounds(const FenceConfig& config) : config_(&config) {}

  // When a fence ends whose SM's earlier requests have left by `time`.
  Cycle join(Cycle time, bool system_scope) {
    const int latency = system_scope ? config_->system_latency : config_->gpu_latency;
    if (time > begins_ + config_->window) begins_ = std::max(time, ends_ - config_->overlap);
    ends_ = std::max(ends_, begins_ + latency);
    return std::max(ends_, time);
  }

 private:
  const FenceConfig* config_;
  Cycle begins_ = -kNever;
  Cycle ends_ = 0;
};

}  // namespace smsim
