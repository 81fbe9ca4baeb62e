// The crossbar between the SMs and L2, seen as the links that limit it: one each way for every SM and every GPC.
#pragma once

#include <algorithm>
#include <vector>

#include "models/memory/link.h"
#include "models/memory/packet.h"
#include "models/support/metrics.h"
#include "models/support/parameters.h"
#include "models/support/topology.h"

namespace smsim {

// The width of a pair of links.
struct LinkConfig {
  double requests = 0;
  double bytes_out = 0;
  double bytes_in = 0;

  void declare(Parameters& parameters);
};

struct InterconnectConfig {
  int latency = 0;
  LinkConfig sm;
  LinkConfig gpc;

  void declare(Parameters& parameters);
};

// A link towards L2 and one back.
class LinkPair {
 public:
  explicit LinkPair(const LinkConfig& config);

  Tick can_send_at() const { return out_.free_at(); }
  // Each returns when the packet's last sector passes, less the time that a packet of one sector takes.
  Tick send(Tick now, int sectors) {
    const Tick duration = std::max(request_, sectors * sector_out_);
    return out_.reserve(now, duration) + duration - request_;
  }
  Tick receive(Tick now, int sectors) {
    return in_.reserve(now, sectors * sector_in_) + std::max(sectors - 1, 0) * sector_in_;
  }

  Tick busy_out() const { return out_.busy(); }
  Tick busy_in() const { return in_.busy(); }

 private:
  Link out_;
  Link in_;
  Tick request_;
  Tick sector_out_;
  Tick sector_in_;
};

// Ports are numbered SMs first, then each GPC's own cache.
class Interconnect {
 public:
  Interconnect(const InterconnectConfig& config, const Topology& topology);

  int gpc_of(int port) const { return gpc_of_[port]; }
  LinkPair& port_links(int port) { return ports_[port]; }
  const LinkPair& port_links(int port) const { return ports_[port]; }
  LinkPair& gpc_links(int port) { return gpcs_[gpc_of_[port]]; }

  void report(Cycle elapsed, std::vector<UnitLoad>& loads) const;

 private:
  int sm_count_;
  std::vector<int> gpc_of_;
  std::vector<LinkPair> ports_;
  std::vector<LinkPair> gpcs_;
};

}  // namespace smsim
