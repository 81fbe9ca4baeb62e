// The warps that wait only for their stall counts. Those stop when the sub-core freezes, so times here leave out its
// frozen cycles. They are then exact, and a whole cycle's warps wake without a look at any of them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "models/core/warp_policy.h"
#include "models/support/cycle.h"

namespace smsim {

// Some warps, and the ports that their next instructions need.
struct WarpSet {
  WarpMask warps = 0;
  unsigned ports = 0;

  void add(WarpSet other) {
    warps |= other.warps;
    ports |= other.ports;
  }
};

class StallWheel {
 public:
  static constexpr int kLongest = 31;  // stall

  WarpMask warps() const { return warps_; }

  void add(WarpSet set, Cycle time) {
    sets_[slot_of(time)].add(set);
    warps_ |= set.warps;
    occupied_ |= 1U << slot_of(time);
  }

  WarpSet take(Cycle now) {
    const WarpSet set = std::exchange(sets_[slot_of(now)], {});
    warps_ &= ~set.warps;
    occupied_ &= ~(1U << slot_of(now));
    return set;
  }

  // From `now` to the first cycle that has a warp. It is not empty.
  int wait(Cycle now) const { return std::countr_zero(std::rotr(occupied_, static_cast<int>(slot_of(now)))); }
  bool empty() const { return occupied_ == 0; }

 private:
  static unsigned slot_of(Cycle time) { return static_cast<unsigned>(time) % (kLongest + 1); }

  WarpMask warps_ = 0;
  std::uint32_t occupied_ = 0;
  std::array<WarpSet, kLongest + 1> sets_{};
};

}  // namespace smsim
