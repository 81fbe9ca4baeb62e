#include "sim/cli/help.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

namespace smsim {
namespace {

constexpr const char* kManualHead = R"(.TH SMSIM 1 "" "smsim )" SMSIM_VERSION R"(" "User Commands"
.SH NAME
smsim \- simulate CUDA kernels on an NVIDIA GPU, cycle by cycle, with no GPU
.SH SYNOPSIS
.B smsim
.IR COMMAND " [" FLAGS ]
.SH DESCRIPTION
.B smsim
executes a kernel's machine code on the CPU, and times it on a model of the GPU.
Results go to standard output; warnings and progress go to standard error.
.SH COMMANDS
)";

constexpr const char* kManualFoot = R"(.SH EXIT STATUS
0 when done; 1 for a kernel that faults or deadlocks, or a check that fails; 2 for bad input or usage; 3 for a bug in
smsim; 130 after Ctrl\-C.
.BR exec " and " capture
give the program's own.
.SH ENVIRONMENT
.TP
.BR SMSIM_NVDISASM ", " SMSIM_NVCC ", " SMSIM_PTXAS ", " SMSIM_NCU
The program to run, in place of the first on the path.
.TP
.B SMSIM_LIMITS
As \-\-limit, with commas between. The limits are instructions, memory_mib, local_mib, file_mib, text_mib, code, extends
and points.
.TP
.B SMSIM_CUPTI
The CUPTI library for a capture.
.TP
.BR XDG_CACHE_HOME ", " TMPDIR
Where disassembly is cached, and where temporary traces go.
.SH SEE ALSO
The full manual starts at README.md, in share/doc/smsim.
)";

std::string flags_of(const Command& command) {
  CommandLine line(command.name);
  command.declare(line);
  return line.describe_flags();
}

// So that roff prints it as it is, and it can be pasted into a shell.
std::string for_roff(std::string text) {
  for (const auto& [plain, escaped] :
       {std::pair("\\", "\\e"), {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n.", "\n\\&."}})
    boost::replace_all(text, plain, escaped);
  return text;
}

}  // namespace

std::string overview() {
  std::string text =
      "smsim simulates a CUDA kernel on an NVIDIA GPU, cycle by cycle, with no GPU.\n\nUsage: smsim COMMAND "
      "[FLAGS]\n\n";
  for (const Command* command : kCommands) {
    text += fmt::format("  {:27}{}\n", fmt::format("{} {}", command->name, command->operands), command->summary);
  }
  return text + R"(  --version
  --manual                   Print the manual page, for `man -l -`

Examples:
  smsim run saxpy.toml
  smsim run saxpy.toml --gpu h200 --set sm_count=66 --json -

`smsim COMMAND --help` lists a command's flags. The exit status is 1 for a kernel that faults or
deadlocks, and 2 for bad input or usage.
)";
}

std::string help_of(const Command& command) {
  // What follows -- is the program's.
  std::string usage = fmt::format("{} {} ", command.name, command.operands);
  const std::size_t program = usage.find("-- ");
  usage = program == std::string::npos ? usage + "[FLAGS]" : usage.insert(program, "[FLAGS] ") + "[ARGUMENT...]";
  return fmt::format("{}.\n\nUsage: smsim {}\n\n{}\nExamples:\n{}", command.summary, usage, flags_of(command),
                     command.examples);
}

std::string manual_page() {
  std::string text = kManualHead;
  for (const Command* command : kCommands) {
    text += fmt::format(".SS smsim {} {}\n{}.\n.PP\n.EX\n{}.EE\n", command->name, for_roff(command->operands),
                        for_roff(command->summary),
                        for_roff(fmt::format("{}\nExamples:\n{}", flags_of(*command), command->examples)));
  }
  return text + kManualFoot;
}

}  // namespace smsim
