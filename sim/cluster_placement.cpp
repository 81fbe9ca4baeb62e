#include "sim/cluster_placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {

ClusterPlacement::ClusterPlacement(const ClusterConfig& config, const Topology& topology, const Kernel& kernel)
    : grid_(kernel.grid), shape_(kernel.cluster.value_or(Dim3{})), groups_(topology.gpc_count) {
  if (grid_.x % shape_.x != 0 || grid_.y % shape_.y != 0 || grid_.z % shape_.z != 0) {
    throw InputError(fmt::format("kernel {}: its grid is no whole number of clusters; trace it again",
                                 short_name(kernel.program.name)));
  }
  for (int sm = 0; sm < topology.sm_count; ++sm) groups_[topology.gpc_of(sm)].push_back(sm);
  for (std::size_t gpc = 0; gpc < std::min(groups_.size(), config.lone_sms.size()); ++gpc) {
    const auto lone = static_cast<std::size_t>(config.lone_sms[gpc]);
    if (shape_.count() > kSmsPerTpc && 2 * lone <= groups_[gpc].size()) groups_[gpc].resize(groups_[gpc].size() - lone);
  }
  const std::size_t largest = std::ranges::max(groups_, {}, &std::vector<int>::size).size();
  if (largest < shape_.count()) {
    throw InputError(fmt::format("kernel {}: a cluster needs {} SMs of one GPC, and the largest of this GPU has {}",
                                 short_name(kernel.program.name), shape_.count(), largest));
  }
  std::erase_if(groups_, [this](const std::vector<int>& sms) { return sms.size() < shape_.count(); });
}

// The emptiest SMs are taken first, and the GPC whose choice is emptiest.
std::vector<int> ClusterPlacement::place(std::span<const int> room) {
  std::vector<int> best;
  int best_room = 0;
  const std::size_t first = next_group_;
  for (std::size_t turn = 0; turn < groups_.size(); ++turn) {
    std::vector<int> sms = groups_[(first + turn) % groups_.size()];
    std::ranges::stable_sort(sms, std::greater{}, [&](int sm) { return room[sm]; });
    sms.resize(shape_.count());
    if (room[sms.back()] <= best_room) continue;
    best_room = room[sms.back()];
    best = std::move(sms);
    next_group_ = first + turn + 1;
  }
  std::ranges::sort(best);
  return best;
}

std::uint64_t ClusterPlacement::block_of(std::uint64_t cluster, std::uint32_t rank) const {
  const Dim3 origin = Dim3{grid_.x / shape_.x, grid_.y / shape_.y, grid_.z / shape_.z}.at(cluster);
  const Dim3 within = shape_.at(rank);
  const std::uint64_t z = std::uint64_t{origin.z} * shape_.z + within.z;
  const std::uint64_t y = std::uint64_t{origin.y} * shape_.y + within.y;
  return (z * grid_.y + y) * grid_.x + std::uint64_t{origin.x} * shape_.x + within.x;
}

std::uint64_t ClusterPlacement::capacity(int blocks_per_sm) const {
  std::uint64_t clusters = 0;
  for (const std::vector<int>& sms : groups_) clusters += sms.size() * blocks_per_sm / shape_.count();
  return clusters * shape_.count();
}

}  // namespace smsim
