// Finds the waits in a program: loops whose exit depends on a poll, and whose failed passes change nothing.
#pragma once

#include <array>
#include <span>

#include "traces/exec/decoder.h"
#include "traces/exec/op.h"

namespace smsim::exec {

// Sets Op::heads_wait, Op::in_wait and Op::polled. Returns the spaces that some wait polls.
std::array<bool, kSpaces> mark_waits(const sass::Program& program, std::span<const Facts> facts, std::span<Op> ops);

}  // namespace smsim::exec
