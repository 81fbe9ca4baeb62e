#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace smsim {

inline constexpr int kLanes = 32;

using LaneMask = std::uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

template <class T>
using PerLane = std::array<T, kLanes>;

// A table, since a shift by the lane number keeps a loop from being vectorised.
inline constexpr PerLane<LaneMask> kLaneBits = [] {
  PerLane<LaneMask> bits{};
  for (int lane = 0; lane < kLanes; ++lane) bits[lane] = LaneMask{1} << lane;
  return bits;
}();

// Calls `visit` with the position of each set bit, lowest first.
template <class Mask, class Visit>
void for_each_bit(Mask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

}  // namespace smsim
