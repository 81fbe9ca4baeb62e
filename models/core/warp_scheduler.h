// Which eligible warp issues (the issue/*, order/* and age/* sequences). The last one goes on if it can. Otherwise the
// oldest block wins, and within it the warp that has gone longest without yielding.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "traces/support/lanes.h"

namespace smsim {

using WarpMask = std::uint32_t;
inline constexpr int kMostWarpsPerSubCore = 32;

class WarpScheduler {
 public:
  // `block` counts the blocks that came to this SM before.
  void admit(int warp, std::uint64_t block) { rank_[warp] = block << kTurnBits | ++turns_; }

  // `eligible` is never empty.
  int pick(WarpMask eligible) const {
    if ((eligible & favoured_) != 0) return std::countr_zero(favoured_);
    int best = std::countr_zero(eligible);
    for_each_bit(eligible & (eligible - 1), [&](int warp) { best = rank_[warp] < rank_[best] ? warp : best; });
    return best;
  }

  void issued(int warp, bool yields) {
    favoured_ = yields ? 0 : WarpMask{1} << warp;
    if (yields) admit(warp, rank_[warp] >> kTurnBits);
  }

 private:
  static constexpr int kTurnBits = 38;

  WarpMask favoured_ = 0;
  std::uint64_t turns_ = 0;
  std::array<std::uint64_t, kMostWarpsPerSubCore> rank_{};
};

}  // namespace smsim
