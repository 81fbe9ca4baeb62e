#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "models/core/warp_scheduler.h"
#include "models/support/cycle.h"

namespace smsim {

// The warps that a sub-core should look at again in each of the next cycles. A warp may be listed too early or more
// than once, so the sub-core checks each one that it is given.
class WakeWheel {
 public:
  // `time` is not before `now`, and every cycle before `now` has been taken. Returns the cycle that lists the warp.
  Cycle add(int warp, Cycle time, Cycle now) {
    time = std::min(time, now + kSlots - 1);
    const auto slot = static_cast<unsigned>(time) % kSlots;
    warps_[slot] |= WarpMask{1} << warp;
    occupied_ |= std::uint64_t{1} << slot;
    return time;
  }

  WarpMask take(Cycle now) {
    const auto slot = static_cast<unsigned>(now) % kSlots;
    occupied_ &= ~(std::uint64_t{1} << slot);
    return std::exchange(warps_[slot], 0);
  }

  // The first cycle from `now` on that has a warp.
  Cycle next(Cycle now) const {
    if (occupied_ == 0) return kNever;
    return now + std::countr_zero(std::rotr(occupied_, static_cast<int>(now & (kSlots - 1))));
  }

 private:
  static constexpr int kSlots = 64;

  std::uint64_t occupied_ = 0;
  std::array<WarpMask, kSlots> warps_{};
};

}  // namespace smsim
