#pragma once

#include <string_view>
#include <vector>

#include "traces/sass/instruction.h"

namespace smsim::sass {

// Decodes machine code for sm_`architecture` with NVIDIA's nvdisasm. That takes most of a second to start, so its
// answers are kept, by content, under the user's cache folder. Throws InputError.
std::vector<Instruction> disassemble(std::string_view code, int architecture);

}  // namespace smsim::sass
