// Which eligible warp issues: the last one if it can, else the one that has gone longest without yielding. A warp
// that does not yield thus keeps its rank through short stalls (the order/* sequences).
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "models/support/cycle.h"
#include "traces/support/lanes.h"

namespace smsim {

using WarpMask = std::uint32_t;
inline constexpr int kMostWarpsPerSubCore = 32;

class WarpScheduler {
 public:
  void admit(int warp) { rank_[warp] = ++last_rank_; }

  // `eligible` is never empty.
  int pick(WarpMask eligible) const {
    if ((eligible & favoured_) != 0) return std::countr_zero(favoured_);
    int best = std::countr_zero(eligible);
    for_each_bit(eligible & (eligible - 1), [&](int warp) { best = rank_[warp] < rank_[best] ? warp : best; });
    return best;
  }

  void issued(int warp, bool yields) {
    favoured_ = yields ? 0 : WarpMask{1} << warp;
    if (yields) admit(warp);
  }

 private:
  WarpMask favoured_ = 0;
  std::uint64_t last_rank_ = 0;
  std::array<std::uint64_t, kMostWarpsPerSubCore> rank_{};
};

}  // namespace smsim
