#pragma once

#include <cstdint>
#include <optional>

#include "traces/sass/program.h"
#include "traces/support/dim3.h"
#include "traces/support/lanes.h"

namespace smsim {

// CUDA's limits on a launch, whatever the GPU.
inline constexpr Dim3 kLargestGrid{0x7fffffff, 0xffff, 0xffff};
inline constexpr Dim3 kLargestBlock{1024, 1024, 64};
inline constexpr std::uint64_t kMostThreads = 1024;
inline constexpr std::uint32_t kMostClusterBlocks = 16;
inline constexpr std::uint32_t kMostSharedBytes = (1 << 24) - 1;  // what a shared address can reach
inline constexpr std::uint32_t kNoCarveOut = 101;                 // in a trace, in place of a percentage

// The static side of one launch: its code, its shape and what a block takes from an SM.
struct Kernel {
  sass::Program program;
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> cluster;
  bool cooperative = false;
  std::uint32_t registers = 0;       // of a thread
  std::uint32_t static_shared = 0;   // bytes that the code declares, without the driver's reserved part
  std::uint32_t dynamic_shared = 0;  // bytes
  std::uint32_t stack_bytes = 0;     // of a thread, as far as the cubin knows it
  std::uint32_t barriers = 0;        // named barriers of a block
  bool first_launch = false;         // of a program, so that the TLBs are empty
  std::optional<int> carve_out{};    // the percentage of the most shared memory that it prefers an SM to have

  int warps_per_block() const { return static_cast<int>((block.count() + kLanes - 1) / kLanes); }
};

}  // namespace smsim
