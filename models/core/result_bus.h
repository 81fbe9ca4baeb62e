// The path by which a sub-core's pipes write their results. A long pipe books its turn when it starts, and a short
// instruction that would finish in that turn freezes the pipeline until it has passed (the collide/* sequences).
#pragma once

#include <bit>
#include <cstdint>

#include "models/support/cycle.h"

namespace smsim {

class ResultBus {
 public:
  static constexpr int kFarthest = 48;

  // Short instructions cannot start in the `cycles` cycles from `now + distance`.
  void book(int distance, int cycles, Cycle now) {
    booked_ = booked_from(now) | ((std::uint64_t{1} << cycles) - 1) << distance;
    from_ = now;
  }

  int wait(Cycle now) const { return std::countr_one(booked_from(now)); }

 private:
  std::uint64_t booked_from(Cycle now) const { return now - from_ < 64 ? booked_ >> (now - from_) : 0; }

  Cycle from_ = 0;
  std::uint64_t booked_ = 0;
};

}  // namespace smsim
