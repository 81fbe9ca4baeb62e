#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/support/metrics.h"
#include "sim/energy.h"
#include "traces/support/dim3.h"

namespace smsim {

namespace explain {
struct Explanation;
}

// What --sample did with a launch.
struct Sampled {
  std::uint64_t timed_blocks = 0;
  double error = 0;                   // an estimate, as a share of its time
  std::optional<std::size_t> like{};  // the launch whose figures it has, where it was not timed at all

  bool operator==(const Sampled&) const = default;
};

struct KernelResult {
  std::string name;
  Dim3 grid;
  Dim3 block;
  int blocks_per_sm = 0;
  std::string occupancy_limit;  // what allows no more: "registers", "shared memory", "warps", "blocks", "barriers"
  Metrics metrics;
  std::vector<UnitLoad> units;                                // busiest first
  std::shared_ptr<const explain::Explanation> explanation{};  // where a view was asked for
  std::vector<EnergySample> energy{};                         // where RunOptions asks for it
  // For programmatic dependent launch, as shares of the active cycles: when the next kernel may start, and when this
  // one first needs the last to have ended.
  double releases_at = 1;
  double waits_at = 1;
  bool partial = false;  // it was interrupted
  std::optional<Sampled> sampled{};

  bool cut_short() const { return partial || (sampled && sampled->timed_blocks < grid.count()); }
  bool operator==(const KernelResult&) const = default;
};

}  // namespace smsim
