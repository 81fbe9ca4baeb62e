// A warp's six dependence counters. They are kept as the times at which they reach zero, so a release costs no event.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "models/support/cycle.h"
#include "traces/sass/instruction.h"
#include "traces/support/lanes.h"

namespace smsim {

class DependenceCounters {
 public:
  // `watched` are the counters that some instruction waits on for a value other than zero.
  void reset(std::uint8_t watched) {
    unresolved_ = {};
    zero_at_ = {};
    open_ = 0;
    long_latency_ = 0;
    watched_ = watched;
    releases_.clear();
  }

  void hold(std::uint8_t counter, bool long_latency, Cycle now) {
    if (counter >= sass::kDependenceCounters) return;
    if (unresolved_[counter]++ == 0 && zero_at_[counter] <= now) long_latency_ &= ~(1U << counter);
    open_ |= 1U << counter;
    long_latency_ |= static_cast<unsigned>(long_latency) << counter;
  }

  void release(std::uint8_t counter, Cycle time, Cycle now) {
    if (counter >= sass::kDependenceCounters) return;
    open_ &= ~(unsigned{--unresolved_[counter] == 0} << counter);
    zero_at_[counter] = std::max(zero_at_[counter], time);
    if ((watched_ >> counter & 1) != 0) remember({time, counter}, now);
  }

  // kNever while a holder's end is unknown.
  Cycle zero_at(unsigned mask) const {
    // Most masks have one counter or none, and the host cannot predict which.
    Cycle time = zero_at_[std::countr_zero(mask | 1U << (sass::kDependenceCounters - 1))] & -Cycle{mask != 0};
    for_each_bit(mask & (mask - 1), [&](int counter) { time = std::max(time, Cycle{zero_at_[counter]}); });
    return (mask & open_) != 0 ? kNever : time;
  }

  Cycle at_most_at(std::uint8_t counter, int limit) const {
    if (limit == 0) return zero_at(1U << counter);
    int holders = unresolved_[counter];
    if (holders > limit) return kNever;
    for (const Release& release : releases_) {
      if (release.counter == counter && ++holders > limit) return release.time;
    }
    return 0;
  }

  // The counters that a global or local access has held since they were last zero.
  unsigned long_latency() const { return long_latency_; }

 private:
  struct Release {
    Cycle time;
    std::uint8_t counter;
  };

  [[gnu::noinline]] void remember(Release fresh, Cycle now) {
    std::erase_if(releases_, [now](const Release& release) { return release.time <= now; });
    releases_.insert(std::ranges::upper_bound(releases_, fresh.time, std::greater{}, &Release::time), fresh);
  }

  std::array<Cycle, sass::kDependenceCounters> zero_at_{};
  std::array<std::uint16_t, sass::kDependenceCounters> unresolved_{};
  std::uint8_t open_ = 0;  // the counters with an unresolved holder
  std::uint8_t long_latency_ = 0;
  std::uint8_t watched_ = 0;
  std::vector<Release> releases_;  // latest first
};

}  // namespace smsim
