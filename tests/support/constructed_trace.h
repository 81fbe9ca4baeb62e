// Traces written by hand from listings (validate/replay/listing.h), with no executor.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/config/load.h"
#include "sim/gpu.h"
#include "support/memory_trace.h"
#include "traces/format/stream_writer.h"
#include "validate/replay/listing.h"

namespace smsim::testing {

using Listing = std::vector<std::string>;

inline Listing operator+(Listing left, const Listing& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

inline Listing repeat(int count, const Listing& lines) {
  Listing all;
  for (; count > 0; --count) all.insert(all.end(), lines.begin(), lines.end());
  return all;
}

inline PerLane<std::uint64_t> strided(std::uint64_t base, std::uint64_t stride) {
  PerLane<std::uint64_t> addresses{};
  for (std::uint64_t lane = 0; lane < kLanes; ++lane) addresses[lane] = base + lane * stride;
  return addresses;
}

inline Kernel kernel_of(const Listing& listing, int warps, int blocks = 1) {
  Kernel kernel;
  kernel.program = parse_listing(listing);
  kernel.grid.x = blocks;
  kernel.block.x = warps * kLanes;
  kernel.registers = 32;
  return kernel;
}

struct Place {
  std::uint64_t block;
  int warp;
  std::uint32_t index;
};
using Decorate = std::function<void(const Place&, StreamWriter&)>;

// Every warp runs the whole listing once. `decorate` adds accesses and notes; a BAR is for the whole block.
inline MemoryTrace straight_trace(const Kernel& kernel, const Decorate& decorate = {}) {
  MemoryTrace trace(kernel);
  StreamWriter writer;
  for (std::uint64_t block = 0; block < kernel.grid.count(); ++block) {
    Frame frame{block, true, {}};
    for (int warp = 0; warp < kernel.warps_per_block(); ++warp) {
      for (std::uint32_t index = 0; index < kernel.program.code.size(); ++index) {
        writer.begin(index, kAllLanes);
        if (kernel.program.code[index].opcode == "BAR") writer.note(NoteKind::kBarrier, {0, 0});
        if (decorate) decorate({block, warp, index}, writer);
        writer.finish();
      }
      frame.warps.push_back(writer.take_last_piece());
    }
    trace.add(std::move(frame));
  }
  return trace;
}

struct Timed {
  KernelResult result;
  ClockLog log;

  // The cycles of a warp's clock reads.
  std::vector<Cycle> clocks(int warp = 0, std::uint64_t block = 0) const {
    std::vector<Cycle> cycles;
    for (const ClockRead& read : log.reads.at({block, warp})) cycles.push_back(static_cast<Cycle>(read.cycle));
    return cycles;
  }
  Cycle span() const { return clocks().back() - clocks().front(); }
};

// Instructions arrive as fast as they issue, so that fetch hides nothing.
inline Timed run_trace(MemoryTrace trace, std::vector<std::string> settings = {}, bool tick_every_cycle = false) {
  settings.insert(settings.begin(), {"gpc_cache.interval=1", "gpc_cache.latency=4", "fetch.prefetch_lines=32"});
  Timed timed;
  Gpu gpu(load_gpu("h100", settings));
  timed.result = gpu.run(trace, {false, tick_every_cycle, &timed.log, {}});
  return timed;
}

}  // namespace smsim::testing
