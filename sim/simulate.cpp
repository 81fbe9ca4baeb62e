#include "sim/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "sim/capture_run.h"
#include "sim/config/load.h"
#include "sim/execution.h"
#include "sim/launch_sampler.h"
#include "sim/recording.h"
#include "sim/target.h"
#include "traces/launch/compiler.h"
#include "traces/launch/launch_file.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

Launch launch_for(const Job& job) {
  if (job.cubin) throw InputError("--cubin is for Accel-Sim's traces; a launch file names its own code");
  if (!job.gpu) return load_launch(job.input);
  return load_launch(job.input, std::max(load_gpu(*job.gpu).architecture, kOldestArchitecture));
}

// For the run whose only use is what it leaves in L2.
RunOptions warming(const Job& job, const Kernel& kernel, const GpuConfig& config) {
  const RunOptions timed = run_options(job, kernel, config);
  return {.progress = timed.progress,
          .derive_stalls = timed.derive_stalls,
          .threads = timed.threads,
          .sample = timed.sample};
}

KernelResult time_alone(const Job& job, Launch& launch, const ExecutorOptions& options, const GpuConfig& config,
                        ClockLog* clocks) {
  Gpu gpu(config);
  if (job.warm) {
    Launch first = launch_for(job);
    ExecutorOptions silent = options;
    silent.printed = nullptr;
    execute_and_time(first, silent, gpu, warming(job, first.kernel, config));
  }
  RunOptions run = run_options(job, launch.kernel, config);
  run.clocks = clocks;
  return execute_and_time(launch, options, gpu, run);
}

// Whether the user sees values that may depend on the clock.
bool shows_clock(const Job& job, const Launch& launch) {
  const auto is_printf = [](const auto& call) { return call.second == "vprintf"; };
  return !job.sample && (job.dump_buffers || std::ranges::any_of(launch.external_calls, is_printf)) &&
         reads_clock(launch.kernel.program);
}

void execute_again(const Job& job, Launch& launch, const ExecutorOptions& options) {
  launch = {};  // so that two copies of its memory never exist
  launch = launch_for(job);
  execute_to_end(launch, options);
}

// The first execution cannot know what the clock will read, so it stays silent and a second one makes the values.
KernelResult time_then_execute(const Job& job, Launch& launch, ExecutorOptions options, const GpuConfig& gpu) {
  ExecutorOptions silent = options;
  silent.printed = nullptr;
  ClockLog clocks;
  KernelResult result;
  try {
    result = time_alone(job, launch, silent, gpu, &clocks);
  } catch (const KernelFault&) {
    execute_again(job, launch, options);  // for what it printed on the way
    throw;
  }
  if (result.partial) return result;
  options.clocks = &clocks;
  execute_again(job, launch, options);
  return result;
}

void run_launch(const Job& job, Results& results) {
  Launch launch = launch_for(job);
  choose_kernels(job, {launch.kernel.program.name});
  results.gpu = load_gpu(gpu_for(job, launch.kernel.program.architecture), job.settings);
  const ExecutorOptions options = executor_options(job, launch.kernel);
  note_generation(launch.kernel, results.gpu);
  if (job.dump_buffers) prepare_dump(launch, *job.dump_buffers);
  results.kernels.push_back({0, shows_clock(job, launch) ? time_then_execute(job, launch, options, results.gpu)
                                                         : time_alone(job, launch, options, results.gpu, nullptr)});
  if (job.dump_buffers && !results.partial()) dump_buffers(launch, *job.dump_buffers);
}

// Before any cycle, so that a long run does not fail at its last kernel.
void check_kernels(const Recording& recording, const GpuConfig& gpu) {
  check_opcodes(recording.forms(), gpu);
  if (recording.incomplete()) throw InputError(*recording.incomplete() + ", so the trace cannot be simulated");
  if (!recording.forms().empty() || recording.kernels().size() == 1) return;
  std::vector<accel_sim::Imported::Form> forms;
  std::set<std::string> seen;
  for (const Recording::Entry& entry : recording.kernels()) {
    const std::unique_ptr<Trace> trace = recording.open(entry);
    const sass::Program& program = trace->kernel().program;
    for (std::uint32_t index = 0; index < program.code.size(); ++index) {
      if (seen.insert(program.code[index].opcode).second)
        forms.push_back({program.code[index], fmt::format("{} of {}", program.describe(index), program.name)});
    }
  }
  check_opcodes(forms, gpu);
}

LaunchSampler sampler_for(const Job& job, const Recording& recording) {
  if (!job.sample) return LaunchSampler();
  std::vector<std::string> kinds;
  for (const Recording::Entry& entry : recording.kernels())
    kinds.push_back(kind_of(recording.open(entry)->kernel(), recording.stream_bytes(entry)));
  return LaunchSampler(kinds);
}

void replay_trace(const Job& job, Results& results) {
  if (job.gpu) load_gpu(*job.gpu, job.settings);  // a mistake there need not wait for the trace to be read
  const Recording recording(job);
  std::optional<Gpu> gpu;
  std::set<int> architectures;
  const LaunchSampler sampler = sampler_for(job, recording);
  for (const Recording::Entry& entry : recording.kernels()) {
    const std::unique_ptr<Trace> trace = recording.open(entry);
    const Kernel& kernel = trace->kernel();
    if (!gpu) {
      results.gpu = load_gpu(gpu_for(job, kernel.program.architecture), job.settings);
      check_kernels(recording, results.gpu);
      gpu.emplace(results.gpu);
    }
    check_units(kernel, results.gpu);
    if (architectures.insert(kernel.program.architecture).second) note_generation(kernel, results.gpu);
    for (const HostCopy& copy : entry.copies) gpu->copy_from_host(copy.address, copy.bytes);
    if (sampler.skips(results.kernels.size(), results)) {
      results.kernels.push_back({entry.index, {}});
      continue;
    }
    if (job.warm) gpu->run(*recording.open(entry), warming(job, kernel, results.gpu));
    RunOptions options = run_options(job, kernel, results.gpu);
    options.repeated = job.warm;
    results.kernels.push_back({entry.index, gpu->run(*trace, options)});
    if (results.partial()) break;
  }
  sampler.fill_in(results);
}

}  // namespace

Results simulate(const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  Results results;
  results.settings = job.settings;
  results.sampled = job.sample;
  if (is_capture(job.input)) {
    if (job.warm) throw InputError("--warm is not for a capture, whose launches find L2 as those before left it");
    run_capture(job, results);
  } else if (is_trace(job.input)) {
    replay_trace(job, results);
  } else {
    run_launch(job, results);
  }
  results.host_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (job.projection != nullptr) results.projection = *job.projection;
  return results;
}

std::uint64_t save_trace(const Job& job, const fs::path& output) {
  if (is_capture(job.input)) {
    TraceWriter writer(output);
    trace_capture(job, writer);
    return writer.commit();
  }
  if (is_trace(job.input))
    throw InputError(fmt::format("{} is a trace already; `smsim convert` takes one", job.input.string()));
  Launch launch = launch_for(job);
  choose_kernels(job, {launch.kernel.program.name});
  if (job.dump_buffers) prepare_dump(launch, *job.dump_buffers);
  TraceWriter writer(output);
  execute_into(writer, job, launch);
  const std::uint64_t size = writer.commit();
  if (job.dump_buffers) dump_buffers(launch, *job.dump_buffers);
  return size;
}

}  // namespace smsim
