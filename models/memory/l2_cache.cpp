#include "models/memory/l2_cache.h"

#include "traces/support/error.h"

namespace smsim {
namespace {

std::uint64_t mix(std::uint64_t x) {
  x *= 0x9e3779b97f4a7c15;
  return (x ^ x >> 32) * 0xd6e8feb86659fd93;
}

int scale(std::uint64_t hash, int range) { return static_cast<int>((hash & 0xffff) * range >> 16); }

Tick ready_at(Tick now, L2Line& line, SectorMask sectors) {
  const auto left = static_cast<std::int32_t>(line.filled_at - static_cast<std::uint32_t>(to_cycle(now)));
  if (left <= 0) line.filling = 0;
  return (line.filling & sectors) != 0 ? now + to_ticks(left) : now;
}

void fill(Tick now, L2Line& line, SectorMask sectors, Tick arrival) {
  line.filled_at = static_cast<std::uint32_t>(to_cycle(std::max(arrival, ready_at(now, line, line.filling))));
  line.filling |= sectors;
  line.valid |= sectors;
}

}  // namespace

void L2Config::declare(Parameters& parameters) {
  parameters.add("clock_mhz", &clock_mhz, {10, 100000}, "MHz", "The clock of the slices and the fabric.");
  parameters.add("size_kib", &size_kib, {2, 1 << 20}, "KiB", "The capacity of all partitions together.");
  parameters.add("partitions", &partitions, {1, 2}, "", "Parts of L2, each tied to its share of the GPCs.");
  parameters.add("slices", &slices, {1, 1024}, "", "Slices in all partitions together.");
  parameters.add("slice_bytes", &slice_bytes, {1, 1024}, "bytes/L2 cycle", "What one slice reads or writes.");
  parameters.add("latency", &latency, {0, 100000}, "L2 cycles", "What a hit adds to interconnect.latency.");
  parameters.add("fabric_bytes", &fabric_bytes, {1, 1024}, "bytes/L2 cycle",
                 "What one slice sends to the other partition.");
  parameters.add("fabric_latency", &fabric_latency, {0, 100000}, "L2 cycles", "The round trip to the other partition.");
  parameters.add("atomic_interval", &atomic_interval, {0, 1000}, "L2 cycles", "Between atomics on one word.");
}

void L2Config::check() const {
  if (slices % partitions != 0) throw InputError("l2.slices must be a multiple of l2.partitions");
  if (size_kib < slices * 2) throw InputError("l2.size_kib must leave each of l2.slices at least 2 KiB");
}

L2Cache::L2Cache(const L2Config& config, const DramConfig& dram)
    : config_(config), dram_(dram), sets_(config.size_kib / config.slices / 2) {
  for (int i = 0; i < config.slices; ++i)
    slices_.push_back({L2Tags(sets_), {}, {}, DramChannel(dram, config.slices, 1)});
}

void L2Cache::begin_kernel(double sm_mhz, bool cold) {
  for (Slice& slice : slices_) {
    if (!empty_) cold ? slice.tags.clear() : slice.tags.finish_fills();
    slice.port = slice.fabric = {};
    slice.dram = DramChannel(dram_, config_.slices, sm_mhz);
  }
  empty_ = false;
  const Clock clock(config_.clock_mhz, sm_mhz);
  sector_ = clock.ticks(kSectorBytes / config_.slice_bytes);
  latency_ = clock.ticks(config_.latency);
  fabric_sector_ = clock.ticks(kSectorBytes / config_.fabric_bytes);
  fabric_latency_ = clock.ticks(config_.fabric_latency);
  atomic_ = clock.ticks(config_.atomic_interval);
  counters_ = {};
}

L2Place L2Cache::locate(std::uint64_t line, int gpc) const {
  const std::uint64_t hash = mix(line);
  const int home = scale(hash >> 48, config_.slices);
  const int far = config_.partitions - 1;
  return {(home & ~far) | (gpc & far), home, scale(hash >> 32, sets_), static_cast<std::uint32_t>(line) | 1U << 31};
}

void L2Cache::prefetch(const L2Place& place) const {
  slices_[place.near].tags.prefetch(place.set);
  slices_[place.home].tags.prefetch(place.set);
}

L2Line& L2Cache::touch(Tick now, Slice& slice, const L2Place& place) {
  L2Line evicted;
  L2Line& line = slice.tags.touch(place.set, place.tag, evicted);
  if (evicted.dirty != 0) slice.dram.write(now, sector_count(evicted.dirty));
  return line;
}

Tick L2Cache::read_home(Tick now, const L2Place& place, SectorMask sectors) {
  Slice& slice = slices_[place.home];
  const Tick start = slice.port.reserve(now, sector_count(sectors) * sector_);
  L2Line& line = touch(now, slice, place);
  missed_ = sectors & ~line.valid;
  if (missed_ != 0) fill(now, line, missed_, slice.dram.read(now, sector_count(missed_)));
  return std::max(start, ready_at(now, line, sectors));
}

Tick L2Cache::read_copy(Tick now, const L2Place& place, SectorMask sectors) {
  Slice& slice = slices_[place.near];
  const Tick start = slice.port.reserve(now, sector_count(sectors) * sector_);
  L2Line& line = touch(now, slice, place);
  const SectorMask missing = sectors & ~line.valid;
  if (missing != 0) {
    counters_.fabric += sector_count(missing);
    const Tick crossed = slices_[place.home].fabric.reserve(now, sector_count(missing) * fabric_sector_);
    fill(now, line, missing, std::max(crossed, read_home(now, place, missing)) + fabric_latency_);
  }
  missed_ = missing;
  return std::max(start, ready_at(now, line, sectors));
}

Tick L2Cache::write(Tick now, const L2Place& place, const Packet& packet) {
  const int count = sector_count(packet.sectors);
  const bool atomic = packet.kind != RequestKind::kWrite;
  Slice& home = slices_[place.home];
  Tick done = atomic ? read_home(now, place, packet.sectors) : now;
  done = std::max(done, home.port.reserve(now, atomic ? packet.depth * atomic_ : count * sector_));
  L2Line& line = touch(now, home, place);
  line.dirty |= packet.sectors;
  line.valid |= packet.sectors & ~packet.partial;
  if (place.near == place.home) return done;
  Slice& near = slices_[place.near];
  counters_.fabric += count;
  if (!atomic) touch(now, near, place).valid |= packet.sectors & ~packet.partial;
  done = std::max({done, near.port.reserve(now, count * sector_), near.fabric.reserve(now, count * fabric_sector_)});
  return done + fabric_latency_;
}

Tick L2Cache::access(Tick now, const Packet& packet, const L2Place& place, bool from_sm) {
  if (packet.kind != RequestKind::kRead) {
    if (packet.kind == RequestKind::kWrite) counters_.written += sector_count(packet.sectors);
    return write(now, place, packet) + latency_;
  }
  const Tick done =
      place.near == place.home ? read_home(now, place, packet.sectors) : read_copy(now, place, packet.sectors);
  if (from_sm) {
    counters_.read += sector_count(packet.sectors);
    counters_.read_hits += sector_count(packet.sectors & ~missed_);
  }
  return done + latency_;
}

void L2Cache::report(Cycle elapsed, Metrics& metrics, std::vector<UnitLoad>& loads) const {
  Tick ports = 0, fabric = 0, dram = 0;
  for (const Slice& slice : slices_) {
    ports += slice.port.busy();
    fabric += slice.fabric.busy();
    dram += slice.dram.busy();
    metrics.add(slice.dram.counters());
  }
  metrics.add(counters_);
  metrics.set("lts__cycles_elapsed.avg.per_second", config_.clock_mhz * 1e6);
  metrics.set("dram__cycles_elapsed.avg.per_second", dram_.clock_mhz * 1e6);
  loads.push_back({"L2 slices", utilisation(ports, slices_.size(), elapsed)});
  loads.push_back({"L2 fabric", utilisation(fabric, slices_.size(), elapsed)});
  loads.push_back({"DRAM", utilisation(dram, slices_.size(), elapsed)});
}

}  // namespace smsim
