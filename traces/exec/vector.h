// Handlers are plain loops over lanes. Each is compiled twice, and the host's vector width picks one at run time.
#pragma once

#include <cstdint>

#include "traces/exec/op.h"

namespace smsim::exec {

#if defined(__x86_64__)
template <auto kFunction, class Result, class... Arguments>
[[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]] Result with_avx2(Arguments... arguments) {
  return kFunction(arguments...);
}

template <auto kFunction, class Result, class... Arguments>
auto widest(Result (*portable)(Arguments...)) {
  const bool wide = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  return wide ? with_avx2<kFunction, Result, Arguments...> : portable;
}

// `kFunction`, with all that it calls inline, for the widest vectors that this host has.
template <auto kFunction>
auto vectorized() {
  return widest<kFunction>(kFunction);
}
#else
template <auto kFunction>
auto vectorized() {
  return kFunction;
}
#endif

inline bool has_lane(LaneMask lanes, int lane) { return (lanes & kLaneBits[lane]) != 0; }

template <class Function>
auto per_lane(Function function) {
  PerLane<decltype(function(0))> values;
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = function(lane);
  return values;
}

template <class Function>
LaneMask lanes_where(Function holds) {
  LaneMask lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes |= kLaneBits[lane] & -static_cast<Word>(holds(lane));
  return lanes;
}

constexpr Word low_word(std::uint64_t value) { return static_cast<Word>(value); }
constexpr Word high_word(std::uint64_t value) { return static_cast<Word>(value >> 32); }
constexpr std::uint64_t join(Word low, Word high) { return std::uint64_t{high} << 32 | low; }

}  // namespace smsim::exec
