#pragma once

#include <cstdint>

namespace smsim {

// SM clocks since the kernel's start.
using Cycle = std::int64_t;

// Later than any event, with room to add latencies to it.
inline constexpr Cycle kNever = Cycle{1} << 60;

}  // namespace smsim
