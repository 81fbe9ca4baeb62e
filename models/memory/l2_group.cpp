#include "models/memory/l2_group.h"

namespace smsim {

L2Group::L2Group(const L2Config& config, const DramConfig& dram, int index, double sm_mhz, const L2Tags& tags)
    : partitions_(config.partitions), first_(index * kSlices) {
  for (unsigned missing = 0; missing < fetched_.size(); ++missing) {
    for (unsigned run = (1U << config.fetch_sectors) - 1; run < fetched_.size(); run <<= config.fetch_sectors) {
      if ((missing & run) != 0) fetched_[missing] |= run;
    }
  }
  const Clock clock(config.clock_mhz, sm_mhz);
  for (int slice = first_; slice < std::min(first_ + kSlices, config.slices); ++slice)
    slices_.emplace_back(config, clock, tags.of_slice(slice, config.sets()),
                         DramChannel(dram, slice, config.slices, sm_mhz));
  latency_ = clock.ticks(config.latency);
  latency_spread_ = clock.ticks(config.latency_spread);
  dram_latency_ = Clock::of_nanoseconds(sm_mhz).ticks(dram.latency_ns);
  fabric_latency_ = clock.ticks(config.fabric_latency);
  fabric_sector_ = clock.ticks(kSectorBytes / config.fabric_bytes);
  fabric_packet_ = clock.ticks(config.fabric_packet);
}

void L2Group::forget_fills(Cycle now) {
  for (L2Slice& slice : slices_) slice.forget_fills();
  forget_fills_at_ = now + L2Set::kLongestMemory;
}

// Every queue on the way is joined at `now`, which keeps each in order. A request then takes its longest wait, and all
// its latencies.
Tick L2Group::access(Tick now, Tick left_gpc, Packet& packet, const L2Route& route) {
  if (to_cycle(now) >= forget_fills_at_) forget_fills(to_cycle(now));
  const int near = near_of(route);
  Tick passed = std::max(left_gpc, slices_[near].links.request(now, packet));
  miss_latency_ = taken_at_ = 0;
  Tick done = 0;
  if (packet.kind == RequestKind::kRead) {
    done = route.from_sm && packet.shareable ? coalesce(now, packet, route) : read(now, packet, route);
  } else {
    done = packet.kind == RequestKind::kWrite ? write(now, packet, route) : modify(now, packet, route);
  }
  if (route.retention != Retention::kUnchanged) {
    for (const int slice : {near, home_of(route)}) slices_[slice].retain(route.place, route.retention);
  }
  if (packet.flits_in != 0 && !packet.multicast)
    passed = std::max(passed, slices_[near].links.reply(now, packet.flits_in));
  taken_at_ = std::max(taken_at_, passed);
  const Tick distance = latency_spread_ * (scramble((first_ + near) << 8 | route.gpc) >> 24) >> 8;
  return std::max(passed + miss_latency_, done) + latency_ + distance;
}

Tick L2Group::coalesce(Tick now, Packet& packet, const L2Route& route) {
  RequestCoalescer& coalescer = slices_[near_of(route)].coalescer;
  const auto line = static_cast<std::uint32_t>(packet.line);
  RequestCoalescer::Read& entry = coalescer.entry(line, route.gpc);
  if (coalescer.join(now, entry, line, route.gpc, packet.sectors)) {
    counters_.coalesced += packet.flits_in;
    packet.multicast = packet.flits_in > 1;  // a lone sector is sent again for each reader
    packet.level = Level::kPending;
    return entry.ready_at;
  }
  const Tick ready = read(now, packet, route);
  coalescer.open(ready, entry, line, route.gpc, packet.sectors);
  return ready;
}

Tick L2Group::read(Tick now, Packet& packet, const L2Route& route) {
  L2Slice& near = slices_[near_of(route)];
  const L2Slice::Access access = near.look_up(now, route.place);
  const SectorMask missing = packet.sectors & ~access.line.valid;
  (route.from_sm ? counters_.read : counters_.gpc_read) += packet.flits_in;
  if (route.from_sm) counters_.read_hits += sector_count(packet.sectors & ~missing);
  if (missing != 0) {
    const SectorMask fetched = fetched_[missing] & ~access.line.valid;
    if (near_of(route) == home_of(route)) {
      near.fetch(now, access.set, access.way, fetched);
      taken_at_ = near.dram().room_at();
      miss_latency_ = dram_latency_;
    } else {
      L2Slice::fill(now, access.set, access.way, fetched, read_far(now, fetched, route));
    }
  }
  taken_at_ = std::max(taken_at_, access.at);
  const Tick ready = L2Slice::ready_at(now, access);
  const Level hit = ready > access.at ? Level::kPending : Level::kL2;
  packet.level = missing == 0 ? hit : miss_latency_ == fabric_latency_ ? Level::kFarL2 : Level::kDram;
  return std::max(ready, access.at + miss_latency_);
}

Tick L2Group::read_far(Tick now, SectorMask sectors, const L2Route& route) {
  L2Slice& home = slices_[home_of(route)];
  const L2Slice::Access access = home.look_up(now, route.place);
  if (const SectorMask missing = sectors & ~access.line.valid; missing != 0) {
    home.fetch(now, access.set, access.way, missing);
    taken_at_ = home.dram().room_at();
    miss_latency_ = dram_latency_;
  }
  counters_.fabric += sector_count(sectors);
  const Tick crossed = std::max(access.at, cross(now, route, route.place.home, sector_count(sectors)));
  taken_at_ = std::max(taken_at_, crossed);
  miss_latency_ += fabric_latency_;
  return std::max(L2Slice::ready_at(now, access) + fabric_latency_, crossed + miss_latency_);
}

// A write is posted: its reply says only that it has been taken, and does not wait for the fabric's round trip.
Tick L2Group::write(Tick now, const Packet& packet, const L2Route& route) {
  const int sectors = sector_count(packet.sectors);
  counters_.written += sectors;
  L2Slice& home = slices_[home_of(route)];
  const Tick taken = home.write(now, home.look_up(now, route.place), packet.sectors, packet.partial);
  if (near_of(route) == home_of(route)) return taken;

  L2Slice& near = slices_[near_of(route)];
  const L2Slice::Access copy = near.look_up(now, route.place);
  copy.line.valid |= packet.sectors & ~packet.partial;
  counters_.fabric += sectors;
  return std::max({taken, copy.at, cross(now, route, 1 - route.place.home, packet.flits_out)});
}

Tick L2Group::modify(Tick now, Packet& packet, const L2Route& route) {
  const int sectors = sector_count(packet.sectors) * packet.depth;
  (packet.kind == RequestKind::kAtomic ? counters_.atomic : counters_.reduced) += sectors;
  L2Slice& home = slices_[home_of(route)];
  const L2Slice::Access access = home.look_up(now, route.place);
  if (const SectorMask missing = packet.sectors & ~access.line.valid; missing != 0) {
    home.fetch(now, access.set, access.way, missing);
    packet.level = Level::kDram;
  }
  Tick done = std::max(home.execute_atomics(now, packet), home.write(now, access, packet.sectors, 0));
  if (packet.kind == RequestKind::kAtomic) done = std::max(done, L2Slice::ready_at(now, access));
  if (near_of(route) == home_of(route)) return done;

  L2Slice& near = slices_[near_of(route)];
  counters_.fabric += sectors;
  const Tick crossed = std::max({done, near.pass(now), cross(now, route, 1 - route.place.home, packet.flits_out)});
  return packet.kind == RequestKind::kAtomic ? crossed + fabric_latency_ : crossed;
}

// Each GPC takes another of its group's links, so that one busy line is not held to the rate of one.
Tick L2Group::cross(Tick now, const L2Route& route, int from_partition, int flits) {
  const int own = first_twin(route) + from_partition;
  const int link = own ^ (route.gpc & 6);
  return slices_[link < std::ssize(slices_) ? link : own].fabric.reserve(
      now, std::max(fabric_packet_, flits * fabric_sector_));
}

}  // namespace smsim
