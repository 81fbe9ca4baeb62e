#include "sim/launch_sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace smsim {
namespace {

constexpr std::size_t kLeastSamples = 2;
constexpr std::size_t kLaunchesASample = 100;  // beyond those

// Linux maps a process's memory, and so CUDA's, between these.
constexpr std::uint64_t kLowestMapping = std::uint64_t{1} << 46;
constexpr std::uint64_t kHighestMapping = std::uint64_t{1} << 48;
// The rest of such a word tells an address's alignment, and most of a pair of integers that only looks like one.
constexpr std::uint64_t kPlaceBits = (std::uint64_t{1} << 40) - 16;

std::string without_addresses(std::string parameters) {
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= parameters.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &parameters[at], sizeof word);
    if (word >= kLowestMapping && word < kHighestMapping) word &= ~kPlaceBits;
    std::memcpy(&parameters[at], &word, sizeof word);
  }
  return parameters;
}

std::string shape_text(Dim3 grid, Dim3 block, const std::optional<Dim3>& cluster, std::uint64_t shared_bytes,
                       std::optional<int> carve_out) {
  std::string text;
  for (const Dim3 shape : {grid, block, cluster.value_or(Dim3{})})
    text += fmt::format(" {} {} {}", shape.x, shape.y, shape.z);
  return text + fmt::format(" {} {} ", shared_bytes, carve_out.value_or(-1));
}

double nanoseconds_of(const Results::Entry& entry) { return entry.kernel.metrics.at("gpu__time_duration.sum"); }

}  // namespace

std::string kind_of(const capture::Record& launch) {
  return launch.cubin + launch.kernel +
         shape_text(launch.grid, launch.block, launch.cluster, launch.dynamic_shared, launch.carve_out) +
         without_addresses(launch.parameters);
}

std::string kind_of(const Kernel& kernel, std::uint64_t stream_bytes) {
  constexpr double kStepsInADoubling = 16;
  return kernel.program.name +
         shape_text(kernel.grid, kernel.block, kernel.cluster, kernel.dynamic_shared, kernel.carve_out) +
         std::to_string(std::lround(kStepsInADoubling * std::log2(static_cast<double>(stream_bytes + 1))));
}

// What a launch finds in L2 depends on the one before. So that one's kind is part of its group's, and it is timed too.
LaunchSampler::LaunchSampler(const std::vector<std::string>& kinds) : timed_(kinds.size()) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> known;
  std::string_view before;
  for (const std::string& kind : kinds) {
    const std::size_t group = known.try_emplace({std::exchange(before, kind), kind}, groups_.size()).first->second;
    groups_.resize(known.size());
    groups_[group].members.push_back(group_of_.size());
    group_of_.push_back(group);
  }
  for (Group& group : groups_) {
    timed_[group.members.front()] = true;
    const std::size_t others = group.members.size() - 1;
    const std::size_t samples = std::min(others, kLeastSamples + others / kLaunchesASample);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const std::size_t position = group.members[others - sample * others / samples];
      group.samples.push_back(position);
      timed_[position] = timed_[position - 1] = true;
    }
  }
}

bool LaunchSampler::skips(std::size_t position, const Results& results) const {
  if (position >= timed_.size() || timed_[position]) return false;
  return results.kernels[groups_[group_of_[position]].members.front()].error.empty();
}

void LaunchSampler::fill_in(Results& results) const {
  std::vector<Results::Entry>& entries = results.kernels;
  const auto ran = [&](std::size_t position) {
    return position < entries.size() && entries[position].error.empty() && !entries[position].kernel.partial;
  };
  for (const Group& group : groups_) {
    std::vector<std::size_t> samples;
    std::ranges::copy_if(group.samples, std::back_inserter(samples), ran);
    const bool comparable = samples.size() >= kLeastSamples;
    if (samples.empty()) samples.push_back(group.members.front());
    for (const std::size_t position : group.members) {
      if (position >= entries.size() || !skips(position, results)) continue;
      const auto distance = [&](std::size_t other) { return std::max(position, other) - std::min(position, other); };
      const Results::Entry& nearest = entries[std::ranges::min(samples, {}, distance)];
      double spread = comparable ? 0 : 1;
      for (const std::size_t sample : samples)
        spread = std::max(spread, std::abs(nanoseconds_of(entries[sample]) / nanoseconds_of(nearest) - 1));
      Results::Entry& entry = entries[position];
      entry.kernel = nearest.kernel;
      entry.kernel.sampled = Sampled{0, nearest.kernel.sampled.value_or(Sampled{}).error + spread, nearest.index};
      entry.unmodelled = nearest.unmodelled;
    }
  }
}

}  // namespace smsim
