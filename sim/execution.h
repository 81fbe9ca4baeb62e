// A launch on its way through the executor. Throws InputError and KernelFault.
#pragma once

#include "sim/gpu.h"
#include "sim/simulate.h"
#include "traces/exec/executor.h"
#include "traces/format/trace_file.h"

namespace smsim {

// What the executor is told of the GPU. --set has no say, so that a what-if replays the same trace, unless the kernel
// can run only with it.
ExecutorOptions executor_options(const Job& job, const Kernel& kernel);
RunOptions run_options(const Job& job, const Kernel& kernel, const GpuConfig& gpu);

KernelResult execute_and_time(Launch& launch, const ExecutorOptions& options, Gpu& gpu, const RunOptions& run);
// For the values alone. Warns where the clock's values in `options` led the kernel another way.
void execute_to_end(Launch& launch, const ExecutorOptions& options);
bool reads_clock(const sass::Program& program);
void execute_into(TraceWriter& writer, const Job& job, Launch& launch, std::span<const HostCopy> copies_before = {});

// Before the launch runs: makes the folder, and refuses to replace a file that a buffer was filled from.
void prepare_dump(const Launch& launch, const std::filesystem::path& folder);
void dump_buffers(const Launch& launch, const std::filesystem::path& folder);

}  // namespace smsim
