// The flags that several commands share.
#pragma once

#include "sim/cli/command_line.h"
#include "sim/cli/output_checks.h"
#include "sim/cli/progress_bar.h"
#include "sim/simulate.h"
#include "traces/support/files.h"

namespace smsim {

namespace sass {
class Cubin;
}

inline constexpr int kMostHostThreads = 4096;

void declare_gpu(CommandLine& line);
void declare_cache_state(CommandLine& line);
void declare_threads(CommandLine& line);
void declare_execution(CommandLine& line);
void declare_launch_choice(CommandLine& line);
void declare_choice(CommandLine& line);
void declare_settings(CommandLine& line);
void declare_json(CommandLine& line);

capture::Choice choice_of(const CommandLine& line);
int threads_of(const CommandLine& line);
// The symbol that --kernel names, or the only kernel.
std::uint32_t choose_kernel(const CommandLine& line, const sass::Cubin& cubin);

// Returns `printed`, or throws it as a CheckFailed where a launch of a capture failed.
std::string unless_some_failed(const Results& results, std::string printed);

// Obeys --json, and returns what goes to stdout.
template <class Result>
std::string print_or_save(const CommandLine& line, const Result& result) {
  const auto name = line.value("json");
  if (name == "-") return json_report(result);
  if (name) write_file(*name, json_report(result));
  return text_report(result);
}

// Ctrl-C sets the flag from here on. A second one ends the program at once.
const std::atomic<bool>* catch_interrupt();

// Its progress shows on `bar`.
Job job_of(const CommandLine& line, ProgressBar& bar);

}  // namespace smsim
