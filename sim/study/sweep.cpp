#include "sim/study/sweep.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <future>
#include <mutex>

#include "sim/config/load.h"
#include "traces/support/cache.h"
#include "traces/support/compression.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "traces/support/warnings.h"

namespace smsim::study {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kProgressInterval{100};

// Ends the runs that are under way.
struct Stopped {};

std::optional<Outcome> saved_outcome(const fs::path& path) {
  try {
    const auto bytes = fs::exists(path) ? decompress(read_file(path), path.native()) : std::nullopt;
    return bytes ? std::optional(decode_outcome(*bytes)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

class Sweep::Lock {
 public:
  explicit Lock(const fs::path& folder) : file_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    // Some clusters' file systems have no locks, and say so with another error.
    if (flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    close(file_);
    throw InputError(fmt::format("another sweep is writing to {}", folder.parent_path().string()));
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { close(file_); }

 private:
  int file_;
};

Sweep::Sweep(Study study, const fs::path& folder, Progress progress)
    : study_(std::move(study)),
      cache_(fs::absolute(folder) / "smsim-cache"),
      progress_(std::move(progress)),
      input_times_(study_.inputs.size()) {
  plan();
  make_folder(cache_);
  check_writable(folder / "results.csv");
  lock_ = std::make_shared<Lock>(cache_);
}

void Sweep::plan() {
  std::map<std::pair<std::string, std::size_t>, std::string> designs;
  const std::size_t count = study_.designs();
  const auto design_on = [&](const std::string& gpu, const Job& job, std::size_t design) {
    std::string& hash = designs[{gpu, design}];
    try {
      if (hash.empty())
        hash = gpu_times_.watch([&] { return hash_of(load_gpu(gpu.empty() ? "h100" : gpu, job.settings)); });
    } catch (const InputError& error) {
      const std::string place = study_.axes.empty() ? study_.title : study_.axes.back().place;
      throw InputError(fmt::format("{}: with {}: {}", place, study_.describe(design), error.what()));
    }
    return gpu.empty() ? fmt::format("{} {}", hash, job.settings) : hash;
  };
  for (std::size_t input = 0; input < study_.inputs.size(); ++input) {
    std::map<std::optional<std::string>, Source> sources;
    for (std::size_t design = 0; design < count; ++design) {
      progress_("checking", static_cast<double>(keys_.size()) / static_cast<double>(count * study_.inputs.size()));
      const Job job = study_.job(input, design);
      const auto [place, fresh] = sources.try_emplace(job.gpu);
      Source& source = place->second;
      if (fresh) {
        Job plain = job;
        plain.settings.clear();
        Outcome refusal;
        try {
          const WarningCollector collector(refusal.warnings);
          source = input_times_[input].watch([&] { return inspect(plain); });
          source.identity = content_hash(program_hash() + source.identity);
        } catch (const InputError& error) {
          source = {fmt::format("refused {} {}", input, design), job.gpu.value_or(""), false, {}};
          refusal.error = error.what();
          refusal.warnings.push_back(fmt::format("{} cannot run: {}", study_.inputs[input].name, error.what()));
          outcomes_[source.identity] = refusal;
        }
        tell(refusal.warnings);
      }
      const std::string machine = design_on(source.gpu, job, design);
      if (outcomes_.contains(source.identity)) {
        keys_.push_back(source.identity);
        ++refused_;
      } else {
        plan_point(input, job, source,
                   content_hash(fmt::format("{} {} {} {}", source.identity, machine, job.cold, job.warm)));
      }
    }
  }
}

void Sweep::plan_point(std::size_t input, Job job, const Source& source, const std::string& key) {
  keys_.push_back(key);
  const fs::path trace = source.traceable ? cache_ / (source.identity + ".smt") : fs::path();
  std::optional<std::size_t>& making = trace_files_[trace];
  if (outcomes_.contains(key)) return;
  if (auto saved = saved_outcome(cache_ / (key + ".point"))) {
    tell(saved->warnings);
    outcomes_[key] = std::move(*saved);
    return;
  }
  outcomes_[key].error = "not run";
  if (source.traceable && !making && !fs::exists(trace)) {
    making = traces_.size();
    traces_.emplace_back(Task{job, trace, {}}).job.settings.clear();
    traced_inputs_.push_back(input);
  }
  points_.push_back({{std::move(job), trace, source.launches}, key, making, input});
}

// Points are small and stay, so that undoing a change costs nothing.
void Sweep::remove_stale_files() const {
  for (const fs::directory_entry& entry : fs::directory_iterator(cache_)) {
    const fs::path extension = entry.path().extension();
    if (extension == ".tmp" || (extension == ".smt" && !trace_files_.contains(entry.path()))) fs::remove(entry.path());
  }
}

void Sweep::tell(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (told_.insert(warning).second) warn(warning);
  }
}

// Tasks read the files again, and what they make is saved under a hash of the files as they were.
std::optional<fs::path> Sweep::changed_file(std::size_t input) const {
  const std::optional<fs::path> gpu = gpu_times_.first_changed();
  return gpu ? gpu : input_times_[input].first_changed();
}

void Sweep::record_trace(std::size_t trace, const Outcome& outcome) {
  tell(outcome.warnings);
  if (changed_file(traced_inputs_.at(trace))) {
    fs::remove(traces_[trace].trace);
  } else if (outcome.error.empty()) {
    ++traces_made_;
  }
}

// A failure is tried again next time, since its cause may lie outside the study.
void Sweep::record(std::size_t point, Outcome outcome) {
  tell(outcome.warnings);
  const std::string& key = points_.at(point).key;
  if (const auto file = changed_file(points_[point].input))
    outcome = {{}, fmt::format("{} changed while the sweep ran; run it again", file->string()), {}};
  const auto ran = [](const Outcome::Kernel& kernel) { return kernel.error.empty(); };
  if (outcome.error.empty() && std::ranges::all_of(outcome.kernels, ran))
    write_file(cache_ / (key + ".point"), compress(encode(outcome)));
  outcomes_[key] = std::move(outcome);
}

void Sweep::run(int threads) {
  remove_stale_files();
  std::vector<std::once_flag> traced(traces_.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> stopped = false;
  std::mutex mutex;
  const auto perform = [&](Task task, Outcome (*action)(const Task&)) {
    task.job.progress = [&](const std::string&, double) {
      if (stopped) throw Stopped{};
    };
    return action(task);
  };
  const auto trace = [&](std::size_t index) {
    std::call_once(traced[index], [&] {
      try {
        const Outcome outcome = perform(traces_[index], make_trace);
        const std::scoped_lock lock(mutex);
        record_trace(index, outcome);
      } catch (const Stopped&) {
      }
    });
  };
  const auto work = [&] {
    for (std::size_t index = next++; index < traces_.size() + points_.size() && !stopped; index = next++) {
      if (index < traces_.size()) {
        trace(index);
        continue;
      }
      const Point& point = points_[index - traces_.size()];
      if (point.trace) trace(*point.trace);
      Outcome outcome = perform(point.task, run_point);
      const std::scoped_lock lock(mutex);
      record(index - traces_.size(), std::move(outcome));
      ++done;
    }
  };

  std::vector<std::future<void>> workers(std::min<std::size_t>(std::max(threads, 1), points_.size()));
  try {
    for (auto& worker : workers) worker = std::async(std::launch::async, work);
    for (auto& worker : workers) {
      for (bool ended = false; !ended;) {
        ended = worker.wait_for(kProgressInterval) == std::future_status::ready;
        progress_(fmt::format("{} of {} points", done.load(), points_.size()),
                  static_cast<double>(done) / static_cast<double>(points_.size()));
      }
      worker.get();
    }
  } catch (...) {
    stopped = true;
    throw;
  }
}

Table Sweep::table() const {
  Table table{study_, {}};
  const std::size_t designs = study_.designs();
  for (std::size_t point = 0; point < keys_.size(); ++point) {
    const Outcome& outcome = outcomes_.at(keys_[point]);
    const Row blank{point / designs, point % designs, std::nullopt, "", {}, outcome.error};
    if (outcome.kernels.empty()) table.rows.push_back(blank);
    for (const Outcome::Kernel& kernel : outcome.kernels)
      table.rows.push_back({blank.input, blank.design, kernel.index, kernel.name, kernel.metrics, kernel.error});
  }
  return table;
}

std::string Sweep::tally() const {
  return fmt::format("{}: {} run and {} reused{}; {} made", counted(keys_.size(), "point"), points_.size(),
                     keys_.size() - points_.size() - refused_,
                     refused_ == 0 ? "" : fmt::format(", {} refused", refused_), counted(traces_made_, "trace"));
}

}  // namespace smsim::study
