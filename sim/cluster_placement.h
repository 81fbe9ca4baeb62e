// Where the blocks of a cluster go. They start together, on different SMs of one GPC, and the GPCs take turns
// (sync/placement in validate/microbench/async).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/async/cluster_network.h"
#include "models/support/topology.h"
#include "traces/format/kernel.h"

namespace smsim {

inline bool has_clusters(const Kernel& kernel) { return kernel.cluster && kernel.cluster->count() > 1; }

class ClusterPlacement {
 public:
  // Throws InputError if no GPC can hold a cluster.
  ClusterPlacement(const ClusterConfig& config, const Topology& topology, const Kernel& kernel);

  // The SMs for the next cluster, by rank, given the blocks that each has room for; empty if there are none.
  std::vector<int> place(std::span<const int> room);
  // The index in the grid of a cluster's block.
  std::uint64_t block_of(std::uint64_t cluster, std::uint32_t rank) const;
  // How many blocks the empty GPU takes, if an SM holds `blocks_per_sm`.
  std::uint64_t capacity(int blocks_per_sm) const;

 private:
  Dim3 grid_;
  Dim3 shape_;
  std::vector<std::vector<int>> groups_;  // of SMs that can share a cluster
  std::size_t next_group_ = 0;
};

}  // namespace smsim
