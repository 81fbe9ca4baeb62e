// The steady state of one loop, with no launch: its trace is made up from the code alone.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/explain/explanation.h"
#include "sim/gpu_config.h"
#include "sim/kernel_result.h"

namespace smsim::explain {

// Where the lanes of a shared access point.
enum class SharedLanes : std::uint8_t { kFromCode, kDistinct, kBroadcast };

struct LoopOptions {
  std::optional<std::uint32_t> at;  // an instruction of the loop
  int warps = 0;                    // on the SM
  Level memory = Level::kL1;        // where global loads find their data: kL1, kL2 or kDram
  SharedLanes shared = SharedLanes::kFromCode;
  bool derive_stalls = false;
};

struct SteadyState {
  struct Link {
    std::uint32_t instruction = 0;
    Cycle latency = 0;  // until the next in the chain may issue
  };

  GpuConfig gpu;
  std::vector<std::string> settings;  // that made it, for the report
  Loop loop;
  int warps = 0;
  std::vector<std::uint32_t> path;  // of one trip
  std::vector<std::string> assumptions;
  double cycles = 0;            // in which every warp makes one trip
  double lone_cycles = 0;       // the same with the fewest warps
  std::vector<UnitLoad> units;  // the busiest first
  double frozen = 0;            // the share of a trip for which register-bank conflicts stop the fullest sub-core
  std::vector<Link> chain;      // the dependences that take longest from trip to trip
  double chain_cycles = 0;      // a trip
  std::string limit;
  std::shared_ptr<const Explanation> seen;  // of a run of `trips`
  int trips = 0;
};

// Throws InputError.
SteadyState find_steady_state(sass::Program program, const GpuConfig& gpu, const LoopOptions& options);

std::string text_report(const SteadyState& state);
std::string json_report(const SteadyState& state);

}  // namespace smsim::explain
