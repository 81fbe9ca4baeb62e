#include "models/memory/interconnect.h"

#include <span>

namespace smsim {
namespace {

// The share of the time for which the links were busy, in their busier direction.
double load_of(std::span<const LinkPair> links, Cycle elapsed) {
  Tick out = 0;
  Tick in = 0;
  for (const LinkPair& pair : links) {
    out += pair.busy_out();
    in += pair.busy_in();
  }
  return utilisation(std::max(out, in), links.size(), elapsed);
}

}  // namespace

void LinkConfig::declare(Parameters& parameters) {
  parameters.add("requests", &requests, {0.01, 1024}, "per cycle", "Requests sent towards L2.");
  parameters.add("bytes_out", &bytes_out, {1, 16384}, "bytes/cycle", "Data sent towards L2.");
  parameters.add("bytes_in", &bytes_in, {1, 16384}, "bytes/cycle", "Data received from L2.");
}

void InterconnectConfig::declare(Parameters& parameters) {
  parameters.add("latency", &latency, {1, 100000}, "cycles", "The shortest round trip from an L1 to L2.");
  parameters.section("sm", sm);
  parameters.section("gpc", gpc);
}

LinkPair::LinkPair(const LinkConfig& config)
    : request_(Clock::of_sm().ticks(1 / config.requests)),
      sector_out_(Clock::of_sm().ticks(kSectorBytes / config.bytes_out)),
      sector_in_(Clock::of_sm().ticks(kSectorBytes / config.bytes_in)) {}

Interconnect::Interconnect(const InterconnectConfig& config, const Topology& topology)
    : sm_count_(topology.sm_count),
      ports_(topology.sm_count + topology.gpc_count, LinkPair(config.sm)),
      gpcs_(topology.gpc_count, LinkPair(config.gpc)) {
  for (int sm = 0; sm < topology.sm_count; ++sm) gpc_of_.push_back(topology.gpc_of(sm));
  for (int gpc = 0; gpc < topology.gpc_count; ++gpc) gpc_of_.push_back(gpc);
}

void Interconnect::report(Cycle elapsed, std::vector<UnitLoad>& loads) const {
  loads.push_back(
      {"interconnect", std::max(load_of(std::span(ports_).first(sm_count_), elapsed), load_of(gpcs_, elapsed))});
}

}  // namespace smsim
