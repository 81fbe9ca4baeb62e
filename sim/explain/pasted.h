// SASS as people paste it: from cuobjdump, nvdisasm, Nsight Compute or `smsim patch`, or bare.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "traces/sass/program.h"

namespace smsim::explain {

// Instructions keep their addresses where they can, and NOPs fill the code before the first. The architecture is 0
// where the text names none. `kernel` chooses among several functions. Throws InputError, starting with `name`.
sass::Program parse_pasted(std::string_view text, const std::string& name, const std::optional<std::string>& kernel);

}  // namespace smsim::explain
