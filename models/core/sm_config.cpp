#include "models/core/sm_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/core/opcode_table.h"
#include "models/core/warp_scheduler.h"
#include "traces/support/error.h"

namespace smsim {

void ControlConfig::declare(Parameters& parameters) {
  parameters.add("taken_latency", &taken_latency, {1, 1000}, "cycles", "From a taken branch to its target's issue.");
  parameters.add("diverge_latency", &diverge_latency, {1, 1000}, "cycles",
                 "The same where the lanes part and some fall through.");
  parameters.add("switch_latency", &switch_latency, {1, 1000}, "cycles", "The same where other lanes take their turn.");
  parameters.add("converge_latency", &converge_latency, {1, 1000}, "cycles", "The same where they meet.");
  parameters.add("indirect_latency", &indirect_latency, {1, 1000}, "cycles",
                 "The same where a register holds the target.");
  parameters.add("fetch_latency", &fetch_latency, {0, 1000}, "cycles", "The part of each that is spent fetching.");
  parameters.add("cbu_interval", &cbu_interval, {1, 64}, "cycles", "Between a sub-core's convergence instructions.");
  parameters.add("yield_latency", &yield_latency, {1, 1000}, "cycles", "From YIELD to the warp's next issue.");
  parameters.add("yield_interval", &yield_interval, {1, 128}, "cycles", "How long YIELD holds the convergence unit.");
  parameters.add("drain_stall", &drain_stall, {1, 200}, "cycles", "What a stall count of 0 with the yield flag means.");
  parameters.add("counter_wait_latency", &counter_wait_latency, {0, 100}, "cycles", "What DEPBAR adds to a wait.");
  parameters.add("sleep_tick_ns", &sleep_tick_ns, {1, 100000}, "ns", "The shortest period of NANOSLEEP's timer.");
}

void BlockStartConfig::declare(Parameters& parameters) {
  parameters.add("block_interval", &block_interval, {1, 10000}, "cycles", "Least time between blocks on one SM.");
  parameters.add("warp_interval", &warp_interval, {0, 1000}, "cycles", "Between the warps of a block.");
  parameters.add("warp_latency", &warp_latency, {1, 10000}, "cycles", "From a warp's arrival to its first issue.");
  parameters.add("exit_latency", &exit_latency, {1, 10000}, "cycles", "From EXIT until the warp has left.");
}

void SmConfig::declare(Parameters& parameters) {
  parameters.add("sm.clock_mhz", &clock_mhz, {50, 20000}, "MHz", "The SMs' clock.");
  parameters.add("sm.sub_cores", &sub_cores, {1, kMostSubCores}, "sub-cores",
                 "Each has a scheduler, registers and pipes.");
  parameters.add("sm.warps", &warps, {1, 512}, "warps", "The most that an SM holds.");
  parameters.add("sm.blocks", &blocks, {1, 256}, "blocks", "The most that an SM holds.");
  parameters.add("sm.barriers", &barriers, {1, 4096}, "barriers", "Named barriers, over all of an SM's blocks.");
  parameters.add("sm.registers", &registers, {1024, 1 << 22}, "registers", "32-bit registers of an SM.");
  parameters.add("sm.register_granule", &register_granule, {32, 8192}, "registers", "A warp takes a multiple of this.");
  parameters.add("sm.absent_opcodes", &absent_opcodes, "Opcodes that need a unit which this GPU lacks.");
  parameters.add("shared_memory.carve_outs_kib", &carve_outs_kib, {0, 4096}, "KiB",
                 "The shares of L1's array that shared memory can be given.");
  parameters.add("shared_memory.headroom", &headroom, {1, 32}, "times",
                 "The driver picks a carve-out for this many times the blocks that fit; twice that if they use none.");
  parameters.add("shared_memory.headroom_limit_kib", &headroom_limit_kib, {0, 4096}, "KiB",
                 "It goes no higher for that.");
  parameters.add("shared_memory.reserved", &shared_reserved, {0, 65536}, "bytes",
                 "What the driver adds to each block.");
  parameters.add("shared_memory.granule", &shared_granule, {1, 65536}, "bytes", "A block takes a multiple of this.");
  parameters.section("launch", start);
  parameters.section("fetch", fetch);
  parameters.section("gpc_cache", gpc_cache);
  parameters.section("scheduler", scheduler);
  parameters.section("control", control);
  parameters.section("dependences", dependences);
  parameters.section("barrier", barrier);
  parameters.section("register_file", register_file);
  parameters.section("register_file", operands);
  parameters.section("pipes", pipes);
  parameters.section("mma", mma);
  parameters.section("xu", xu);
  parameters.section("adu", adu);
  parameters.section("constant_cache", constant_cache);
  lsu.declare(parameters);
  async.declare(parameters);
}

void SmConfig::check() const {
  lsu.check();
  const OpcodeTable refuses_contradictory_lists(*this);
  if (warps % sub_cores != 0 || warps_per_sub_core() > kMostWarpsPerSubCore) {
    throw InputError(fmt::format("sm.warps must be sm.sub_cores times a whole number up to {}", kMostWarpsPerSubCore));
  }
  // One instruction can touch this many lines.
  constexpr int kLeastLines = 4 * kLanes;
  const int most_kib = lsu.l1.size_kib - ((lsu.l1.reserved_lines + kLeastLines) * kLineBytes + 1023) / 1024;
  if (most_kib < 0) throw InputError(fmt::format("l1.size_kib must be at least {}", lsu.l1.size_kib - most_kib));
  if (carve_outs_kib.empty() || std::ranges::max(carve_outs_kib) > most_kib) {
    throw InputError(fmt::format(
        "shared_memory.carve_outs_kib must list sizes up to {}, so that some of l1.size_kib is left for the cache",
        most_kib));
  }
}

}  // namespace smsim
