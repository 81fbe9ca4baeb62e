#pragma once

#include <cstdint>
#include <vector>

#include "traces/sass/cubin.h"

namespace smsim::sass {

// The calls through pointers of one prototype. Both lists are of symbols.
struct IndirectCalls {
  std::vector<std::uint32_t> callers;
  std::vector<std::uint32_t> targets;  // every function of that prototype whose address the module takes
};

std::vector<IndirectCalls> read_indirect_calls(const Cubin& cubin);

}  // namespace smsim::sass
