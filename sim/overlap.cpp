#include "sim/overlap.h"

#include <cmath>
#include <map>

#include "sim/schedule.h"

namespace smsim {

// Launches that were left out pass their place in a stream on to the one before.
void overlap_kernels(std::span<const capture::Record> launches, Results& results) {
  Schedule schedule;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::map<std::uint64_t, Schedule::Id>> streams;
  for (std::size_t position = 0; position < results.kernels.size(); ++position) {
    const capture::Record& launch = launches[position];
    std::vector<Schedule::Id> follows;
    std::optional<Schedule::Id> primary;
    for (const auto& [key, earlier] : streams) {
      const auto [process, stream] = key;
      const bool own = process == launch.process && stream == launch.stream;
      auto latest = earlier.end();
      // Processes take turns on a GPU.
      if (!own && process == launch.process && launch.after)
        latest = launch.after->contains(stream) ? earlier.upper_bound(launch.after->at(stream)) : earlier.begin();
      if (latest == earlier.begin()) continue;
      --latest;
      if (own && launch.programmatic) {
        primary = latest->second;
      } else {
        follows.push_back(latest->second);
      }
    }
    const Results::Entry& entry = results.kernels[position];
    Course course = entry.error.empty() ? Course::of_kernel(entry.kernel, results.gpu.sm_count) : Course{};
    course.priority = launch.priority;
    streams[{launch.process, launch.stream}][launch.index] = schedule.add(std::move(course), follows, primary);
  }
  schedule.finish();
  for (std::size_t position = 0; position < results.kernels.size(); ++position) {
    results.kernels[position].start_ns = std::round(schedule.start_of(position));
    results.kernels[position].end_ns = std::round(schedule.end_of(position));
  }
}

}  // namespace smsim
