#include "validate/calibration/fit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "sim/config/load.h"
#include "sim/target.h"
#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/text.h"
#include "validate/calibration/folder.h"
#include "validate/calibration/formula.h"
#include "validate/calibration/readings.h"
#include "validate/calibration/search.h"
#include "validate/calibration/simulations.h"
#include "validate/scoring/sets.h"

namespace smsim::calibration {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBasePrefix = "base.";
// A parameter can affect benchmarks before its own, so the rules are gone through until nothing moves.
constexpr int kMostSweeps = 3;
// A search goes this many times above and below the base's value, and this many steps further.
constexpr long kSearchFactor = 8;
constexpr long kSearchSteps = 64;
// The values that a parameter is chosen among are far apart, so one may be right with an error of this much.
constexpr double kMostChoiceError = 0.2;

std::vector<std::string> formulas_of(const Rule& rule) {
  return rule.fit.empty() ? std::vector{rule.equals} : rule.fit;
}

std::vector<std::string> names_of(const Rule& rule) {
  std::vector<std::string> names = names_in(fmt::format("{}", fmt::join(formulas_of(rule), " + ")));
  std::erase_if(names, [](const std::string& name) { return name.starts_with(kBasePrefix); });
  return names;
}

Readings read_folder(const FitJob& job, Benchmarks& benchmarks) {
  if (!fs::exists(job.folder / kMeasuredFile)) {
    throw InputError(fmt::format("{} holds no measurements; `smsim calibrate --measure-only` makes them on a GPU",
                                 job.folder.string()));
  }
  validate::Measurements measurements = validate::read_measurements(job.folder / kMeasuredFile);
  if (!fs::exists(job.folder / kBenchmarksFile) || measurements.device.empty()) {
    throw InputError(
        fmt::format("{} holds measurements, but no calibration's; `smsim calibrate --measure-only` makes those",
                    job.folder.string()));
  }
  benchmarks = read_benchmarks(job.folder / kBenchmarksFile, measurements.device);
  if (!job.counters) {
    for (auto& entry : measurements.launches) entry.second.metrics.clear();
  }
  return {benchmarks, std::move(measurements)};
}

void refuse_the_impossible(const Readings& readings, const Benchmarks& benchmarks, const fs::path& folder) {
  std::string complaints;
  std::size_t usable = 0;
  for (const auto& [name, benchmark] : benchmarks) {
    const auto result = readings.measurements().launches.find(name);
    if (result == readings.measurements().launches.end()) {
      complaints = fmt::format("\n  {}: it has not run yet", name);
      break;
    }
    if (const auto reason = readings.impossibility(benchmark)) complaints += fmt::format("\n  {}: {}", name, *reason);
    if (result->second.error.empty()) {
      ++usable;
    } else {
      warn(fmt::format("{} failed on the GPU: {}", name, result->second.error));
    }
  }
  if (complaints.empty() && 2 * usable <= benchmarks.size()) complaints = "\n  most of the benchmarks failed";
  if (complaints.empty()) return;
  throw InputError(
      fmt::format("the measurements in {} cannot be used:{}\nOn the GPU, the same command runs those again",
                  folder.string(), complaints));
}

std::string nearest_base(const validate::Measurements& measurements) {
  const int architecture = architecture_of(measurements.device);
  const std::optional<std::string> named = validate::builtin_gpu_for(measurements.gpu);
  return named && load_gpu(*named).architecture == architecture ? *named : gpu_for({}, architecture);
}

class Fitter {
 public:
  Fitter(const FitJob& job, const Benchmarks& benchmarks, const Readings& readings, const GpuConfig& base)
      : job_(job), benchmarks_(benchmarks), readings_(readings), base_(base), gpu_(base) {
    std::ranges::copy_if(job.rules, std::back_inserter(rules_), [&](const Rule& rule) {
      base_.parameter(rule.key);
      return std::ranges::none_of(names_of(rule), [&](const auto& name) { return readings.runs_of(name).empty(); });
    });
  }

  std::vector<Finding> run() {
    // The benchmarks can be executed only on a GPU of the right size.
    sweep(false);
    try {
      gpu_.config().check();
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("the figures in {} describe no possible GPU: {}", job_.folder.string(), error.what()));
    }
    start_.emplace(gpu_);
    execute_benchmarks();
    for (int sweeps = 0; sweeps < kMostSweeps; ++sweeps) {
      const std::string before = gpu_.fingerprint();
      stage_ = fmt::format("fitting, pass {}", sweeps + 1);
      sweep(true);
      if (gpu_.fingerprint() == before) break;
    }
    std::vector<Finding> findings;
    for (const Rule& rule : rules_) {
      if (const Outcome& outcome = outcomes_.at(rule.key); outcome.rule == &rule) findings.push_back(finding(outcome));
    }
    return findings;
  }

 private:
  struct Outcome {
    const Rule* rule;
    std::string failure;
  };

  void execute_benchmarks() {
    std::vector<const Benchmark*> wanted;
    for (const auto& entry : benchmarks_) {
      const auto is_it = [&](const std::string& name) { return benchmark_of(name) == entry.first; };
      if (std::ranges::any_of(rules_, [&](const Rule& rule) { return std::ranges::any_of(names_of(rule), is_it); }))
        wanted.push_back(&entry.second);
    }
    simulations_.emplace(
        job_.folder, wanted, gpu_.config(), job_.workforce, job_.journal,
        content_hash(program_hash() + hash_of(gpu_.config()) + read_file(job_.folder / kMeasuredFile)));
    const auto& rejected = simulations_->rejected();
    if (2 * rejected.size() > wanted.size())
      throw InputError(fmt::format("{} cannot be simulated: {}", rejected.begin()->first, rejected.begin()->second));
    for (const auto& [name, reason] : rejected) warn(fmt::format("{} is not used: {}", name, reason));
  }

  void sweep(bool with_fits) {
    outcomes_.clear();
    for (const Rule& rule : rules_) {
      const auto earlier = outcomes_.find(rule.key);
      if ((earlier != outcomes_.end() && earlier->second.failure.empty()) || (!with_fits && !rule.fit.empty()))
        continue;
      std::string failure = with_fits ? rejection(rule) : "";
      if (failure.empty()) failure = rule.fit.empty() ? take(rule) : rule.among.empty() ? search(rule) : choose(rule);
      if (!failure.empty()) gpu_.set(rule.key, (rule.fit.empty() ? base_ : *start_).get(rule.key));
      outcomes_[rule.key] = {&rule, failure};
      if (!with_fits) continue;
      simulations_->save();
      job_.workforce.progress(stage_, static_cast<double>(&rule - rules_.data()) / static_cast<double>(rules_.size()));
    }
  }

  std::string rejection(const Rule& rule) const {
    for (const std::string& name : names_of(rule)) {
      if (simulations_->rejected().contains(benchmark_of(name))) return benchmark_of(name) + " is not used";
    }
    return {};
  }

  // The formula's value in each run.
  std::vector<double> measured_runs(const std::string& formula) const {
    std::size_t count = 1;
    for (const std::string& name : names_in(formula)) count = std::max(count, readings_.runs_of(name).size());
    std::vector<double> values(count);
    for (std::size_t run = 0; run < count; ++run) {
      values[run] = evaluate(formula, [&](const std::string& name) {
        if (name.starts_with(kBasePrefix)) return base_.get(name.substr(kBasePrefix.size()));
        const std::vector<double> runs = readings_.runs_of(name);
        return runs[run % runs.size()];
      });
      if (!std::isfinite(values[run]))
        throw InputError(fmt::format("the measurements in {} give {} no value", job_.folder.string(), formula));
    }
    return values;
  }

  double measured(const std::string& formula) const { return validate::median(measured_runs(formula)); }

  double noise(const Rule& rule) const {
    const std::string formula = formulas_of(rule).front();
    const double spread = deviation(measured_runs(formula));
    return std::max(rule.tolerance, spread == 0 ? 0 : 2 * spread / std::abs(measured(formula)));
  }

  double simulated(const std::string& formula) {
    return evaluate(formula, [&](const std::string& name) { return simulations_->figure(name, gpu_); });
  }

  // The largest of the rule's, with its parameter at `value`.
  double residual(const Rule& rule, double value) {
    gpu_.set(rule.key, value);
    double largest = 0;
    for (const std::string& formula : rule.fit) {
      const double error = Finding{{}, {}, {}, {}, measured(formula), simulated(formula), {}}.residual();
      if (!std::isfinite(error)) return NAN;
      if (std::abs(error) > std::abs(largest)) largest = error;
    }
    return largest;
  }

  // Each of these three sets the parameter, or says why it cannot.
  std::string take(const Rule& rule) {
    const double exact = measured(rule.equals);
    const double value = std::round(exact / rule.step) * rule.step;
    const Range range = base_.parameter(rule.key).range;
    if (value < range.least || value > range.most) {
      throw InputError(fmt::format("the measurements in {} are impossible: {} comes to {:g}, and {} is from {} to {}",
                                   job_.folder.string(), rule.equals, value, rule.key, range.least, range.most));
    }
    const double inherited = base_.get(rule.key);
    gpu_.set(rule.key, std::abs(inherited - exact) <= noise(rule) * exact ? inherited : value);
    return {};
  }

  std::string choose(const Rule& rule) {
    double best = start_->get(rule.key);
    const double inherited = std::abs(residual(rule, best));
    double least = std::isnan(inherited) ? INFINITY : inherited - noise(rule);
    bool matters = false;
    for (const double value : rule.among) {
      const double error = std::abs(residual(rule, value));
      matters |= std::abs(error - inherited) > noise(rule);
      if (error < least) std::tie(best, least) = std::pair(value, error);
    }
    if (!(std::abs(residual(rule, best)) <= kMostChoiceError)) return kUnreachable;
    return matters ? "" : kIndifferent;
  }

  std::string search(const Rule& rule) {
    const double tolerance = noise(rule);
    const double inherited = start_->get(rule.key);
    const double current = gpu_.get(rule.key);
    const Range range = base_.parameter(rule.key).range;
    const long origin = std::lround(inherited / rule.step);
    const long least = std::max(std::lround(std::ceil(range.least / rule.step)), origin / kSearchFactor);
    const long most = std::min(std::lround(std::floor(range.most / rule.step)), origin * kSearchFactor + kSearchSteps);
    const Residual at = [&](long point) {
      return residual(rule,
                      point == origin ? inherited : static_cast<double>(std::clamp(point, least, most)) * rule.step);
    };
    // How much the figure changes within `distance` of a point.
    const auto change = [&](long point, long distance, double enough) {
      const double up = std::abs(at(point + distance) - at(point));
      return up > enough ? up : std::fmax(up, std::abs(at(point - distance) - at(point)));
    };

    Root root{origin, true};
    if (!(std::abs(at(origin)) <= tolerance)) {
      root.point = std::lround(current / rule.step);
      if (!(std::abs(at(root.point)) <= tolerance)) root = find_root(at, root.point, least, most, tolerance / 8);
      if (std::abs(at(origin)) - std::abs(at(root.point)) <= tolerance / 2) root.point = origin;
    }
    // A figure that only bounds the parameter does not determine it.
    if (root.point != origin || matters_.contains(&rule) ||
        change(origin, std::max(origin / 4, 1L), tolerance / 2) > tolerance / 2)
      matters_.insert(&rule);
    if (!matters_.contains(&rule)) return kIndifferent;
    // At the end of its range, a whole number can be the nearest without being exact.
    const double error = std::abs(at(root.point));
    if (!root.bracketed && !(error <= tolerance) && !(change(root.point, 1, 2 * error) > 2 * error))
      return kUnreachable;
    at(root.point);
    return {};
  }

  Finding finding(const Outcome& outcome) {
    const Rule& rule = *outcome.rule;
    Finding found{rule.key, base_.spell(rule.key), gpu_.spell(rule.key), {}, 0, 0, outcome.failure};
    found.source = formulas_of(rule).front();
    found.measured = measured(found.source);
    if (rule.fit.empty()) {
      found.modelled = gpu_.get(rule.key);
    } else {
      found.modelled = rejection(rule).empty() ? simulated(found.source) : NAN;
    }
    return found;
  }

  static constexpr const char* kUnreachable = "no value reproduces the measurement";
  static constexpr const char* kIndifferent = "on this GPU the benchmark hardly depends on it";

  const FitJob& job_;
  const Benchmarks& benchmarks_;
  const Readings& readings_;
  const TunableGpu base_;
  TunableGpu gpu_;
  std::optional<TunableGpu> start_;  // the base, with the values that need no simulation
  std::optional<Simulations> simulations_;
  std::vector<Rule> rules_;  // those whose figures were all measured
  std::map<std::string, Outcome> outcomes_;
  std::set<const Rule*> matters_;  // those whose parameter is known to move their figure
  std::string stage_;
};

}  // namespace

Calibration fit(const FitJob& job) {
  Benchmarks benchmarks;
  const Readings readings = read_folder(job, benchmarks);
  refuse_the_impossible(readings, benchmarks, job.folder);
  const validate::Measurements& measurements = readings.measurements();
  Calibration calibration;
  calibration.gpu = measurements.gpu;
  calibration.base = job.base ? *job.base : nearest_base(measurements);
  calibration.counters =
      std::ranges::any_of(measurements.launches, [](const auto& entry) { return entry.second.has_counters(); });
  const TunableGpu base(load_gpu(calibration.base));
  calibration.findings = Fitter(job, benchmarks, readings, base.config()).run();
  for (const Parameter& parameter : base.parameters()) {
    if (std::ranges::find(calibration.findings, parameter.key, &Finding::key) == calibration.findings.end())
      calibration.unmeasured.push_back(parameter.key);
  }
  return calibration;
}

}  // namespace smsim::calibration
