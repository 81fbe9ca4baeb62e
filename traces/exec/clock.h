// What a warp reads from the cycle counter and the global timer.
#pragma once

#include <cstdint>
#include <span>

#include "traces/format/clock_log.h"

namespace smsim::exec {

struct Warp;

struct Clock {
  std::uint64_t cycle = 0;            // the last logged read, plus the stall counts since
  std::span<const ClockRead> logged;  // the reads still to come
};

void start_clock(Warp& warp);
// The next logged cycle while the warp keeps to the logged path; otherwise it notes the departure and counts on.
std::uint64_t read_cycles(Warp& warp);
std::uint64_t read_nanoseconds(Warp& warp);
// Notes a departure if the warp has exited short of its logged reads.
void stop_clock(Warp& warp);

}  // namespace smsim::exec
