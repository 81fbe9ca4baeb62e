#pragma once

#include <string>

#include "traces/sass/program.h"

namespace smsim::sass {

// Fills in `program`'s files and lines from the DWARF line tables of a cubin, whose addresses have been relocated to
// count from the program's start. Tables that cannot be read leave it without lines.
void read_source_lines(std::string image, Program& program);

}  // namespace smsim::sass
