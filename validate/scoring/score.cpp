#include "validate/scoring/score.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/config/load.h"
#include "sim/parallel.h"
#include "sim/simulate.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim::validate {
namespace {

// Below this a count is mostly the profiler's own traffic.
constexpr double kLeastCount = 1000;
constexpr std::string_view kStallPrefix = "smsp__warps_issue_stalled_";

double value_or_zero(const Figures& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found != figures.end() ? found->second : 0;
}

Spread spread_of(const std::vector<double>& errors) {
  if (errors.empty()) return {};
  return {errors.size(), std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(errors.size()),
          median(errors), std::ranges::max(errors)};
}

void simulate_launch(const MeasuredSet& set, const ScoreOptions& options, LaunchScore& score) {
  const Measurement& measured = set.measurements.launches.at(score.name);
  const TemporaryPath buffers;
  Job job;
  job.input = set.launch_file(score.name);
  job.gpu = set.gpu;
  job.settings = options.settings;
  job.dump_buffers = buffers.path();
  try {
    const Results results = simulate(job);
    for (const auto& [name, expected] : measured.outputs) {
      const std::filesystem::path dump = buffers.path() / (name + ".bin");
      if (!std::filesystem::exists(dump)) {
        throw InputError(fmt::format("{} has the output `{}`, which {} lacks; measure it again", set.file.string(),
                                     name, job.input.string()));
      }
      score.outputs = std::max(score.outputs, compare(read_file(dump, Limit::kMemory), expected));
    }
    score.gpu = results.gpu.name;
    score.simulated = results.kernels.at(0).kernel.metrics.all();
  } catch (const std::runtime_error& error) {
    score.failure = error.what();
  }
}

std::vector<LaunchScore> choose_launches(const MeasuredSet& set, const std::string& only) {
  std::vector<LaunchScore> launches;
  for (const auto& [name, measured] : set.measurements.launches) {
    if (fnmatch(fmt::format("*{}*", only).c_str(), name.c_str(), 0) != 0) continue;
    if (measured.error.empty()) {
      launches.push_back({name, {}, {}, measured.metrics, {}});
    } else {
      warn(
          fmt::format("{}: `{}` is left out, since it failed on the GPU: {}", set.file.string(), name, measured.error));
    }
  }
  return launches;
}

}  // namespace

std::optional<Pair> LaunchScore::cycles() const {
  const double real = value_or_zero(measured, measured.contains(kActiveCycles) ? kActiveCycles : kClockedCycles);
  if (real <= 0) return std::nullopt;
  return Pair{real, value_or_zero(simulated, kActiveCycles)};
}

std::optional<Pair> LaunchScore::counter(const std::string& metric) const {
  if (value_or_zero(measured, metric) <= kLeastCount || !simulated.contains(metric)) return std::nullopt;
  return Pair{measured.at(metric), simulated.at(metric)};
}

std::optional<double> LaunchScore::stall_overlap() const {
  std::vector<Pair> reasons;
  Pair total;
  for (const auto& [metric, value] : measured) {
    if (!metric.starts_with(kStallPrefix)) continue;
    reasons.push_back({value, value_or_zero(simulated, metric)});
    total = {total.measured + value, total.simulated + reasons.back().simulated};
  }
  if (total.measured == 0 || total.simulated == 0) return std::nullopt;
  double shared = 0;
  for (const Pair& reason : reasons)
    shared += std::min(reason.measured / total.measured, reason.simulated / total.simulated);
  return 100 * shared;
}

std::pair<bool, double> LaunchScore::badness() const {
  return {broken(), std::abs(cycles().value_or(Pair{1, 1}).error())};
}

Spread SetScore::cycles() const {
  std::vector<double> errors;
  for (const LaunchScore& launch : launches) {
    if (const auto pair = launch.cycles()) errors.push_back(std::abs(pair->error()));
  }
  return spread_of(errors);
}

std::size_t SetScore::count(Match outputs) const {
  return std::ranges::count(launches, outputs, &LaunchScore::outputs);
}

std::size_t SetScore::failures() const {
  return std::ranges::count_if(launches, [](const LaunchScore& launch) { return !launch.failure.empty(); });
}

bool SetScore::by_clocks() const {
  return std::ranges::any_of(
      launches, [](const LaunchScore& launch) { return launch.cycles() && !launch.measured.contains(kActiveCycles); });
}

std::vector<std::pair<std::string, Spread>> Validation::counters() const {
  std::map<std::string, std::vector<double>> errors;
  for (const SetScore& set : sets) {
    for (const LaunchScore& launch : set.launches) {
      for (const auto& entry : launch.measured) {
        if (const auto pair = launch.counter(entry.first)) errors[entry.first].push_back(std::abs(pair->error()));
      }
    }
  }
  std::vector<std::pair<std::string, Spread>> all;
  for (const auto& [metric, list] : errors) all.emplace_back(metric, spread_of(list));
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.second.mean; });
  return all;
}

Validation score(const std::vector<MeasuredSet>& sets, const ScoreOptions& options) {
  Validation validation{options.settings, {}};
  std::vector<std::pair<const MeasuredSet*, LaunchScore*>> work;
  validation.sets.reserve(sets.size());
  for (const MeasuredSet& set : sets) {
    if (set.gpu) load_gpu(*set.gpu, options.settings);  // a bad setting is refused once, not by every launch
    std::vector<LaunchScore> launches = choose_launches(set, options.only);
    if (launches.empty()) continue;
    validation.sets.push_back({set.name, set.measurements.gpu, std::move(launches)});
    for (LaunchScore& launch : validation.sets.back().launches) work.emplace_back(&set, &launch);
  }
  if (work.empty())
    throw InputError(options.only.empty() ? "no launch was measured"
                                          : fmt::format("no measured launch has `{}` in its name", options.only));

  in_parallel(
      work.size(), options.threads,
      [&](std::size_t index) { simulate_launch(*work[index].first, options, *work[index].second); },
      [&](double done) {
        if (options.progress) options.progress(done);
      });

  for (SetScore& set : validation.sets) std::ranges::stable_sort(set.launches, std::greater(), &LaunchScore::badness);
  return validation;
}

}  // namespace smsim::validate
