#include "models/memory/memory_system.h"

namespace smsim {
namespace {

// The host fetches the tags of lookups this far ahead.
constexpr std::size_t kLookAhead = 12;

}  // namespace

MemorySystem::MemorySystem(const MemoryConfig& config, const Topology& topology)
    : config_(config),
      topology_(topology),
      ports_(topology.sm_count + topology.gpc_count),
      interconnect_(config.interconnect, topology, Clock::of_sm()),
      l2_(config.l2, config.dram),
      host_link_(config.host_link, 1, {}),
      targets_(l2_.groups() + 1) {}

void MemorySystem::begin_kernel(double sm_mhz, bool cold, const Residence& residence) {
  for (MemoryPort& port : ports_) port = {};
  interconnect_ = Interconnect(config_.interconnect, topology_, Clock(config_.l2.clock_mhz, sm_mhz));
  l2_.begin_kernel(sm_mhz, cold, residence.window);
  host_link_ = HostLink(config_.host_link, sm_mhz, residence.host);
  gpcs_.assign(topology_.gpc_count, {});
  for (GpcSide& side : gpcs_) side.lookups.resize(targets_.size());
  for (int port = 0; port < std::ssize(ports_); ++port) gpcs_[interconnect_.gpc_of(port)].ports.push_back(port);
}

void MemorySystem::empty_tlbs() {
  for (GpcSide& side : gpcs_) side.translated_at = kNever;
}

[[gnu::flatten]] void MemorySystem::send(int gpc, Cycle now) {
  GpcSide& side = gpcs_[gpc];
  for (const int port : side.ports) {
    if (!ports_[port].requests.empty()) take_requests(side, port, now);
  }
  for (const auto& [time, packet] : side.leaving_sm.take()) {
    const L2Route route = l2_.route(packet.line, gpc, packet.port < topology_.sm_count);
    const std::uint32_t target = host_link_.holds(packet.line) ? targets() - 1 : l2_.group_of(route);
    std::vector<Lookup>& lookups = side.lookups[target];
    side.sent.push_back({target, static_cast<std::uint32_t>(lookups.size())});
    Tick passed = interconnect_.gpc_links(packet.port).request(to_ticks(time), packet);
    if (route.from_sm && side.translated_at > time) [[unlikely]] {
      side.translated_at = std::min(side.translated_at, time + config_.interconnect.walk_latency);
      passed = std::max(passed, to_ticks(side.translated_at));
    }
    lookups.push_back({time, passed, 0, packet, route});
  }
}

void MemorySystem::take_requests(GpcSide& side, int port, Cycle now) {
  std::vector<MemoryRequest>& requests = ports_[port].requests;
  LinkPair& links = interconnect_.port_links(port);
  auto request = requests.begin();
  for (; request != requests.end(); ++request) {
    const Cycle time = interconnect_.departure(port, *request);
    if (std::max(time, to_cycle(links.can_request_at())) >= now) break;
    if (request->kind == RequestKind::kRead) interconnect_.read_credits(port).take();
    const Packet packet = Packet::of(*request, port);
    side.leaving_sm.add(to_cycle(links.request(to_ticks(time), packet)), packet);
  }
  requests.erase(requests.begin(), request);
}

bool MemorySystem::has_sent() const {
  return std::ranges::any_of(gpcs_, [](const GpcSide& side) { return !side.sent.empty(); });
}

[[gnu::flatten]] void MemorySystem::look_up(int target) {
  TimeOrder<Lookup*>& entering = targets_[target].entering;
  for (GpcSide& side : gpcs_) {
    for (Lookup& lookup : side.lookups[target]) entering.add(lookup.time, &lookup);
  }
  const auto due = entering.take();
  if (target == l2_.groups()) {
    for (const auto& [time, lookup] : due) {
      lookup->taken = lookup->passed;
      lookup->passed = std::max(lookup->passed, host_link_.access(to_ticks(time), lookup->packet));
    }
    return;
  }
  L2Group& group = l2_.group(target);
  std::size_t fetched = 0;
  for (std::size_t index = 0; index < due.size(); ++index) {
    for (; fetched < std::min(index + kLookAhead, due.size()); ++fetched)
      group.prefetch(due[fetched].item->packet, due[fetched].item->route);
    Lookup& lookup = *due[index].item;
    lookup.passed = group.access(to_ticks(lookup.time), lookup.passed, lookup.packet, lookup.route);
    lookup.taken = group.taken_at();
  }
}

[[gnu::flatten]] void MemorySystem::reply(int gpc, Cycle now) {
  GpcSide& side = gpcs_[gpc];
  if (!side.sent.empty()) {
    side.leaving_l2.skip_to(std::min(side.leaving_l2.earliest(), side.lookups[side.sent[0].target][0].time));
    for (const auto [target, index] : side.sent) {
      const Lookup& lookup = side.lookups[target][index];
      if (lookup.packet.kind == RequestKind::kRead)
        interconnect_.read_credits(lookup.packet.port).give_back(to_cycle(lookup.taken) + window());
      side.leaving_l2.push(to_cycle(lookup.passed), lookup.packet);
    }
    side.sent.clear();
    for (std::vector<Lookup>& lookups : side.lookups) lookups.clear();
  }
  side.leaving_l2.drain(now, [&](Cycle time, const Packet& packet) {
    const Tick in_gpc =
        interconnect_.gpc_links(packet.port).reply(to_ticks(time), packet.multicast ? 0 : packet.flits_in);
    const Tick arrived = interconnect_.port_links(packet.port).reply(in_gpc, packet.flits_in);
    const Cycle due = to_cycle(arrived) + window();
    ports_[packet.port].replies.push_back({due, packet.token, packet.level});
    if (packet.port < topology_.sm_count) side.last_reply = std::max(side.last_reply, due);
  });
}

Cycle MemorySystem::next_event() const {
  Cycle next = kNever;
  for (const GpcSide& side : gpcs_) next = std::min(next, side.leaving_l2.earliest());
  for (int port = 0; port < static_cast<int>(ports_.size()); ++port) {
    if (ports_[port].requests.empty()) continue;
    const Cycle link_free = to_cycle(interconnect_.port_links(port).can_request_at());
    next = std::min(next, std::max(interconnect_.departure(port, ports_[port].requests.front()), link_free));
  }
  return next;
}

Cycle MemorySystem::last_reply() const { return std::ranges::max_element(gpcs_, {}, &GpcSide::last_reply)->last_reply; }

void MemorySystem::report(Cycle elapsed, Metrics& metrics, std::vector<UnitLoad>& loads) const {
  interconnect_.report(elapsed, loads);
  l2_.report(elapsed, metrics, loads);
  host_link_.report(elapsed, metrics, loads);
}

}  // namespace smsim
