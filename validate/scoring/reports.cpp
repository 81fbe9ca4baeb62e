// A validation as text and as JSON.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>
#include <cmath>
#include <set>

#include "sim/report/json_values.h"
#include "validate/scoring/score.h"

namespace smsim::validate {
namespace {

namespace json = boost::json;

constexpr int kFormat = 1;

std::string row_of(const LaunchScore& launch) {
  if (!launch.failure.empty()) return "failed: " + launch.failure.substr(0, launch.failure.find('\n'));
  const auto cycles = launch.cycles();
  const auto instructions = launch.counter(kInstructions);
  const auto stalls = launch.stall_overlap();
  return fmt::format(
      "{} {:>8} {:>6}  {}",
      cycles ? fmt::format("{:9.0f} {:9.0f} {:+7.1f}%", cycles->measured, cycles->simulated, cycles->error())
             : fmt::format("{:>9} {:>9} {:>8}", "-", "-", "-"),
      instructions ? fmt::format("{:+.2f}%", instructions->error()) : "-",
      stalls ? fmt::format("{:.0f}%", *stalls) : "-", name_of(launch.outputs));
}

std::string table_of(const SetScore& set) {
  std::size_t width = 6;
  for (const LaunchScore& launch : set.launches) width = std::max(width, launch.name.size());
  std::string text = fmt::format("{}: {}\n  {:{}}  measured simulated    error   instr. stalls  outputs\n", set.name,
                                 describe(set), "launch", width);
  for (const LaunchScore& launch : set.launches)
    text += fmt::format("  {:{}} {}\n", launch.name, width, row_of(launch));
  return text + "\n";
}

std::string columns_of(const Spread& spread) {
  if (spread.count == 0) return fmt::format("{:>8} {:>8} {:>8} {:>9}", 0, "-", "-", "-");
  return fmt::format("{:8} {:7.1f}% {:7.1f}% {:8.1f}%", spread.count, spread.mean, spread.median, spread.worst);
}

constexpr const char* kSpreadHeading = "launches     mean   median     worst";

std::string counter_table(const Validation& validation) {
  const auto counters = validation.counters();
  if (counters.empty()) return {};
  std::size_t width = 0;
  for (const auto& entry : counters) width = std::max(width, entry.first.size());
  std::string text = fmt::format("{:{}} {}\n", "Error of each counter", width + 2, kSpreadHeading);
  for (const auto& [metric, spread] : counters) text += fmt::format("  {:{}} {}\n", metric, width, columns_of(spread));
  return text + "\n";
}

json::value to_json(const Spread& spread) {
  if (spread.count == 0) return nullptr;
  return {{"launches", spread.count}, {"mean", spread.mean}, {"median", spread.median}, {"worst", spread.worst}};
}

json::object to_json(const LaunchScore& launch) {
  json::object object{{"name", launch.name}, {"gpu", launch.gpu}, {"outputs", name_of(launch.outputs)}};
  if (!launch.failure.empty()) object["failure"] = launch.failure;
  if (const auto cycles = launch.cycles())
    object["cycles"] = {{"measured", cycles->measured}, {"simulated", cycles->simulated}, {"error", cycles->error()}};
  if (const auto stalls = launch.stall_overlap()) object["stall_overlap"] = *stalls;
  json::object& metrics = object["metrics"].emplace_object();
  for (const auto& [metric, measured] : launch.measured) {
    const auto simulated = launch.simulated.find(metric);
    if (simulated != launch.simulated.end() && std::isfinite(simulated->second))
      metrics[metric] = {{"measured", measured}, {"simulated", simulated->second}};
  }
  return object;
}

}  // namespace

std::string describe(const SetScore& set) {
  std::set<std::string> gpus;
  for (const LaunchScore& launch : set.launches) gpus.insert(launch.gpu);
  gpus.erase("");
  std::string text = set.measured_on.empty() ? "not measured on a GPU" : "measured on " + set.measured_on;
  if (set.by_clocks()) text += " with the SMs' clocks";
  return gpus.empty() ? text : fmt::format("{}; simulated as {}", text, fmt::join(gpus, " and "));
}

std::string text_report(const Validation& validation) {
  std::string text;
  std::size_t width = 14;
  for (const SetScore& set : validation.sets) {
    text += table_of(set);
    width = std::max(width, set.name.size());
  }
  text += counter_table(validation);
  if (!validation.settings.empty()) text += fmt::format("With {}\n", fmt::join(validation.settings, ", "));
  text +=
      fmt::format("{:{}} {}   exact unrepeatable  close  wrong failed\n", "Error of cycles", width + 2, kSpreadHeading);
  for (const SetScore& set : validation.sets) {
    text += fmt::format("  {:{}} {} {:7} {:12} {:6} {:6} {:6}\n", set.name, width, columns_of(set.cycles()),
                        set.count(Match::kExact), set.count(Match::kUnrepeatable), set.count(Match::kClose),
                        set.count(Match::kWrong), set.failures());
  }
  return text;
}

std::string json_report(const Validation& validation) {
  json::array sets;
  for (const SetScore& set : validation.sets) {
    json::array launches;
    for (const LaunchScore& launch : set.launches) launches.push_back(to_json(launch));
    sets.push_back(json::object{{"name", set.name},
                                {"measured_on", set.measured_on},
                                {"cycles", to_json(set.cycles())},
                                {"launches", std::move(launches)}});
  }
  json::object counters;
  for (const auto& [metric, spread] : validation.counters()) counters[metric] = to_json(spread);
  return json_text({{"format", kFormat},
                    {"set", json::value_from(validation.settings)},
                    {"sets", std::move(sets)},
                    {"counters", std::move(counters)}});
}

}  // namespace smsim::validate
