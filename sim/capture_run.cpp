#include "sim/capture_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "sim/config/load.h"
#include "sim/execution.h"
#include "sim/launch_sampler.h"
#include "sim/overlap.h"
#include "sim/residence_tracker.h"
#include "sim/target.h"
#include "sim/warm_gpu.h"
#include "traces/capture/replay.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

using capture::Folder;
using capture::Record;

constexpr int kAnyArchitecture = 90;

std::vector<Record> chosen_launches(const Job& job, const Folder& folder) {
  if (job.cubin) throw InputError("--cubin is for Accel-Sim's traces; a capture holds its code");
  std::vector<Record> launches = folder.choose(job.choice());
  if (!folder.manifest().launches)
    warn(fmt::format("{} was cut short, so it may lack the program's last launches", job.input.string()));
  return launches;
}

void dump(const Job& job, const Launch& launch, const Record& record, std::size_t chosen) {
  if (!job.dump_buffers) return;
  const auto folder = chosen == 1 ? *job.dump_buffers : *job.dump_buffers / std::to_string(record.index);
  make_folder(folder);
  dump_buffers(launch, folder);
}

bool reaches_host(const Record& record, const Residence& residence) {
  return std::ranges::any_of(residence.host, [&](const HostRange& range) {
    return capture::points_into(record.parameters, {capture::Place::kHost, range.address, range.bytes});
  });
}

LaunchSampler sampler_for(const Job& job, const std::vector<Record>& launches) {
  std::vector<std::string> kinds;
  if (job.sample)
    std::ranges::transform(launches, std::back_inserter(kinds), [](const Record& each) { return kind_of(each); });
  return LaunchSampler(kinds);
}

class CaptureRun {
 public:
  CaptureRun(const Job& job, Results& results)
      : job_(job),
        results_(results),
        folder_(job.input),
        launches_(chosen_launches(job, folder_)),
        sampler_(sampler_for(job, launches_)) {}

  void run() {
    if (job_.gpu) choose_gpu(kAnyArchitecture);
    if (job_.dump_buffers) make_folder(*job_.dump_buffers);
    results_.captured_on = launches_.front().gpu;
    for (const Record& record : launches_) {
      if (!results_.partial()) run_one(record);
    }
    if (refused_ == launches_.size()) {
      throw InputError(fmt::format("launch {} of {}: {}", launches_.front().index, job_.input.string(),
                                   results_.kernels.front().error));
    }
    sampler_.fill_in(results_);
    overlap_kernels(launches_, results_);
    warn_of_gaps();
  }

 private:
  void choose_gpu(int architecture) {
    if (results_.gpu.name.empty()) results_.gpu = load_gpu(gpu_for(job_, architecture), job_.settings);
  }

  template <class Action>
  bool attempt(Results::Entry& entry, Action action) {
    try {
      action();
      return true;
    } catch (const InputError& error) {
      ++refused_;
      entry.damaged = dynamic_cast<const capture::Damage*>(&error) != nullptr;
      entry.error = error.what();
    } catch (const KernelFault& fault) {
      entry.error = fault.what();
    }
    return false;
  }

  void run_one(const Record& record) {
    Results::Entry& entry = results_.kernels.emplace_back();
    entry.index = record.index;
    entry.kernel = {printable(record.kernel), record.grid, record.block, 0, {}, {}, {}};
    entry.ranges = record.ranges;
    entry.stream = record.stream;
    if (!record.gpu_error.empty()) warn(fmt::format("launch {} failed on the GPU: {}", record.index, record.gpu_error));
    if (sampler_.skips(results_.kernels.size() - 1, results_)) return;
    std::optional<capture::Replay> replay;
    if (!attempt(entry, [&] { replay.emplace(folder_, record); })) return;
    const Kernel& kernel = replay->launch().kernel;
    choose_gpu(kernel.program.architecture);
    if (architectures_.insert(kernel.program.architecture).second) note_generation(kernel, results_.gpu);
    const bool ran = attempt(entry, [&] {
      KernelResult result = time_with_enough_memory(record, replay);
      if (!result.cut_short()) entry.check = replay->check();
      entry.unmodelled = replay->unmodelled();
      entry.kernel = std::move(result);
    });
    if (ran && !entry.kernel.partial) dump(job_, replay->launch(), record, launches_.size());
  }

  // A kernel that hides a pointer faults on the memory that it seems to reach, and is given all of it.
  KernelResult time_with_enough_memory(const Record& record, std::optional<capture::Replay>& replay) {
    const Residence residence = residences_.next(folder_, record, replay->regions());
    try {
      return time(record, replay->launch(), residence);
    } catch (const KernelFault&) {
      if (!replay.emplace(folder_, record).load_the_rest()) throw;
    }
    KernelResult result = time(record, replay->launch(), residence);
    if (!job_.cold && results_.kernels.size() > 1)
      warn(fmt::format("launch {} had to start again with all of memory, so it found nothing of earlier kernels in L2",
                       record.index));
    return result;
  }

  KernelResult time(const Record& record, Launch& launch, const Residence& residence) {
    for (const auto& [address, bytes] : record.copied) gpu_.copy_from_host(address, bytes);
    RunOptions run = options_for(launch.kernel);
    run.residence = residence;
    return gpu_.time(launch, executor_options(job_, launch.kernel), run);
  }

  // The bar of progress is for the whole capture.
  RunOptions options_for(const Kernel& kernel) const {
    RunOptions options = run_options(job_, kernel, results_.gpu);
    if (!job_.progress) return options;
    options.progress = [this, &kernel](double done) {
      const auto before = static_cast<double>(results_.kernels.size() - 1);
      job_.progress(kernel.program.name, (before + done) / static_cast<double>(launches_.size()));
    };
    return options;
  }

  void warn_of_gaps() const {
    std::map<std::string, std::vector<std::size_t>> users;
    for (const Results::Entry& entry : results_.kernels) {
      for (const std::string& feature : entry.unmodelled) users[feature].push_back(entry.index);
    }
    for (const auto& [feature, indices] : users) {
      warn(fmt::format("{} is not modelled ({}, first in launch {})", feature, counted(indices.size(), "launch", "es"),
                       indices.front()));
    }
  }

  const Job& job_;
  Results& results_;
  Folder folder_;
  std::vector<Record> launches_;
  LaunchSampler sampler_;
  WarmGpu gpu_{results_.gpu};
  ResidenceTracker residences_;
  std::set<int> architectures_;
  std::size_t refused_ = 0;
};

}  // namespace

void run_capture(const Job& job, Results& results) { CaptureRun(job, results).run(); }

void trace_capture(const Job& job, TraceWriter& writer) {
  const Folder folder(job.input);
  const std::vector<Record> launches = chosen_launches(job, folder);
  ResidenceTracker residences;
  for (const Record& record : launches) {
    try {
      capture::Replay replay(folder, record);
      if (const Residence residence = residences.next(folder, record, replay.regions());
          residence.window || reaches_host(record, residence))
        warn(fmt::format("a trace does not keep launch {}'s access policy, or that its memory is on the host",
                         record.index));
      for (const std::string& feature : replay.unmodelled())
        warn(fmt::format("{} is not modelled (launch {})", feature, record.index));
      replay.load_the_rest();  // a trace cannot start a kernel again
      execute_into(writer, job, replay.launch(), record.copied);
      if (replay.check().differing_bytes > 0)
        warn(fmt::format("launch {} wrote other bytes than it did on the GPU", record.index));
      dump(job, replay.launch(), record, launches.size());
    } catch (const InputError& error) {
      throw InputError(fmt::format("launch {} of {}: {}", record.index, job.input.string(), error.what()));
    }
  }
}

}  // namespace smsim
