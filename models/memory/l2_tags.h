// The tags of one L2 slice: sets of sectored lines, replaced least recently used first.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "models/memory/port.h"

namespace smsim {

struct L2Line {
  std::uint32_t filled_at = 0;  // the low bits of the cycle at which `filling` has arrived
  SectorMask valid = 0;         // whole, or on its way
  SectorMask filling = 0;
  SectorMask dirty = 0;  // if not valid too, only some of its bytes are here
};

class L2Tags {
 public:
  static constexpr int kWays = 16;

  explicit L2Tags(int sets) : sets_(sets) {}

  void prefetch(int set) const {
    const auto* bytes = reinterpret_cast<const char*>(&sets_[set]);
    for (std::size_t offset = 0; offset < sizeof(Set); offset += 64) __builtin_prefetch(bytes + offset);
  }

  // Makes the line the most recently used. An absent one takes the place of another, which `evicted` receives.
  L2Line& touch(int set_index, std::uint32_t tag, L2Line& evicted) {
    Set& set = sets_[set_index];
    int way = 0;  // counted from 1, in a form that vectorises
    for (int i = 0; i < kWays; ++i) way += set.tags[i] == tag ? i + 1 : 0;
    if (way-- == 0) {
      way = static_cast<int>(set.order >> 60);
      set.tags[way] = tag;
      evicted = set.lines[way];
      set.lines[way] = {};
    }
    set.order = to_front(set.order, way);
    return set.lines[way];
  }

  void clear() { sets_.assign(sets_.size(), {}); }
  void finish_fills() {
    for (Set& set : sets_) {
      for (L2Line& line : set.lines) line.filling = 0;
    }
  }

 private:
  struct Set {
    std::array<std::uint32_t, kWays> tags{};   // 0 where empty
    std::uint64_t order = 0xfedcba9876543210;  // a way in each nibble, the most recently used lowest
    std::array<L2Line, kWays> lines{};
  };

  static std::uint64_t to_front(std::uint64_t order, std::uint64_t way) {
    constexpr std::uint64_t kOnes = 0x1111111111111111;
    const std::uint64_t differs = order ^ (way * kOnes);
    const std::uint64_t top_bit = std::uint64_t{1} << std::countr_zero((differs - kOnes) & ~differs & (kOnes << 3));
    const std::uint64_t moved = (top_bit << 1) - 1;
    return (order & ~moved) | (order << 4 & moved) | way;
  }

  std::vector<Set> sets_;
};

}  // namespace smsim
