// Everything beyond the L1s: the interconnect, L2, DRAM and the link to the host.
//
// A request passes the units in one direction, put in time order on leaving its SM, on entering L2 and on leaving it.
// The least round trip is added once, at the end, so a window's replies follow from the requests of the windows before
// it.
#pragma once

#include <vector>

#include "models/memory/l2_cache.h"
#include "models/memory/memory_config.h"
#include "models/memory/port.h"
#include "models/memory/time_order.h"
#include "models/memory/time_wheel.h"
#include "models/support/metrics.h"
#include "models/support/topology.h"

namespace smsim {

class MemorySystem {
 public:
  MemorySystem(const MemoryConfig& config, const Topology& topology);

  // Restarts time at 0, empties the ports and resets the counters. `cold` empties L2 too.
  void begin_kernel(double sm_mhz, bool cold, const Residence& residence = {});
  // For this kernel alone.
  void empty_tlbs();
  // Puts bytes in L2 in no time. Call begin_kernel before and after.
  void preload(std::uint64_t address, std::uint64_t bytes) { l2_.preload(address, bytes); }

  MemoryPort& sm_port(int sm) { return ports_[sm]; }
  // For the GPC's instruction and constant cache, which only reads.
  MemoryPort& gpc_port(int gpc) { return ports_[topology_.sm_count + gpc]; }

  // The least time from any request to its reply.
  Cycle window() const { return config_.interconnect.latency; }

  // A step of at most a window has three stages, each for every GPC or every target. The calls of one stage may run
  // side by side. Every sender has appended all its requests with time < now. The step appends every reply with
  // time < now + window(), and some later ones. A request stays in its port until the sender's link is free.
  void send(int gpc, Cycle now);
  void look_up(int target);
  void reply(int gpc, Cycle now);
  // The groups of L2's slices, and last the link to the host.
  int targets() const { return static_cast<int>(targets_.size()); }
  // Whether look_up() has anything to do.
  bool has_sent() const;

  // The earliest time at which anything is pending, requests in the ports included; kNever if nothing is. Until
  // a step passes it, no new reply is earlier than next_event() + window().
  Cycle next_event() const;

  // The time of the latest reply to an SM so far.
  Cycle last_reply() const;

  void report(Cycle elapsed, Metrics& metrics, std::vector<UnitLoad>& loads) const;

 private:
  struct Lookup {
    Cycle time = 0;
    Tick passed = 0;  // when it left its GPC, and then when it leaves L2
    Tick taken = 0;   // when L2 had room for it
    Packet packet;
    L2Route route;
  };

  struct alignas(64) GpcSide {
    struct Place {
      std::uint32_t target;
      std::uint32_t index;
    };

    Cycle translated_at = 0;  // kNever until its first access starts the walk
    std::vector<int> ports;
    TimeOrder<Packet> leaving_sm;
    std::vector<std::vector<Lookup>> lookups;  // by target
    std::vector<Place> sent;                   // the same in time order
    TimeWheel<Packet> leaving_l2;
    Cycle last_reply = 0;
  };

  struct alignas(64) Target {
    TimeOrder<Lookup*> entering;
  };

  void take_requests(GpcSide& side, int port, Cycle now);

  MemoryConfig config_;
  Topology topology_;
  std::vector<MemoryPort> ports_;
  Interconnect interconnect_;
  L2Cache l2_;
  HostLink host_link_;
  std::vector<GpcSide> gpcs_;
  std::vector<Target> targets_;
};

}  // namespace smsim
