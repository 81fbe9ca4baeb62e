#include "sim/residence_tracker.h"

#include <algorithm>

#include "traces/support/cache.h"
#include "traces/support/error.h"

namespace smsim {
namespace {

// From cudaAccessProperty.
Retention retention_of(int property) {
  return property == 2 ? Retention::kPersisting : property == 1 ? Retention::kStreaming : Retention::kNormal;
}

bool was_prefetched(const capture::Record& launch, std::uint64_t address, std::uint64_t bytes) {
  return std::ranges::any_of(launch.prefetched, [&](const auto& extent) {
    return extent.first < address + bytes && address < extent.first + extent.second;
  });
}

}  // namespace

Residence ResidenceTracker::before(const capture::Record& launch, std::span<const capture::Region> regions) {
  using capture::kChunkBytes;
  Residence residence;
  for (const capture::Region& region : regions) {
    if (region.place == capture::Place::kHost) residence.host.push_back({region.address, region.bytes});
    if (region.place != capture::Place::kManaged) continue;
    for (std::size_t chunk = 0; chunk < region.before.size(); ++chunk) {
      const std::uint64_t address = region.address + chunk * kChunkBytes;
      const std::uint64_t bytes = std::min(kChunkBytes, region.bytes - chunk * kChunkBytes);
      std::string& known = on_gpu_[{launch.process, address}];
      if (was_prefetched(launch, address, bytes)) known = region.before[chunk];
      if (known.empty()) known = content_hash(std::string(bytes, '\0'));
      if (known != region.before[chunk]) residence.host.push_back({address, bytes, true});
    }
  }
  if (const auto& policy = launch.access_policy) {
    residence.window = {
        policy->address,  policy->bytes, policy->hit_ratio, retention_of(policy->hit), retention_of(policy->miss),
        policy->set_aside};
  }
  return residence;
}

void ResidenceTracker::after(const capture::Record& launch, std::span<const capture::Region> regions) {
  for (const capture::Region& region : regions) {
    if (region.place != capture::Place::kManaged) continue;
    if (region.written.empty() && !points_into(launch.parameters, region)) continue;
    for (std::size_t chunk = 0; chunk < region.before.size(); ++chunk) {
      on_gpu_[{launch.process, region.address + chunk * capture::kChunkBytes}] =
          region.written.contains(chunk) ? region.written.at(chunk) : region.before[chunk];
    }
  }
}

Residence ResidenceTracker::next(const capture::Folder& folder, const capture::Record& launch,
                                 std::span<const capture::Region> regions) {
  if (std::ranges::count(regions, capture::Place::kManaged, &capture::Region::place) > 0) {
    if (!launches_) launches_ = folder.launches();
    for (const capture::Record& earlier : *launches_) {
      if (earlier.index < next_index_ || earlier.index >= launch.index) continue;
      try {
        const std::vector<capture::Region> memory = folder.regions(earlier);
        before(earlier, memory);
        after(earlier, memory);
      } catch (const InputError&) {
        continue;  // one that is missing or damaged fails only itself
      }
    }
    next_index_ = launch.index + 1;
  }
  Residence residence = before(launch, regions);
  after(launch, regions);
  return residence;
}

}  // namespace smsim
