// Which eligible warp issues (the turn/*, issue/* and age/* sequences). The last one goes on, unless it yields or has
// to wait. Otherwise the oldest block wins. Within it a warp that has not yielded does, then the one that has issued
// least of late, and then the youngest.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "models/core/warp_policy.h"
#include "models/support/cycle.h"
#include "traces/support/lanes.h"

namespace smsim {

// Its cycles leave out those in which the sub-core is frozen.
class WarpScheduler {
 public:
  // `block` counts the blocks that came to this SM before, and `index` is the warp's within it.
  void admit(int warp, std::uint64_t block, int index) {
    seniority_[warp] = block << kBlockShift | (kMostWarps - index);
    yielded_ &= ~(WarpMask{1} << warp);
    history_[issues_ % kHistory] &= ~(Counts{kFull} << kCountBits * warp);
  }

  // `eligible` is never empty. Of those, `matrix` are at a matrix instruction.
  int pick(WarpMask eligible, WarpMask matrix, Cycle now) const {
    // A warp keeps its turn over the idle cycle of a half-rate pipe.
    const Cycle since = now - issued_at_;
    if ((eligible & last_) != 0 && since <= ((last_ & matrix) != 0 ? 1 : 2)) return std::countr_zero(last_);
    int best = std::countr_zero(eligible);
    if ((eligible & (eligible - 1)) == 0) return best;
    const int unseen = std::popcount(recent_ << std::min<Cycle>(since, kHistory) & ((2U << kLag) - 1));
    const Counts counts = history_[(issues_ - unseen) % kHistory];
    const auto rank = [&](int warp) {
      return seniority_[warp] | ((yielded_ >> warp & 1) << kCountBits | count_of(counts, warp)) << kCountShift;
    };
    std::uint64_t least = rank(best);
    for_each_bit(eligible & (eligible - 1), [&](int warp) {
      const std::uint64_t its = rank(warp);
      best = its < least ? warp : best;
      least = its < least ? its : least;
    });
    return best;
  }

  // Each warp counts its issues in four bits. Where one count would overflow, all are halved.
  void issued(int warp, bool yields, Cycle now) {
    last_ = WarpMask{!yields} << warp;
    yielded_ = (yielded_ | WarpMask{1} << warp) ^ last_;
    recent_ = recent_ << std::clamp<Cycle>(now - issued_at_, 1, kHistory) | 1;
    issued_at_ = now;
    const Counts counts = history_[issues_ % kHistory];
    const Counts raised = counts + (Counts{1} << kCountBits * warp);
    history_[++issues_ % kHistory] = count_of(counts, warp) == kFull ? counts >> 1 & kHalves : raised;
  }

  // A warp that has waited at a barrier ranks as one that has yielded.
  void passed_barrier(int warp) { yielded_ |= WarpMask{1} << warp; }

 private:
  __extension__ using Counts = unsigned __int128;
  static constexpr int kCountBits = 4;
  static constexpr unsigned kFull = (1U << kCountBits) - 1;
  static constexpr Counts kHalves = ~Counts{0} / kFull * (kFull >> 1);
  static constexpr int kLag = 4;  // the cycles whose issues the choice does not yet see
  static constexpr unsigned kHistory = 8;
  static constexpr int kCountShift = 8;
  static constexpr int kMostWarps = (1 << kCountShift) - 1;
  static constexpr int kBlockShift = 16;

  static unsigned count_of(Counts counts, int warp) {
    return static_cast<unsigned>(counts >> kCountBits * warp) & kFull;
  }

  WarpMask last_ = 0;  // unless it yielded
  WarpMask yielded_ = 0;
  unsigned recent_ = 0;  // a bit for each cycle with an issue, back from the last
  unsigned issues_ = 0;
  Cycle issued_at_ = 0;
  std::array<Counts, kHistory> history_{};  // after each of the last issues
  std::array<std::uint64_t, kMostWarpsPerSubCore> seniority_{};
};

}  // namespace smsim
