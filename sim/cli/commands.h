#pragma once

#include <span>
#include <string>

#include "sim/cli/command_line.h"

namespace smsim {

struct Command {
  const char* name;
  const char* operands;
  const char* summary;
  const char* examples;
  void (*declare)(CommandLine&);
  std::string (*perform)(const CommandLine&);  // returns what goes to stdout
};

std::span<const Command> commands();

}  // namespace smsim
