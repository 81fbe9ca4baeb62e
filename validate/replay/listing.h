// Programs written out with their control bits, as the sequences of validate/microbench/sequences are.
#pragma once

#include <span>
#include <string>

#include "traces/sass/program.h"

namespace smsim {

// A line is "5Y w0 r1 b02: @!P0 BRA `-3`": the stall count and yield flag, the write and read counters, the counters
// waited for, and the instruction. A target in backquotes counts instructions from its own.
sass::Program parse_listing(std::span<const std::string> lines);

}  // namespace smsim
