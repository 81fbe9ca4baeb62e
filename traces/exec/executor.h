#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "traces/format/clock_log.h"
#include "traces/format/trace.h"
#include "traces/launch/launch.h"
#include "traces/support/limits.h"

namespace smsim {

class DeviceHeap;

struct ExecutorOptions {
  int sm_count = 1;
  std::uint64_t resident_blocks = 1;  // over the whole GPU
  const ClockLog* clocks = nullptr;   // without it, a warp's clock is the sum of its stall counts
  // Warp instructions after which a kernel counts as endless.
  std::uint64_t instruction_limit = limit(Limit::kInstructions);
  std::FILE* printed = stderr;  // where the kernel's printf goes; null for nowhere
  DeviceHeap* heap = nullptr;   // for its malloc, within a mapping; without it, the launch has a heap of its own
};

// Runs a launch's SASS on the CPU, changing the launch's memory as a GPU would.
class Executor {
 public:
  // Throws InputError, naming every instruction that it cannot execute.
  Executor(Launch& launch, const ExecutorOptions& options);
  ~Executor();

  // Runs until some block has a frame to give; nothing once every block has ended. Throws KernelFault.
  std::optional<Frame> next_frame();
  // With `clocks`: where a warp first left the path on which they were logged.
  std::optional<std::string> departure() const;

 private:
  class Grid;
  std::unique_ptr<Grid> grid_;
};

}  // namespace smsim
