#pragma once

#include <string>
#include <vector>

#include "models/support/metrics.h"
#include "traces/support/dim3.h"

namespace smsim {

struct KernelResult {
  std::string name;
  Dim3 grid;
  Dim3 block;
  int blocks_per_sm = 0;
  std::string occupancy_limit;  // what allows no more: "registers", "shared memory", "warps", "blocks", "barriers"
  Metrics metrics;
  std::vector<UnitLoad> units;  // busiest first

  bool operator==(const KernelResult&) const = default;
};

}  // namespace smsim
