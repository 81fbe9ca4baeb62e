#include "sim/execution.h"

#include <fmt/core.h>

#include "sim/config/load.h"
#include "sim/target.h"
#include "traces/format/live_trace.h"
#include "traces/format/read_ahead.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/inputs.h"
#include "traces/support/text.h"

namespace smsim {

ExecutorOptions executor_options(const Job& job, const Kernel& kernel) {
  const auto options_for = [&](const GpuConfig& gpu) {
    check_units(kernel, gpu);
    ExecutorOptions options;
    options.sm_count = gpu.sm_count;
    options.resident_blocks = resident_blocks(gpu, kernel);
    if (kernel.cooperative && kernel.grid.count() > options.resident_blocks) {
      throw InputError(
          fmt::format("a cooperative launch must be resident all at once, but it has {} blocks and {} holds {}",
                      kernel.grid.count(), gpu.name, options.resident_blocks));
    }
    return options;
  };
  const std::string name = gpu_for(job, kernel.program.architecture);
  const ExecutorOptions as_set = options_for(load_gpu(name, job.settings));
  try {
    return job.settings.empty() ? as_set : options_for(load_gpu(name));
  } catch (const InputError&) {
    return as_set;
  }
}

RunOptions run_options(const Job& job, const Kernel& kernel, const GpuConfig& gpu) {
  RunOptions options;
  options.derive_stalls = (job.gpu || !job.settings.empty()) && needs_new_stalls(kernel, gpu);
  options.cold = job.cold;
  options.sample = job.sample;
  options.threads = job.threads;
  options.projection = job.projection;
  options.interrupted = job.interrupted;
  options.inspector = job.inspector;
  options.energy_interval = job.energy_interval;
  options.tick_every_cycle = job.tick_every_cycle;
  if (job.progress) options.progress = [&](double done) { job.progress(kernel.program.name, done); };
  return options;
}

KernelResult execute_and_time(Launch& launch, const ExecutorOptions& options, Gpu& gpu, const RunOptions& run) {
  Executor executor(launch, options);
  FrameSource source = [&] { return executor.next_frame(); };
  std::optional<ReadAhead> ahead;
  if (run.threads > 1) {
    ahead.emplace(source);
    source = [&] { return ahead->next_frame(); };
  }
  LiveTrace trace(launch.kernel, options.resident_blocks, source);
  KernelResult result = gpu.run(trace, run);
  while (!result.cut_short() && source()) {
  }
  return result;
}

void execute_to_end(Launch& launch, const ExecutorOptions& options) {
  Executor executor(launch, options);
  while (executor.next_frame()) {
  }
  if (const auto departure = executor.departure())
    warn("the kernel's path depends on the clock, so its cycles and its values come from different paths: " +
         *departure);
}

bool reads_clock(const sass::Program& program) {
  const auto is_clock = [](const sass::Operand& operand) {
    return operand.name.starts_with("SR_CLOCK") || operand.name.starts_with("SR_GLOBALTIMER");
  };
  return std::ranges::any_of(
      program.code, [&](const sass::Instruction& each) { return std::ranges::any_of(each.operands, is_clock); });
}

void execute_into(TraceWriter& writer, const Job& job, Launch& launch, std::span<const HostCopy> copies_before) {
  const ExecutorOptions options = executor_options(job, launch.kernel);
  Executor executor(launch, options);
  double ended = 0;
  while (const std::optional<Frame> frame = executor.next_frame()) {
    writer.add(*frame);
    if (frame->last && job.progress)
      job.progress(launch.kernel.program.name, ++ended / static_cast<double>(launch.kernel.grid.count()));
  }
  writer.end_kernel(launch.kernel, options.resident_blocks, copies_before);
}

void prepare_dump(const Launch& launch, const std::filesystem::path& folder) {
  make_folder(folder);
  for (const Allocation& allocation : launch.allocations) {
    if (allocation.dumped) claim_output(folder / (allocation.name + ".bin"));
  }
}

void dump_buffers(const Launch& launch, const std::filesystem::path& folder) {
  for (const Allocation& allocation : launch.allocations) {
    if (allocation.dumped) write_file(folder / (allocation.name + ".bin"), bytes_of(allocation.bytes));
  }
}

}  // namespace smsim
