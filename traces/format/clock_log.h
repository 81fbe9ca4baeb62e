#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace smsim {

// One read of the cycle counter or the global timer, as the timing model saw it.
struct ClockRead {
  std::uint32_t index = 0;    // the static instruction
  std::uint64_t ordinal = 0;  // instructions of the warp's stream before it
  std::uint64_t cycle = 0;
};

// What a second execution needs for a kernel that times itself to write real times.
struct ClockLog {
  double sm_mhz = 0;
  std::map<std::pair<std::uint64_t, int>, std::vector<ClockRead>> reads;  // by block and warp, in order
};

}  // namespace smsim
