// What smsim says of itself. All of it comes from the commands' own declarations.
#pragma once

#include <string>

#include "sim/cli/commands.h"

namespace smsim {

std::string overview();
std::string help_of(const Command& command);
// smsim(1), in roff.
std::string manual_page();

}  // namespace smsim
