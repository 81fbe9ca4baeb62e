// Hands a grid's blocks to the SMs, in order. The first wave is dealt round the SMs before any starts; after that a
// block goes wherever room comes free, one at a time for the whole GPU (validate/microbench/launch).
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "models/core/sm.h"
#include "models/support/topology.h"
#include "sim/cluster_placement.h"
#include "sim/dispatch_config.h"
#include "sim/occupancy.h"

namespace smsim {

// The SMs that get a block, in the order in which the first wave is dealt: GPC by GPC. A small grid takes one SM of
// each TPC before any second.
std::vector<int> dealing_order(const Topology& topology, std::uint64_t blocks);

class BlockDispatcher {
 public:
  BlockDispatcher(const DispatchConfig& config, const Kernel& kernel, const Occupancy& occupancy,
                  const Topology& topology, int sub_cores, std::deque<Sm>& sms,
                  std::optional<ClusterPlacement> clusters);

  // Takes the SMs' vacancies, and sends blocks to fill them.
  void refill();
  // The grid's last blocks, of those that wait, never start.
  void leave_out(std::uint64_t blocks) { blocks_ -= blocks; }

  std::uint64_t started() const { return started_; }
  std::uint64_t finished() const { return finished_; }
  bool done() const { return finished_ == blocks_; }
  bool all_started() const { return started_ == blocks_; }
  Cycle last_end() const { return last_end_; }
  // The time that dealing the first wave takes, before cycle 0.
  double first_wave_cycles() const { return first_wave_cycles_; }

 private:
  struct Room {
    int warps;
    int blocks;
  };

  bool try_send(int sm, Cycle time);
  bool try_send_cluster(Cycle time);

  const DispatchConfig* config_;
  std::deque<Sm>* sms_;
  std::optional<ClusterPlacement> clusters_;
  std::uint64_t blocks_;
  int warps_per_block_;
  std::vector<Room> room_;
  std::vector<std::pair<Vacancy, int>> vacancies_;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  double free_at_ = 0;
  double first_wave_cycles_ = 0;
  Cycle last_end_ = 0;
};

}  // namespace smsim
