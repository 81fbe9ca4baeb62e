#include "models/async/cluster_network.h"

#include <bit>
#include <boost/container/static_vector.hpp>

#include "models/memory/port.h"

namespace smsim {
namespace {

struct Line {
  std::uint64_t address = 0;
  unsigned sectors = 0;
  int lanes = 0;
};

// Scattered words travel with their addresses, a flit each. Whole sectors follow one header.
int data_flits(const Line& line, int lane_bytes) {
  const int sectors = std::popcount(line.sectors);
  const bool whole = line.lanes * lane_bytes >= sectors * kSectorBytes;
  return std::min(line.lanes, 1 + sectors * (whole ? 1 : 2));
}

}  // namespace

void ClusterConfig::declare(Parameters& parameters) {
  parameters.add("tpc_latency", &tpc_latency, {1, 10000}, "cycles", "One way, to the other SM of the TPC.");
  parameters.add("gpc_latency", &gpc_latency, {1, 10000}, "cycles", "One way, to any other SM of the GPC.");
  parameters.add("access_latency", &access_latency, {1, 10000}, "cycles", "What a remote load adds to both ways.");
  parameters.add("flit_interval", &flit_interval, {0.01, 100}, "cycles", "The time for 32 bytes on an SM's link.");
  parameters.add("link_queue", &link_queue, {0, 10000}, "cycles", "The backlog at which the link stops its senders.");
  parameters.add("barrier_latency", &barrier_latency, {1, 10000}, "cycles",
                 "From a block's last arrival at the cluster barrier until all know of it.");
  parameters.add("lone_sms", &lone_sms, {0, 1024}, "SMs",
                 "For each GPC, the SMs that take no cluster of more than two blocks.");
}

void split_by_block(const Access& access, LsuKind kind, std::uint32_t own_rank, std::vector<RemoteAccess>& parts) {
  parts.clear();
  boost::container::static_vector<Line, kLanes> lines;
  const PerLane<std::uint64_t> addresses = access.addresses();
  for_each_bit(access.lanes, [&](int lane) {
    const std::uint64_t address = addresses[lane];
    if (rank_of(address) == own_rank) return;
    auto line = std::ranges::find(lines, address / kLineBytes, &Line::address);
    if (line == lines.end()) line = lines.insert(line, {address / kLineBytes});
    line->sectors |= 1U << address / kSectorBytes % kSectorsPerLine;
    ++line->lanes;
  });
  for (const Line& line : lines) {
    const std::uint32_t rank = rank_of(line.address * kLineBytes);
    auto part = std::ranges::find(parts, rank, &RemoteAccess::rank);
    if (part == parts.end()) part = parts.insert(part, {rank});
    ++part->lines;
    part->request_flits += kind == LsuKind::kLoad ? 1 : data_flits(line, access.bytes);
    part->reply_flits += kind == LsuKind::kStore ? 0 : std::popcount(line.sectors);
  }
}

}  // namespace smsim
