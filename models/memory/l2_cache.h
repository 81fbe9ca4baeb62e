// L2: partitions of hashed slices, each slice in front of a DRAM channel.
//
// A request goes to the partition of its GPC. If the line's DRAM hangs on the other one, the near slice keeps a copy,
// and misses and writes cross the fabric to the line's home.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/memory/dram_channel.h"
#include "models/memory/l2_tags.h"
#include "models/memory/link.h"
#include "models/memory/packet.h"

namespace smsim {

struct L2Config {
  double clock_mhz = 0;
  int size_kib = 0;
  int partitions = 0;
  int slices = 0;
  double slice_bytes = 0;
  double latency = 0;
  double fabric_bytes = 0;
  double fabric_latency = 0;
  double atomic_interval = 0;

  void declare(Parameters& parameters);
  void check() const;
};

struct L2Counters {
  std::uint64_t read = 0;
  std::uint64_t read_hits = 0;
  std::uint64_t written = 0;
  std::uint64_t fabric = 0;

  static constexpr std::array<Counter<L2Counters>, 4> kCounters{{
      {&L2Counters::read, "lts__t_sectors_srcunit_tex_op_read.sum", "Sectors that the L1s read from L2."},
      {&L2Counters::read_hits, "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
       "Those found in the near partition."},
      {&L2Counters::written, "lts__t_sectors_srcunit_tex_op_write.sum", "Sectors that the L1s wrote to L2."},
      {&L2Counters::fabric, "lts__t_sectors_srcunit_ltcfabric.sum", "Sectors that one partition asked of the other."},
  }};
};

struct L2Place {
  int near = 0;  // slice
  int home = 0;
  int set = 0;
  std::uint32_t tag = 0;
};

class L2Cache {
 public:
  L2Cache(const L2Config& config, const DramConfig& dram);

  void begin_kernel(double sm_mhz, bool cold);
  L2Place locate(std::uint64_t line, int gpc) const;
  void prefetch(const L2Place& place) const;
  // Returns when the reply leaves.
  Tick access(Tick now, const Packet& packet, const L2Place& place, bool from_sm);
  void report(Cycle elapsed, Metrics& metrics, std::vector<UnitLoad>& loads) const;

 private:
  struct Slice {
    L2Tags tags;
    Link port;
    Link fabric;
    DramChannel dram;
  };

  L2Line& touch(Tick now, Slice& slice, const L2Place& place);
  Tick read_home(Tick now, const L2Place& place, SectorMask sectors);
  Tick read_copy(Tick now, const L2Place& place, SectorMask sectors);
  Tick write(Tick now, const L2Place& place, const Packet& packet);

  L2Config config_;
  DramConfig dram_;
  int sets_;
  std::vector<Slice> slices_;
  bool empty_ = true;
  Tick sector_ = 0, latency_ = 0, fabric_sector_ = 0, fabric_latency_ = 0, atomic_ = 0;
  SectorMask missed_ = 0;
  L2Counters counters_;
};

}  // namespace smsim
