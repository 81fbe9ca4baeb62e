// The SMs' side of the crossbar, seen as the links that limit it: each SM's, and each GPC's.
#pragma once

#include <vector>

#include "models/memory/link_pair.h"
#include "models/support/credits.h"
#include "models/support/metrics.h"
#include "models/support/topology.h"

namespace smsim {

struct InterconnectConfig {
  int latency = 0;
  int read_credits = 0;
  int walk_latency = 0;
  LinkPairConfig sm;
  LinkPairConfig gpc;

  void declare(Parameters& parameters);
};

// Ports are numbered SMs first, then each GPC's own cache.
class Interconnect {
 public:
  // The GPCs' links run on L2's clock.
  Interconnect(const InterconnectConfig& config, const Topology& topology, const Clock& l2_clock);

  int gpc_of(int port) const { return gpc_of_[port]; }
  LinkPair& port_links(int port) { return ports_[port]; }
  const LinkPair& port_links(int port) const { return ports_[port]; }
  // A read holds one until a round trip after L2 has taken it. So a busy L2 serves every port alike, however many
  // reads each has waiting.
  Credits& read_credits(int port) { return read_credits_[port]; }
  // When the first of a port's requests can leave it.
  Cycle departure(int port, const MemoryRequest& request) const {
    return request.kind == RequestKind::kRead ? std::max(request.time, read_credits_[port].free_at()) : request.time;
  }
  LinkPair& gpc_links(int port) { return gpcs_[gpc_of_[port]]; }

  void report(Cycle elapsed, std::vector<UnitLoad>& loads) const;

 private:
  int sm_count_;
  std::vector<int> gpc_of_;
  std::vector<LinkPair> ports_;
  std::vector<LinkPair> gpcs_;
  std::vector<Credits> read_credits_;
};

}  // namespace smsim
