#include "sim/study/sensitivity.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "sim/config/load.h"
#include "sim/report/csv.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::study {
namespace {

constexpr std::size_t kMostListed = 15;
constexpr std::array kWholeMachine{"sm_count", "gpc_count", "sm.sub_cores", "sm.clock_mhz", "sm.tensor_clock_ratio"};

// Its own value, and then those to try. Nothing for a list.
std::vector<std::string> values_of(const Parameter& parameter, double factor) {
  std::vector<std::string> values;
  const auto add = [&](const std::string& value) {
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
  };
  const auto within = [&](double value) { return std::clamp(value, parameter.range.least, parameter.range.most); };
  if (const auto* whole = std::get_if<int*>(&parameter.field)) {
    const double own = **whole;
    for (const double value : {own, std::min(own / factor, own - 1), std::max(own * factor, own + 1)})
      add(fmt::to_string(std::lround(within(value))));
  } else if (const auto* real = std::get_if<double*>(&parameter.field)) {
    const double own = **real;
    for (const double value : {own, own / factor, own == 0 ? 1 : own * factor})
      add(fmt::format("{:.10g}", within(value)));
  } else if (const auto* truth = std::get_if<bool*>(&parameter.field)) {
    for (const bool value : {**truth, !**truth}) add(fmt::to_string(value));
  } else if (const auto* choice = std::get_if<std::string*>(&parameter.field)) {
    add(**choice);
    std::ranges::for_each(parameter.choices, add);
  }
  return values;
}

bool is_named(const std::string& pattern, const std::string& key) {
  return fnmatch(pattern.c_str(), key.c_str(), 0) == 0 || key.starts_with(pattern + ".");
}

bool is_legal(const Job& job, const std::string& setting) {
  std::vector<std::string> settings = job.settings;
  settings.push_back(setting);
  try {
    load_gpu(*job.gpu, settings);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::string line_of(const Influence& influence) {
  std::string line = fmt::format("  {:44}", influence.key + " = " + influence.value);
  for (const Influence::Trial& trial : influence.trials) {
    const std::string change = std::isnan(trial.ratio) ? "fails" : fmt::format("{:+.1f}%", 100 * (trial.ratio - 1));
    line += fmt::format(" {:>8} at {:8}", change, trial.value);
  }
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

double Influence::strength() const {
  double most = 1;
  double least = 1;
  for (const Trial& trial : trials) {
    most = std::fmax(most, trial.ratio);
    least = std::fmin(least, trial.ratio);
  }
  return std::log(most / least);
}

Sensitivity::Sensitivity(Study base, double factor, const std::vector<std::string>& patterns) : study(std::move(base)) {
  GpuConfig config = load_gpu(*study.common.gpu, study.common.settings);
  Parameters parameters;
  config.declare(parameters);
  std::vector<std::string> keys;
  for (const Parameter& parameter : parameters.all()) keys.push_back(parameter.key);
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(keys, [&](const std::string& key) { return is_named(pattern, key); }))
      throw InputError(fmt::format("no parameter matches `{}`{}", pattern, suggestion(pattern, keys)));
  }
  const bool timed = !std::string_view(study.measures[0].name).ends_with("energy");
  Axis axis{{"variant"}, {{{"unchanged"}, {}}}};
  for (const Parameter& parameter : parameters.all()) {
    const std::string& key = parameter.key;
    const auto is_wanted = [&](const std::string& pattern) { return is_named(pattern, key); };
    if (patterns.empty() ? key == "architecture" || (timed && is_named("energy", key))
                         : std::ranges::none_of(patterns, is_wanted))
      continue;
    const std::vector<std::string> values = values_of(parameter, factor);
    Influence influence{key, "", parameter.help, std::ranges::find(kWholeMachine, key) != kWholeMachine.end(), {}};
    for (std::size_t index = 1; index < values.size(); ++index) {
      const std::string setting = key + "=" + values[index];
      if (!is_legal(study.common, setting)) continue;
      influence.value = values[0];
      influence.trials.push_back({values[index], axis.levels.size()});
      axis.levels.push_back({{setting}, {setting}});
    }
    if (!influence.trials.empty()) influences.push_back(influence);
  }
  study.axes = {axis};
}

void Sensitivity::rank(const Table& table) {
  const Ratios ratios(table, study.measures[0]);
  kernels = ratios.kernels.size();
  for (Influence& influence : influences) {
    for (Influence::Trial& trial : influence.trials) trial.ratio = 1 / ratios.means[trial.design];
  }
  std::ranges::stable_sort(influences, std::greater{},
                           [](const Influence& each) { return std::pair(!each.whole_machine, each.strength()); });
}

std::string text_report(const Sensitivity& sensitivity) {
  const Study& study = sensitivity.study;
  std::string text = fmt::format("What moves the {} of {} on {}, each parameter changed alone\n\n",
                                 study.measures[0].name, counted(sensitivity.kernels, "kernel"), *study.common.gpu);
  std::string scale;
  std::size_t moving = 0;
  std::size_t still = 0;
  for (const Influence& influence : sensitivity.influences) {
    if (influence.whole_machine) {
      scale += line_of(influence);
    } else if (influence.strength() == 0) {
      ++still;
    } else if (++moving <= kMostListed) {
      text += line_of(influence);
    }
  }
  if (moving > kMostListed) text += fmt::format("  Less: {}\n", counted(moving - kMostListed, "other parameter"));
  if (still > 0) text += fmt::format("  Not at all: {}\n", counted(still, "parameter"));
  return scale.empty() ? text : text + "\nFor scale, those that change every unit at once\n\n" + scale;
}

std::string csv_report(const Sensitivity& sensitivity) {
  std::string text = "rank,key,value,tried,ratio,meaning\n";
  int rank = 0;
  for (const Influence& influence : sensitivity.influences) {
    const std::string place = influence.whole_machine ? "" : std::to_string(++rank);
    for (const Influence::Trial& trial : influence.trials) {
      text += fmt::format("{},{},{},{},{},{}\n", place, influence.key, influence.value, trial.value,
                          std::isnan(trial.ratio) ? "" : fmt::to_string(trial.ratio), csv_cell(influence.help));
    }
  }
  return text;
}

}  // namespace smsim::study
