// What the fuzzer runs (docs/building.md). An input's first line names a reader, and the rest is its file.
#pragma once

#include <string>
#include <string_view>

#include "sim/gpu.h"
#include "traces/launch/launch.h"

namespace smsim::fuzz {

// Returns the refusal or the fault, if there was one. Any other exception is a finding.
std::string try_input(std::string_view input);

// Lines of SASS after one with the architecture. Those that the executor refuses are left out.
void execute_listing(const std::string& text);
// A line with a launch file of the project, then edits to its operands, parameters and memory.
void execute_edited(const std::string& text);

// These end a long run early, as a fault.
void execute_and_time(Launch& launch, std::uint64_t instructions = 10'000);
void time_trace(Trace& trace, bool explained);
GpuConfig small_gpu(int architecture);

}  // namespace smsim::fuzz
