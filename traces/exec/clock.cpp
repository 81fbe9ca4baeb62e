#include "traces/exec/clock.h"

#include <fmt/format.h>

#include "traces/exec/warp.h"

namespace smsim::exec {
namespace {

void depart(Warp& warp, std::string_view instead) {
  Device& device = *warp.device;
  if (!device.departure) {
    const std::span<const ClockRead> logged = warp.clock.logged;
    const sass::Program& program = device.launch.kernel.program;
    device.departure =
        fmt::format("block {}, warp {} {} at {} after {} instructions; when it was timed, it {}", warp.block->index,
                    warp.number, instead, program.describe(warp.index), warp.stream.instructions(),
                    logged.empty() ? "read the clock no more"
                                   : fmt::format("next read the clock at {} after {}",
                                                 program.describe(logged.front().index), logged.front().ordinal));
  }
  warp.clock.logged = {};
}

}  // namespace

void start_clock(Warp& warp) {
  warp.clock = {};
  const ClockLog* log = warp.device->options.clocks;
  if (log == nullptr) return;
  const auto reads = log->reads.find({warp.block->index, warp.number});
  if (reads != log->reads.end()) warp.clock.logged = reads->second;
}

std::uint64_t read_cycles(Warp& warp) {
  Clock& clock = warp.clock;
  if (warp.device->options.clocks == nullptr) return clock.cycle;
  if (clock.logged.empty() || clock.logged.front().index != warp.index ||
      clock.logged.front().ordinal != warp.stream.instructions()) {
    depart(warp, "reads the clock");
    return clock.cycle;
  }
  clock.cycle = clock.logged.front().cycle;
  clock.logged = clock.logged.subspan(1);
  return clock.cycle;
}

std::uint64_t read_nanoseconds(Warp& warp) {
  const ClockLog* log = warp.device->options.clocks;
  const std::uint64_t cycles = read_cycles(warp);
  // A first execution knows of no frequency, and takes a cycle for a nanosecond.
  if (log == nullptr || log->sm_mhz <= 0) return cycles;
  return static_cast<std::uint64_t>(static_cast<double>(cycles) * 1000 / log->sm_mhz);
}

void stop_clock(Warp& warp) {
  if (!warp.clock.logged.empty()) depart(warp, "exits");
}

}  // namespace smsim::exec
