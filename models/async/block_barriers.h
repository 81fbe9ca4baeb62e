// The named barriers of one block. They count warps, and a warp that has exited is not waited for.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "models/support/completion.h"
#include "models/support/parameters.h"
#include "traces/support/lanes.h"

namespace smsim {

struct BarrierConfig {
  int latency = 0;

  void declare(Parameters& parameters) {
    parameters.add("latency", &latency, {1, 1000}, "cycles", "From the last arrival to the waiters' next access.");
  }
};

class BlockBarriers {
 public:
  static constexpr int kCount = 16;

  BlockBarriers(const BarrierConfig& config, Completions& completions)
      : latency_(config.latency), completions_(&completions) {}

  void reset(int warps) {
    warps_ = warps;
    for (Barrier& barrier : barriers_) barrier.clear();
  }

  // `threads` is 0 for the whole block. `waiter` is null for a warp that only arrives.
  void arrive(unsigned id, int threads, const Ticket* waiter, Cycle time) {
    Barrier& barrier = barriers_[id % kCount];
    barrier.expected = (threads + kLanes - 1) / kLanes;
    ++barrier.arrived;
    if (waiter != nullptr) barrier.waiters.push_back(*waiter);
    try_open(barrier, time);
  }

  void warp_exited(Cycle time) {
    --warps_;
    for (Barrier& barrier : barriers_) {
      if (barrier.arrived != 0) try_open(barrier, time);
    }
  }

 private:
  struct Barrier {
    int arrived = 0;
    int expected = 0;
    std::vector<Ticket> waiters;

    void clear() {
      arrived = 0;
      waiters.clear();
    }
  };

  void try_open(Barrier& barrier, Cycle time) {
    if (barrier.arrived < (barrier.expected == 0 ? warps_ : barrier.expected)) return;
    for (const Ticket& waiter : barrier.waiters) {
      completions_->push_back({time + latency_, waiter, Completion::Kind::kBarrierOpened});
    }
    barrier.clear();
  }

  int latency_;
  int warps_ = 0;
  Completions* completions_;
  std::array<Barrier, kCount> barriers_;
};

}  // namespace smsim
