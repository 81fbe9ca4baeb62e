#pragma once

#include <array>
#include <cstdint>

namespace smsim {

// What a resident warp does in a cycle. Each of its cycles has exactly one.
enum class Stall : std::uint8_t {
  kSelected,
  kNotSelected,
  kWait,
  kDispatch,
  kMathPipeThrottle,
  kMioThrottle,
  kLgThrottle,
  kTexThrottle,
  kShortScoreboard,
  kLongScoreboard,
  kBranchResolving,
  kNoInstruction,
  kImcMiss,
  kBarrier,
  kMembar,
  kSleeping,
  kGmma,
  kDrain,
  kMisc,
};

// Nsight Compute's names, in the same order.
inline constexpr std::array kStallNames{"selected",
                                        "not_selected",
                                        "wait",
                                        "dispatch_stall",
                                        "math_pipe_throttle",
                                        "mio_throttle",
                                        "lg_throttle",
                                        "tex_throttle",
                                        "short_scoreboard",
                                        "long_scoreboard",
                                        "branch_resolving",
                                        "no_instruction",
                                        "imc_miss",
                                        "barrier",
                                        "membar",
                                        "sleeping",
                                        "gmma",
                                        "drain",
                                        "misc"};

}  // namespace smsim
