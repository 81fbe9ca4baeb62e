#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "sim/cli/command_line.h"

namespace smsim {

enum class ExitStatus : std::uint8_t { kFailed = 1, kBadInput = 2, kOwnFault = 3, kInterrupted = 130 };

// A command ends in failure, but has a report of what it did, which still goes to stdout.
struct CheckFailed : std::runtime_error {
  CheckFailed(const std::string& reason, std::string printed, ExitStatus exit_status = ExitStatus::kFailed)
      : runtime_error(reason), report(std::move(printed)), status(exit_status) {}

  std::string report;
  ExitStatus status;
};

struct Command {
  const char* name;
  const char* operands;
  const char* summary;
  const char* examples;
  void (*declare)(CommandLine&);
  std::string (*perform)(const CommandLine&);  // returns what goes to stdout
};

// Each has a file of its own.
extern const Command kRunCommand;
extern const Command kExplainCommand;
extern const Command kDiffCommand;
extern const Command kLoopCommand;
extern const Command kExecCommand;
extern const Command kCaptureCommand;
extern const Command kSweepCommand;
extern const Command kSensitivityCommand;
extern const Command kTraceCommand;
extern const Command kConvertCommand;
extern const Command kConfigCommand;
extern const Command kMeasureCommand;
extern const Command kCalibrateCommand;
extern const Command kValidateCommand;
extern const Command kPatchCommand;

inline constexpr std::array kCommands{&kRunCommand,       &kExplainCommand,  &kDiffCommand,   &kLoopCommand,
                                      &kExecCommand,      &kCaptureCommand,  &kSweepCommand,  &kSensitivityCommand,
                                      &kTraceCommand,     &kConvertCommand,  &kConfigCommand, &kMeasureCommand,
                                      &kCalibrateCommand, &kValidateCommand, &kPatchCommand};

}  // namespace smsim
