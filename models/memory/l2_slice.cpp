#include "models/memory/l2_slice.h"

#include <bit>
#include <utility>

namespace smsim {

L2Slice::L2Slice(const L2Config& config, const Clock& clock, const L2Tags& tags, DramChannel dram)
    : links(config.slice, clock),
      coalescer(config.coalescer, clock),
      sets_(tags.sets),
      persisting_(tags.persisting),
      persisting_ways_(tags.persisting_ways),
      dram_(std::move(dram)),
      cycle_(clock.ticks(1)),
      integer_atomic_(clock.ticks(config.integer_atomic_interval)),
      float_atomic_(clock.ticks(config.float_atomic_interval)),
      dirty_ways_(config.dirty_ways),
      partial_ways_(config.partial_ways),
      replacement_(replacement_named(config.replacement)) {}

// Only a persisting line displaces another.
void L2Slice::retain(const L2Place& place, Retention retention) {
  L2Set& set = sets_[place.set];
  const int way = set.find(place.tag);
  if (way < 0) return;
  L2Set::WayMask& persisting = persisting_[place.set];
  persisting &= ~(1U << way);
  if (retention == Retention::kStreaming) set.demote(way);
  if (retention != Retention::kPersisting || persisting_ways_ == 0) return;
  while (std::popcount(persisting) >= persisting_ways_) persisting &= ~(1U << set.oldest_of(persisting));
  persisting |= 1U << way;
}

void L2Slice::fetch(Tick now, L2Set& set, int way, SectorMask sectors) {
  fill(now, set, way, sectors, dram_.read(now, row_of(set, way), sector_count(sectors)));
}

// DRAM takes whole sectors only, since their check bits cover them.
void L2Slice::write_back(Tick now, L2Set& set, int way) {
  L2Line& line = set.lines[way];
  if (line.partial() != 0) fetch(now, set, way, line.partial());
  dram_.write(now, row_of(set, way), sector_count(line.dirty));
  line.dirty = 0;
  set.dirty_ways &= ~(1U << way);
}

Tick L2Slice::write(Tick now, const Access& access, SectorMask sectors, SectorMask partial) {
  L2Set& set = access.set;
  L2Line& line = access.line;
  // Requests do not say which bytes they write, so a second partial write is taken to complete its sector.
  line.valid |= sectors & (~partial | line.dirty);
  line.dirty |= sectors;
  set.dirty_ways |= 1U << access.way;
  if (line.partial() != 0) {
    const L2Set::WayMask ways = set.partial_ways();
    if (std::popcount(ways) > partial_ways_) {
      const int way = set.oldest_of(ways);
      fetch(now, set, way, set.lines[way].partial());
    }
  }
  if (std::popcount(set.dirty_ways) > dirty_ways_) write_back(now, set, set.oldest_of(set.dirty_ways));
  return std::max(access.at, dram_.room_at());
}

// The unit takes a sector a cycle, or half of one, and is pipelined except from one atomic to the next on the same
// word.
Tick L2Slice::execute_atomics(Tick now, const Packet& packet) {
  const Tick pass = sector_count(packet.sectors) * cycle_ << int{packet.half_rate};
  const Tick interval = std::max(pass, packet.floating ? float_atomic_ : integer_atomic_);
  Tick start = atomic_unit_.reserve(now, packet.depth * pass);
  if (last_atomic_.line == packet.line && (last_atomic_.sectors & packet.sectors) != 0) {
    start = std::max(start, last_atomic_.done_at);
  }
  last_atomic_ = {start + packet.depth * interval, packet.line, packet.sectors};
  return start + (packet.depth - 1) * interval;
}

}  // namespace smsim
