#include <boost/json.hpp>
#include <cmath>

#include "sim/report/json_values.h"
#include "sim/report/report.h"
#include "sim/report/totals.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace json = boost::json;

constexpr int kFormat = 1;

void add_captured(const Results::Entry& entry, json::object& kernel) {
  kernel["ranges"] = json::array(entry.ranges.begin(), entry.ranges.end());
  kernel["stream"] = entry.stream;
  kernel["start_ns"] = json_number(entry.start_ns);
  kernel["end_ns"] = json_number(entry.end_ns);
  kernel["check"] = json::string(entry.outcome().data(), entry.outcome().size());
  if (!entry.check) return;
  kernel["changed_bytes"] = entry.check->changed_bytes;
  kernel["differing_bytes"] = entry.check->differing_bytes;
  kernel["unmodelled"] = json::array(entry.unmodelled.begin(), entry.unmodelled.end());
}

json::object describe(const Sampled& sampled) {
  json::object object{{"timed_blocks", sampled.timed_blocks}, {"error", json_number(sampled.error)}};
  if (sampled.like) object["like"] = *sampled.like;
  return object;
}

json::object describe(const Total& total) {
  json::object object{{"launches", total.launches},
                      {"failed", total.failed},
                      {"sm__cycles_active.max", json_number(total.cycles)},
                      {"gpu__time_duration.sum", json_number(total.nanoseconds)}};
  if (!total.name.empty()) object["name"] = total.name;
  return object;
}

json::array describe(const std::vector<Total>& totals) {
  json::array list;
  for (const Total& total : totals) list.push_back(describe(total));
  return list;
}

}  // namespace

json::value json_number(double value) {
  if (!std::isfinite(value)) return nullptr;
  if (std::trunc(value) == value && std::abs(value) < 0x1p63) return static_cast<std::int64_t>(value);
  return value;
}

std::string json_text(const json::object& report) { return printable(json::serialize(report)) + "\n"; }

json::object head_json(const GpuConfig& gpu, const std::vector<std::string>& settings) {
  const std::vector<std::string>& calibrated_on = gpu.calibrated_on;
  return {{"format", kFormat},
          {"gpu", gpu.name},
          {"gpu_basis", calibrated_on.empty() ? "published" : "calibrated"},
          {"calibrated_on", json::array(calibrated_on.begin(), calibrated_on.end())},
          {"set", json::array(settings.begin(), settings.end())}};
}

json::object kernel_json(const Results::Entry& entry) {
  const KernelResult& kernel = entry.kernel;
  json::object metrics;
  for (const auto& [name, value] : kernel.metrics.all()) metrics[name] = json_number(value);
  json::array units;
  for (const UnitLoad& load : kernel.units) units.push_back({{"unit", load.unit}, {"busy", json_number(load.busy)}});
  return {{"name", kernel.name},
          {"index", entry.index},
          {"grid", {kernel.grid.x, kernel.grid.y, kernel.grid.z}},
          {"block", {kernel.block.x, kernel.block.y, kernel.block.z}},
          {"blocks_per_sm", kernel.blocks_per_sm},
          {"occupancy_limit", kernel.occupancy_limit},
          {"units", std::move(units)},
          {"metrics", std::move(metrics)}};
}

std::string json_report(const Results& results) {
  json::array kernels;
  for (const Results::Entry& entry : results.kernels) {
    kernels.push_back(kernel_json(entry));
    if (results.captured_on) add_captured(entry, kernels.back().as_object());
    if (!entry.error.empty()) kernels.back().as_object()["error"] = entry.error;
    if (entry.kernel.sampled) kernels.back().as_object()["sampled"] = describe(*entry.kernel.sampled);
  }
  json::object report = head_json(results.gpu, results.settings);
  report["kernels"] = std::move(kernels);
  if (results.captured_on) {
    const Totals totals(results);
    report["captured_on"] = *results.captured_on;
    report["totals"] = {{"all", describe(totals.all)},
                        {"overlapped_ns", json_number(totals.overlapped_ns)},
                        {"by_kernel", describe(totals.by_kernel)},
                        {"by_range", describe(totals.by_range)}};
  }
  if (results.sampled) {
    const Totals totals(results);
    report["sampled"] = {{"timed_launches", totals.timed}, {"error", json_number(totals.error)}};
  }
  if (results.partial()) report["partial"] = true;
  json::object& host = report["host"].emplace_object();
  host["seconds"] = results.host_seconds;
  if (results.projection) host["projected_seconds"] = results.projection->seconds(results.host_seconds);
  return json_text(report);
}

}  // namespace smsim
