// Eight slices of L2, and the fabric between their partitions.
//
// A request goes to the partition of its GPC. If the line's DRAM hangs on the other one, the near slice keeps a copy,
// and misses, writes and atomics cross the fabric to its twin, the line's home. Four pairs of twins share their links
// of the fabric, and no state with other slices.
//
// A request takes its place in the queue of each unit on its path as it arrives, and its longest wait counts.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/memory/l2_slice.h"
#include "models/support/metrics.h"

namespace smsim {

struct L2Counters {
  std::uint64_t read = 0;
  std::uint64_t read_hits = 0;
  std::uint64_t coalesced = 0;
  std::uint64_t written = 0;
  std::uint64_t reduced = 0;
  std::uint64_t atomic = 0;
  std::uint64_t gpc_read = 0;
  std::uint64_t fabric = 0;

  static constexpr std::array<Counter<L2Counters>, 8> kCounters{{
      {&L2Counters::read, "lts__t_sectors_srcunit_tex_op_read.sum", "Sectors that L2 read for the L1s."},
      {&L2Counters::read_hits, "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
       "Those that were in the near partition, or on their way to it."},
      {&L2Counters::coalesced, "lrc__request_sectors_op_read_coalescing_achieved_type_hardware.sum",
       "Sectors that an L1 got by joining another's read."},
      {&L2Counters::written, "lts__t_sectors_srcunit_tex_op_write.sum", "Sectors that the L1s wrote to L2."},
      {&L2Counters::reduced, "lts__t_sectors_srcunit_tex_op_red.sum", "Sectors of atomics that return nothing."},
      {&L2Counters::atomic, "lts__t_sectors_srcunit_tex_op_atom.sum", "Sectors of atomics that return data."},
      {&L2Counters::gpc_read, "lts__t_sectors_srcunit_gcc.sum", "Sectors of instructions and constants read."},
      {&L2Counters::fabric, "lts__t_sectors_srcunit_ltcfabric.sum", "Sectors that one partition passed to the other."},
  }};
};

// Who asks, and where the line lies.
struct L2Route {
  L2Place place;
  std::uint16_t gpc = 0;
  bool from_sm = true;
  Retention retention = Retention::kUnchanged;
};

class alignas(64) L2Group {
 public:
  static constexpr int kSlices = 8;

  // `tags` are those of all L2.
  L2Group(const L2Config& config, const DramConfig& dram, int index, double sm_mhz, const L2Tags& tags);

  void preload(const L2Route& route) {
    slices_[home_of(route)].look_up(0, route.place).line.valid = (1 << kSectorsPerLine) - 1;
  }
  // Warms the host's cache for access().
  [[gnu::always_inline]] void prefetch(const Packet& packet, const L2Route& route) {
    __builtin_prefetch(&slices_[near_of(route)].coalescer.entry(static_cast<std::uint32_t>(packet.line), route.gpc));
    __builtin_prefetch(&slices_[near_of(route)].set_of(route.place));
    __builtin_prefetch(&slices_[home_of(route)].set_of(route.place));
  }
  // Returns when the reply leaves. Calls come in time order.
  Tick access(Tick now, Tick left_gpc, Packet& packet, const L2Route& route);
  // When the last access had passed every queue but DRAM's, and that one had room for it.
  Tick taken_at() const { return taken_at_; }

  std::span<const L2Slice> slices() const { return slices_; }
  const L2Counters& counters() const { return counters_; }

 private:
  int first_twin(const L2Route& route) const { return route.place.slice * partitions_ - first_; }
  int near_of(const L2Route& route) const { return first_twin(route) + (route.gpc & (partitions_ - 1)); }
  int home_of(const L2Route& route) const { return first_twin(route) + route.place.home; }

  void forget_fills(Cycle now);
  Tick coalesce(Tick now, Packet& packet, const L2Route& route);
  Tick read(Tick now, Packet& packet, const L2Route& route);
  Tick read_far(Tick now, SectorMask sectors, const L2Route& route);
  Tick write(Tick now, const Packet& packet, const L2Route& route);
  Tick modify(Tick now, Packet& packet, const L2Route& route);
  Tick cross(Tick now, const L2Route& route, int from_partition, int flits);

  int partitions_;
  int first_;                             // of its slices
  std::vector<L2Slice> slices_;           // twins side by side
  std::array<SectorMask, 16> fetched_{};  // by the sectors that miss
  Cycle forget_fills_at_ = L2Set::kLongestMemory;
  Tick latency_ = 0;
  Tick latency_spread_ = 0;
  Tick dram_latency_ = 0;
  Tick miss_latency_ = 0;  // what the current access adds to a hit's, with no queue
  Tick taken_at_ = 0;
  Tick fabric_latency_ = 0;
  Tick fabric_sector_ = 0;
  Tick fabric_packet_ = 0;
  L2Counters counters_;
};

}  // namespace smsim
