#include "validate/calibration/simulations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/text.h"
#include "validate/calibration/folder.h"

namespace smsim::calibration {
namespace {

std::optional<double> number_of(const Parameter::Field& field) {
  if (const auto* whole = std::get_if<int*>(&field)) return **whole;
  if (const auto* real = std::get_if<double*>(&field)) return **real;
  if (const auto* flag = std::get_if<bool*>(&field)) return static_cast<double>(**flag);
  const auto* list = std::get_if<std::vector<int>*>(&field);
  if (list == nullptr || (*list)->empty()) return std::nullopt;
  return std::ranges::max(**list);
}

}  // namespace

TunableGpu::TunableGpu(GpuConfig config) : config_(std::move(config)) { config_.declare(parameters_); }

const Parameter& TunableGpu::parameter(const std::string& key) const {
  const auto found = std::ranges::find(parameters(), key, &Parameter::key);
  if (found == parameters().end() || !number_of(found->field))
    throw InputError(fmt::format("no numeric parameter is named `{}`", key));
  return *found;
}

double TunableGpu::get(const std::string& key) const { return *number_of(parameter(key).field); }

void TunableGpu::set(const std::string& key, double value) {
  const Parameter::Field& field = parameter(key).field;
  const auto rounded = static_cast<int>(std::lround(value));
  if (const auto* whole = std::get_if<int*>(&field)) **whole = rounded;
  // So that what is fitted is what the file's few digits give back.
  if (const auto* real = std::get_if<double*>(&field)) **real = std::round(value * 1e6) / 1e6;
  if (const auto* flag = std::get_if<bool*>(&field)) **flag = rounded != 0;
  if (const auto* list = std::get_if<std::vector<int>*>(&field)) {
    std::erase_if(**list, [&](int each) { return each >= rounded; });
    (*list)->push_back(rounded);
  }
}

std::string TunableGpu::spell(const std::string& key) const {
  const Parameter::Field& field = parameter(key).field;
  if (const auto* flag = std::get_if<bool*>(&field)) return fmt::to_string(**flag);
  if (const auto* list = std::get_if<std::vector<int>*>(&field)) return fmt::format("[{}]", fmt::join(**list, ", "));
  return fmt::to_string(get(key));
}

std::string TunableGpu::fingerprint() const {
  std::vector<double> numbers;
  for (const Parameter& each : parameters()) numbers.push_back(number_of(each.field).value_or(0));
  return content_hash(bytes_of(numbers));
}

Simulations::Simulations(const std::filesystem::path& folder, const std::vector<const Benchmark*>& wanted,
                         const GpuConfig& gpu, const Workforce& workforce, std::optional<std::filesystem::path> journal,
                         std::string identity)
    : journal_(std::move(journal)) {
  try {
    if (journal_ && std::filesystem::exists(*journal_)) results_ = validate::read_measurements(*journal_);
  } catch (const InputError&) {
    warn(fmt::format("{} cannot be read, so the fit starts afresh", journal_->string()));
  }
  if (results_.gpu != identity) results_ = {std::move(identity), {}, {}};

  // Each kernel's first benchmark comes first, so that threads do not disassemble the same code side by side.
  std::vector<const Benchmark*> order = wanted;
  std::map<const Benchmark*, int> ranks;
  std::map<std::string, int> seen;
  for (const Benchmark* benchmark : wanted) ranks[benchmark] = seen[benchmark->kernel + benchmark->patch]++;
  std::ranges::stable_sort(order, {}, [&](const Benchmark* benchmark) { return ranks[benchmark]; });

  const LaunchFiles files(folder);
  std::mutex mutex;
  workforce.for_each("executing", order, [&](const Benchmark* benchmark) {
    const std::filesystem::path launch = files.write(*benchmark);
    try {
      Replica replica(*benchmark, launch, gpu);
      const std::scoped_lock lock(mutex);
      replicas_.emplace(benchmark->name, std::move(replica));
    } catch (const std::runtime_error& error) {
      const std::scoped_lock lock(mutex);
      rejected_[benchmark->name] = error.what();
    }
  });
}

double Simulations::figure(const std::string& name, const TunableGpu& gpu) {
  Figures& known = results_.launches[gpu.fingerprint()].metrics;
  if (known.contains(name)) return known.at(name);
  try {
    gpu.config().check();
    return known[name] = replicas_.at(benchmark_of(name)).time(gpu.config()).at(name);
  } catch (const InputError&) {
    return NAN;
  }
}

void Simulations::save() const {
  if (journal_) write_file(*journal_, validate::to_json(results_));
}

}  // namespace smsim::calibration
