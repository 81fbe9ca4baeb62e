#include "models/memory/interconnect.h"

#include <span>

namespace smsim {
namespace {

double load_of(std::span<const LinkPair> links, Cycle elapsed) {
  Tick busy = 0;
  for (const LinkPair& pair : links) busy += pair.busy();
  return utilisation(busy, links.size(), elapsed);
}

}  // namespace

void InterconnectConfig::declare(Parameters& parameters) {
  parameters.add("latency", &latency, {1, 100000}, "cycles", "The round trip from an L1 to L2, less L2's own time.");
  parameters.add("read_credits", &read_credits, {1, 1 << 16}, "requests", "Reads of one SM that L2 has not yet taken.");
  parameters.add("walk_latency", &walk_latency, {0, 100000}, "cycles",
                 "What a GPC's first accesses wait for the page tables, in a program's first launch.");
  parameters.section("sm", sm);
  parameters.section("gpc", gpc);
}

Interconnect::Interconnect(const InterconnectConfig& config, const Topology& topology, const Clock& l2_clock)
    : sm_count_(topology.sm_count),
      ports_(topology.sm_count + topology.gpc_count, LinkPair(config.sm, Clock::of_sm())),
      gpcs_(topology.gpc_count, LinkPair(config.gpc, l2_clock)),
      read_credits_(ports_.size(), Credits(config.read_credits)) {
  for (int sm = 0; sm < topology.sm_count; ++sm) gpc_of_.push_back(topology.gpc_of(sm));
  for (int gpc = 0; gpc < topology.gpc_count; ++gpc) gpc_of_.push_back(gpc);
}

void Interconnect::report(Cycle elapsed, std::vector<UnitLoad>& loads) const {
  const double sms = load_of(std::span(ports_).first(sm_count_), elapsed);
  loads.push_back({"interconnect", std::max(sms, load_of(gpcs_, elapsed))});
}

}  // namespace smsim
