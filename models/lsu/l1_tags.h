// The lines of an L1 data cache (the l1_sets microbenchmark, whose hit rates this reproduces).
//
// There are tags for the whole array, in hashed sets of four, but data only for what shared memory leaves of it. When
// that is used up, a hand that goes round the sets takes a line from the next. Within a set, lines that were never hit
// leave first, and otherwise the least recently used.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/memory/port.h"
#include "models/support/host_cache.h"
#include "models/support/replacement.h"

namespace smsim {

class L1Tags {
 public:
  using Index = int;
  static constexpr Index kNone = -1;
  static constexpr int kWays = 4;

  struct Line {
    std::uint32_t tag = 0;      // 0 if `find` never gives the line
    std::uint16_t waiters = 0;  // the owner's to use
    SectorMask valid : 4 = 0;
    SectorMask pending : 4 = 0;  // a line with any cannot be replaced
    std::uint8_t rank = 0;       // 0 if it holds no data; the lowest of the others leaves first
  };

  // An H100's set is the lowest nine bits of this.
  static std::uint32_t hash_of(std::uint64_t address) {
    std::uint32_t hash = 0;
    for (std::size_t byte = 0; byte < kHash.size(); ++byte) hash ^= kHash[byte][address >> 8 * byte & 0xff];
    return hash;
  }

  // The array has `lines`, of which the cache keeps `kept`, and uses up to `most` while they are on their way.
  L1Tags(int lines, int kept, int most, Replacement replacement = Replacement::kUnhitFirst);

  Line& operator[](Index index) { return lines_[index]; }

  // These warm the host's cache, which has lost an SM's lines by its next turn.
  void prefetch() const { prefetch_all(lines_, replaceable_); }
  [[gnu::always_inline]] void prefetch(Index index) const { __builtin_prefetch(&lines_[index]); }
  [[gnu::always_inline]] void prefetch_set(std::uint64_t address) const { prefetch(first_of(address)); }

  // Counts as a use of the line, and as a hit if it has `sectors` or they are on their way.
  Index find(std::uint64_t address, SectorMask sectors = 0) {
    const Index first = first_of(address);
    const std::uint32_t tag = tag_of(address);
    for (Index index = first; index < first + kWays; ++index) {
      if (lines_[index].tag != tag) continue;
      const Line& line = lines_[index];
      if (reorders_) use(index, (sectors & ~(line.valid | line.pending)) == 0 ? hit_ : line.rank & kHit);
      return index;
    }
    return kNone;
  }

  // Both give kNone while no line can be replaced.
  Index allocate(std::uint64_t address);
  // A line that only carries one reply.
  Index allocate_untagged();

  void expect(Index index, SectorMask sectors) { lines_[index].pending |= sectors; }
  void fill(Index index, SectorMask sectors);
  // Sectors on their way still reach those who wait for them.
  void invalidate();

 private:
  // A rank is this bit, if the line has been hit, above a place in the set's order of use, from 1 to kWays.
  static constexpr int kHit = 8;
  static constexpr int kPlace = 7;

  using HashTable = std::array<std::array<std::uint16_t, 256>, 4>;
  static const HashTable kHash;

  Index first_of(std::uint64_t address) const {
    // Sets are stored in the hand's order, which does not follow addresses.
    return static_cast<Index>(hash_of(address) * 0x9b5 & (sets_ - 1)) * kWays;
  }
  std::uint32_t tag_of(std::uint64_t address) const { return static_cast<std::uint32_t>(address >> set_bits_) + 1; }

  void use(Index index, int hit) {
    const int place = lines_[index].rank & kPlace;
    const Index first = index & -kWays;
    for (Index other = first; other < first + kWays; ++other) {
      lines_[other].rank -= (lines_[other].rank & kPlace) > place ? 1 : 0;
    }
    lines_[index].rank = static_cast<std::uint8_t>(hit | kWays);
  }

  bool take_data();
  Index victim_in(Index first) const;
  void release(Index index);
  void note_replaceable(Index index);

  std::uint32_t sets_;
  int set_bits_;
  int kept_;
  int most_;
  bool reorders_;
  std::uint8_t hit_;
  int used_ = 0;
  std::uint32_t hand_ = 0;
  std::vector<Line> lines_;                 // the sets, then the untagged lines
  std::vector<std::uint64_t> replaceable_;  // a bit for each set that may have a line to give
  std::vector<Index> unused_untagged_;
};

}  // namespace smsim
