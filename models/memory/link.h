// Time and bandwidth beyond the L1, where units have clocks of their own.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "models/support/cycle.h"

namespace smsim {

// A fraction of an SM cycle, fine enough to hold another clock's period.
using Tick = std::int64_t;
inline constexpr int kTickBits = 12;

constexpr Tick to_ticks(Cycle cycles) { return cycles << kTickBits; }
constexpr Cycle to_cycle(Tick ticks) { return ticks >> kTickBits; }

// Converts the durations of one clock domain.
class Clock {
 public:
  Clock(double mhz, double sm_mhz) : period_(static_cast<double>(to_ticks(1)) * sm_mhz / mhz) {}
  static Clock of_sm() { return {1, 1}; }
  static Clock of_nanoseconds(double sm_mhz) { return {1000, sm_mhz}; }

  Tick ticks(double cycles) const { return std::llround(cycles * period_); }

 private:
  double period_;
};

// Anything that serves one thing at a time, first come, first served.
class Link {
 public:
  Tick free_at() const { return free_at_; }
  Tick busy() const { return busy_; }

  // Returns when the service starts.
  Tick reserve(Tick now, Tick duration) {
    const Tick start = std::max(now, free_at_);
    free_at_ = start + duration;
    busy_ += duration;
    return start;
  }

 private:
  Tick free_at_ = 0;
  Tick busy_ = 0;
};

// The share of `elapsed` for which `units` were busy, from 0 to 1.
inline double utilisation(Tick busy, std::size_t units, Cycle elapsed) {
  const double capacity = static_cast<double>(units) * static_cast<double>(to_ticks(std::max<Cycle>(elapsed, 1)));
  return std::min(1.0, static_cast<double>(busy) / capacity);
}

}  // namespace smsim
