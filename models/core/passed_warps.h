// The cycles of the ready warps that the scheduler passes over, by reason. They are counted in every step, so all the
// reasons share a word, and are added at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "models/core/stall.h"
#include "models/core/warp_policy.h"
#include "models/support/cycle.h"

namespace smsim {

class PassedWarps {
 public:
  static constexpr std::array kReasons{Stall::kNotSelected,     Stall::kDispatch,    Stall::kMathPipeThrottle,
                                       Stall::kBranchResolving, Stall::kMioThrottle, Stall::kLgThrottle,
                                       Stall::kTexThrottle};
  // A byte for each reason.
  using Counts = std::uint64_t;

  static constexpr int shift_of(Stall reason) {
    return 8 * static_cast<int>(std::ranges::find(kReasons, reason) - kReasons.begin());
  }
  template <Stall kReason>
  static constexpr Counts counts(int warps) {
    constexpr int kShift = shift_of(kReason);
    return static_cast<Counts>(warps) << kShift;
  }

  // These wait from the last step to the next.
  void add(Counts counts) { waiting_ += counts; }

  void step(Cycle now) {
    if (now >= full_at_) [[unlikely]]
      return empty_sums(now);
    const auto span = static_cast<std::uint64_t>(now - std::exchange(last_step_, now));
    const Counts counts = std::exchange(waiting_, 0);
    sums_[0] += span * (counts & kEvenBytes);
    sums_[1] += span * (counts >> 8 & kEvenBytes);
  }

  // Up to the last step.
  Cycle cycles(std::size_t reason) const {
    return totals_[reason] + static_cast<std::uint16_t>(sums_[reason % 2] >> reason / 2 * 16);
  }

 private:
  static constexpr Counts kEvenBytes = 0x00ff00ff00ff00ff;

  [[gnu::noinline]] void empty_sums(Cycle now) {
    for (std::size_t reason = 0; reason < kReasons.size(); ++reason)
      totals_[reason] = cycles(reason) + (now - last_step_) * static_cast<std::uint8_t>(waiting_ >> 8 * reason);
    sums_ = {};
    waiting_ = 0;
    last_step_ = now;
    full_at_ = now + UINT16_MAX / kMostWarpsPerSubCore;
  }

  Cycle last_step_ = 0;
  Counts waiting_ = 0;
  Cycle full_at_ = 0;
  std::array<std::uint64_t, 2> sums_{};  // 16 bits for each even reason, and for each odd one
  std::array<Cycle, kReasons.size()> totals_{};
};

}  // namespace smsim
