// Runs one warp for a turn.
#pragma once

#include <cstdint>
#include <string>

#include "traces/exec/opcodes.h"
#include "traces/exec/warp.h"

namespace smsim::exec {

// Runs at most `quantum` instructions, and fewer if the warp exits, must wait or gives way. Returns how many it ran.
// Throws KernelFault.
std::int64_t run_warp(Warp& warp, const Code& code, std::int64_t quantum);

// "block (1, 0, 0), warp 3 at 0x01a0 `...`"
std::string describe_warp(const Warp& warp, std::uint32_t index);

}  // namespace smsim::exec
