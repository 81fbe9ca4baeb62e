#include "sim/runtime/simulator.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "sim/config/load.h"
#include "sim/execution.h"
#include "sim/occupancy.h"
#include "sim/report/report.h"
#include "sim/residence_tracker.h"
#include "sim/runtime/host_clock.h"
#include "sim/runtime/recorder.h"
#include "sim/runtime/settings.h"
#include "sim/runtime/snapshot.h"
#include "sim/target.h"
#include "sim/warm_gpu.h"
#include "traces/exec/device_heap.h"
#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim::runtime {
namespace {

constexpr std::size_t kLongestName = 80;

std::vector<std::string> lines_of(const char* flag) {
  std::vector<std::string> lines;
  std::istringstream text(setting(flag).value_or(""));
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

Job job_of_settings() {
  Job job;
  job.gpu = setting("gpu");
  if (!job.gpu) throw InputError("this is smsim's stand-in for CUDA; start the program with `smsim exec`");
  job.settings = lines_of("set");
  job.kernel = setting("kernel");
  if (const auto first = setting("first")) job.first = std::stoi(*first);
  job.threads = std::stoi(setting("threads").value_or("1"));
  job.cold = setting("cold").has_value();
  return job;
}

Sizes sizes_of(const GpuConfig& gpu) {
  const SmConfig& sm = gpu.sm;
  const DramConfig& dram = gpu.memory.dram;
  const int f64_interval = sm.pipes.fp64.interval * (sm.pipes.fp64_shared ? sm.sub_cores : 1);
  return {.name = gpu.name,
          .architecture = gpu.architecture,
          .sm_count = gpu.sm_count,
          .sm_khz = static_cast<int>(sm.clock_mhz * 1000),
          .dram_khz = static_cast<int>(dram.clock_mhz * 1000),
          .bus_bits = dram.bus_bits,
          .l2_bytes = gpu.memory.l2.size_kib * 1024,
          .threads = sm.warps * kLanes,
          .blocks = sm.blocks,
          .registers = sm.registers,
          .shared = std::ranges::max(sm.carve_outs_kib) * 1024,
          .reserved_shared = sm.shared_reserved,
          .f32_per_f64 = f64_interval * (sm.pipes.fma_lite ? 2 : 1) / sm.pipes.fma.interval,
          .dram_bytes_per_ns = dram.efficiency * 2 * dram.clock_mhz / 1000 * dram.bus_bits / 8,
          .link_bytes_per_ns = gpu.memory.host_link.gb_per_s,
          .launch_ns = gpu.dispatch.kernel_overhead * 1000 / sm.clock_mhz};
}

// The same launch, on a copy of its memory.
Launch rehearsal_of(Launch launch) {
  for (const Mapping& mapping : launch.mappings)
    launch.allocations.push_back({mapping.name, mapping.address, {mapping.bytes.begin(), mapping.bytes.end()}});
  launch.mappings.clear();
  return launch;
}

// The memory that may lie on the host. Only hashes show which managed memory the host has touched.
Snapshot shared_with_host(const std::vector<DeviceMemory::Buffer>& memory) {
  Snapshot shared(content_hash);
  for (const DeviceMemory::Buffer& buffer : memory) {
    if (buffer.on_host()) shared.add({capture::Place::kHost, buffer.address, buffer.bytes.size()}, {});
    if (buffer.place == Place::kManaged)
      shared.add({capture::Place::kManaged, buffer.address, buffer.bytes.size()}, buffer.bytes);
  }
  return shared;
}

bool is_from_earlier_run(const std::string& name) {
  return !is_stream(name) && std::filesystem::exists(name) &&
         std::ranges::count(lines_of("earlier"), stamp_of(name)) != 0;
}

// Several of a command's processes may use the GPU. The first to end takes the name.
void save(const char* flag, std::string (*report)(const Results&), const Results& results) {
  const std::optional<std::string> name = setting(flag);
  if (!name) return;
  const bool taken = !is_stream(*name) && std::filesystem::exists(*name) && !is_from_earlier_run(*name);
  write_file(taken ? fmt::format("{}.{}", *name, getpid()) : *name, report(results));
}

}  // namespace

struct Simulator::Parts {
  Parts() : job(job_of_settings()), chooser(job.choice()) {
    results.gpu = load_gpu(*job.gpu, job.settings);
    results.settings = job.settings;
  }

  KernelResult time(Launch& launch, const ExecutorOptions& options, const Residence& residence) {
    const int architecture = launch.kernel.program.architecture;
    if (!runs.contains(architecture)) runs[architecture] = run_options(job, launch.kernel, results.gpu);
    RunOptions run = runs[architecture];
    run.residence = residence;
    return reads_clock(launch.kernel.program) ? time_then_execute(launch, options, run)
                                              : gpu.time(launch, options, run);
  }

  // The first execution cannot know what the clock will read, so a second one makes the values.
  KernelResult time_then_execute(Launch& launch, ExecutorOptions options, RunOptions run) {
    Launch rehearsal = rehearsal_of(launch);
    std::optional<DeviceHeap> heap;
    ExecutorOptions silent = options;
    silent.printed = nullptr;
    if (options.heap != nullptr) silent.heap = &heap.emplace(*options.heap);
    ClockLog clocks;
    run.clocks = &clocks;
    KernelResult result;
    try {
      result = gpu.time(rehearsal, silent, run);
    } catch (const KernelFault&) {
      execute_to_end(launch, options);  // for what it printed on the way
      throw;
    }
    options.clocks = &clocks;
    execute_to_end(launch, options);
    return result;
  }

  Job job;
  capture::Chooser chooser;
  Results results;
  WarmGpu gpu{results.gpu};
  std::map<int, RunOptions> runs;              // by the code's architecture
  std::vector<HostCopy> copies;                // since the last timed kernel
  std::map<std::string, Course> last_courses;  // by kernel and shape
  ResidenceTracker residences;
  capture::Extents prefetched;  // since the last kernel
  std::optional<Recorder> recorder;
  std::uint64_t launches = 0;
  std::vector<Results::Entry> failures;
  double start = host_clock::real_seconds();
};

Simulator::Simulator() : parts_(std::make_unique<Parts>()), sizes_(sizes_of(parts_->results.gpu)) {}

Simulator::~Simulator() = default;

int Simulator::blocks_per_sm(const Kernel& kernel) const try {
  return occupancy_of(kernel, parts_->results.gpu.sm).blocks;
} catch (const InputError&) {
  return 0;
}

std::uint64_t Simulator::blocks_at_once(const Kernel& kernel) const try {
  return resident_blocks(parts_->results.gpu, kernel);
} catch (const InputError&) {
  return 0;
}

void Simulator::note_copy(std::uint64_t address, std::uint64_t bytes) { parts_->copies.push_back({address, bytes}); }

void Simulator::note_prefetch(std::uint64_t address, std::uint64_t bytes, bool to_gpu) {
  capture::note_prefetch(parts_->prefetched, address, bytes, to_gpu);
}

Course Simulator::run(const Request& request) {
  Parts& parts = *parts_;
  Launch& launch = request.launch;
  capture::Record& record = request.record;
  record.index = parts.launches;
  launch.kernel.first_launch = record.index == 0;
  record.process = getpid();
  record.prefetched = std::exchange(parts.prefetched, {});
  record.gpu = "a simulated " + sizes_.name;
  check_units(launch.kernel, parts.results.gpu);
  ExecutorOptions options;
  options.sm_count = sizes_.sm_count;
  options.resident_blocks = resident_blocks(parts.results.gpu, launch.kernel);
  options.printed = request.printed;
  options.heap = request.heap;
  Course& course =
      parts.last_courses[fmt::format("{} {} {}", record.kernel, record.grid.count(), record.block.count())];
  Snapshot shared = shared_with_host(request.memory);
  const Residence residence = parts.residences.before(record, shared.regions());
  if (parts.chooser.takes(record)) {
    record.copied = std::exchange(parts.copies, {});
    if (const auto folder = setting("output"); folder && !parts.recorder)
      parts.recorder.emplace(*folder, lines_of("command"), parts.job.choice());
    if (parts.recorder) parts.recorder->before(request);
    for (const auto& [address, bytes] : record.copied) parts.gpu.copy_from_host(address, bytes);
    KernelResult result = parts.time(launch, options, residence);
    if (parts.recorder) parts.recorder->after(record, "");
    course = Course::of_kernel(result, sizes_.sm_count);
    parts.results.kernels.push_back({parts.launches, std::move(result)});
  } else {
    execute_to_end(launch, options);
  }
  shared.note_writes();
  parts.residences.after(record, shared.regions());
  ++parts.launches;
  course.priority = record.priority;
  return course;
}

void Simulator::note_failure(const capture::Record& record, const std::string& message) {
  // A template's symbol can run to pages, which would bury the cause.
  std::string brief = message;
  if (const std::size_t at = brief.find(record.kernel); at != std::string::npos && record.kernel.size() > kLongestName)
    brief.replace(at, record.kernel.size(), fmt::format("{:.{}}...", short_name(record.kernel), kLongestName));
  fmt::print(stderr, "smsim: launch {} failed: {}\n", parts_->launches, brief);
  Results::Entry& entry = parts_->failures.emplace_back();
  entry.index = parts_->launches++;
  entry.kernel = {record.kernel, record.grid, record.block, 0, {}, {}, {}};
  entry.error = message;
  if (parts_->recorder) parts_->recorder->after(record, message);
}

void Simulator::finish() {
  Parts& parts = *parts_;
  Results& results = parts.results;
  if (parts.launches == 0) {
    if (setting("json") || setting("csv") || setting("output"))
      warn("a process launched no kernel, and so writes no results");
    // An older report must not pass for this run's.
    for (const char* flag : {"json", "csv"}) {
      if (const auto name = setting(flag); name && is_from_earlier_run(*name))
        std::filesystem::remove(std::filesystem::canonical(*name));
    }
    return;
  }
  results.host_seconds = host_clock::real_seconds() - parts.start;
  if (parts.recorder) parts.recorder->finish(parts.launches);
  const std::size_t timed = results.kernels.size();
  std::string text = fmt::format("\nsmsim: {} on {}", counted(parts.launches, "launch", "es"), sizes_.name);
  if (timed < parts.launches) text += fmt::format(", {} timed", timed);
  if (!parts.failures.empty()) text += fmt::format(", {} failed", parts.failures.size());
  if (timed == 1) text += "\n\n" + text_report(results);
  if (timed > 1)
    text +=
        '\n' + kernels_report(results) + "`--kernel INDEX` says what limits one launch, and `--csv FILE` lists all.\n";
  if (!setting("json") && !setting("csv")) fmt::print(stderr, "{}{}", text, timed > 0 ? "" : "\n");
  if (timed == 0 && parts.failures.empty()) warn(fmt::format("--kernel {} matches no launch", *parts.job.kernel));
  results.kernels.insert(results.kernels.end(), parts.failures.begin(), parts.failures.end());
  std::ranges::sort(results.kernels, {}, &Results::Entry::index);
  save("json", json_report, results);
  save("csv", csv_report, results);
}

}  // namespace smsim::runtime
