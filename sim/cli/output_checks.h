#pragma once

#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <vector>

#include "sim/cli/command_line.h"

namespace smsim {

// Before a long run, not after it: that there is an input, and that each output can be written and replaces no input.
void check_files(const CommandLine& line, std::initializer_list<const char*> output_flags);
void check_outputs(const CommandLine& line, std::initializer_list<const char*> output_flags,
                   const std::vector<std::filesystem::path>& other_inputs = {});
// The same, but only against the inputs that the command line names.
void check_names_of_outputs(const CommandLine& line, std::initializer_list<const char*> output_flags,
                            const std::vector<std::filesystem::path>& other_inputs = {});

// Where the command's text goes: stderr if an output is /dev/stdout.
std::FILE* stream_for_text(const CommandLine& line);

}  // namespace smsim
