#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>
#include <cmath>
#include <set>

#include "sim/report/json_values.h"
#include "validate/published/comparison.h"
#include "validate/published/sheet.h"

namespace smsim::published {
namespace {

namespace json = boost::json;

constexpr int kFormat = 1;
constexpr std::array kTrusts{"high", "medium", "low"};

std::string shown(std::optional<double> value) {
  if (!value) return "-";
  const double scale = *value >= 1000 ? 1 : (*value >= 10 ? 10 : 100);
  return fmt::format("{}", std::round(*value * scale) / scale);
}

json::value number(std::optional<double> value) { return value ? json::value(*value) : json::value(); }
json::value text(const Row& row, const char* key) { return row.has(key) ? json::value(row.text(key)) : json::value(); }
json::array list(const Row& row, const char* key) { return json::value_from(row.list(key)).as_array(); }

std::string part_heading(const Row& row) {
  return fmt::format("\n{}, on {}{}{}\n", row.text("part"), row.text("gpu"), row.has("set") ? " with " : "",
                     fmt::join(row.list("set"), ", "));
}

std::string remarks(const Row& row) {
  std::string text;
  const auto add = [&](const char* label, const char* key) {
    if (row.has(key)) text += fmt::format("{:41}{}{}\n", "", label, fmt::join(row.list(key), ", "));
  };
  add("* set from this: ", "sets");
  add("* decided by ", "given");
  add("", "note");
  return text;
}

std::string compared_rows(const Comparison& comparison) {
  std::string text =
      fmt::format("{:>10} {:>10} {:>7}  {:8}{}\n", "published", "simulated", "error", "trust", "what [source]");
  std::string heading;
  std::string pending;  // a run of rows has its remarks once, after the last
  for (const Figure& figure : comparison.figures) {
    const std::optional<double> error = figure.error();
    if (!error) continue;
    const Row& row = figure.row;
    if (remarks(row) != pending || part_heading(row) != heading) text += pending;
    pending = remarks(row);
    if (part_heading(row) != heading) text += heading = part_heading(row);
    text += fmt::format("{:>10} {:>10} {:+6.1f}%{} {:8}{}, in {} [{}]\n", row.text("value"), shown(figure.simulated),
                        *error, figure.fitted() ? '*' : ' ', row.text("trust"), row.text("what"), row.text("unit"),
                        row.text("source"));
  }
  return text + pending;
}

std::string other_rows(const Comparison& comparison, bool rejected) {
  std::string text;
  for (const Figure& figure : comparison.figures) {
    const Row& row = figure.row;
    if (figure.error() || figure.rejected() != rejected) continue;
    text += fmt::format("  {}: {}, {} {} ({}) [{}]\n      {}\n", row.text("part"), row.text("what"), row.text("value"),
                        row.text("unit"), figure.simulated ? "simulated " + shown(figure.simulated) : row.text("trust"),
                        row.text("source"), row.text(rejected ? "breaks" : "left_out"));
  }
  if (text.empty()) return "";
  return (rejected ? "\nRejected, with the limit that each breaks. Nothing is fitted to these.\n" : "\nLeft out\n") +
         text;
}

std::string ptx_rows(const Comparison& comparison) {
  if (comparison.ptx_timings.empty()) return "";
  constexpr auto kLine = "  {:42}{:>9} {:>9} {:>9} {:>8}  {:10}{}\n";
  std::string text =
      "\nThe A100 tables of Abdelkhalik et al., arXiv 2208.11174, in cycles. They time about three PTX instructions "
      "between "
      "two\nclock reads, and wmma in a loop. `their way` simulates that for the SASS that they name; an entry that is "
      "neither\nthat SASS's interval nor its latency is an artefact of the method. Nothing is fitted to these.\n\n";
  text += fmt::format(kLine, "PTX", "published", "their way", "interval", "latency", "it is", "SASS");
  for (const PtxTiming& timing : comparison.ptx_timings) {
    const Row& row = timing.row;
    text += fmt::format(kLine, row.text("ptx"),
                        fmt::format("{}{}{}", row.text("value"), row.has("most") ? "-" : "", row.text("most")),
                        shown(timing.their_way), shown(timing.interval), shown(timing.latency), timing.kind,
                        row.has("left_out") ? "left out: " + row.text("left_out") : row.text("sass"));
  }
  return text;
}

std::string credits(const Comparison& comparison) {
  std::set<std::string> lines;
  for (const Figure& figure : comparison.figures)
    lines.insert(fmt::format("  {:14}{}\n", figure.row.text("source"), figure.row.text("credit")));
  return fmt::format("\nSources\n{}", fmt::join(lines, ""));
}

std::string summary(const Comparison& comparison) {
  const auto cell = [](const Errors& errors) {
    return errors.rows == 0 ? std::string("-") : fmt::format("{:.1f}% of {:3}", errors.mean, errors.rows);
  };
  constexpr auto kLine = "  {:20}{:>14}{:>18}{:>15}{:>15}\n";
  std::string text =
      "\nMean error and number of rows, by trust. A row marked * was used to set a parameter, or its listing "
      "decides it.\n";
  text += fmt::format(kLine, "", "high", "high without *", "medium", "low");
  for (const std::string& name : comparison.generations) {
    text += fmt::format(kLine, name, cell(comparison.errors(name, "high", true)),
                        cell(comparison.errors(name, "high", false)), cell(comparison.errors(name, "medium", true)),
                        cell(comparison.errors(name, "low", true)));
  }
  return text;
}

json::object describe(const Errors& errors) {
  const auto some = [&](double value) { return errors.rows == 0 ? json::value() : json::value(value); };
  return {
      {"rows", errors.rows}, {"mean_error_percent", some(errors.mean)}, {"worst_error_percent", some(errors.worst)}};
}

json::object describe(const Figure& figure) {
  const Row& row = figure.row;
  json::object object{{"published", row.number("value")},
                      {"simulated", number(figure.simulated)},
                      {"error_percent", number(figure.error())},
                      {"fitted", figure.fitted()},
                      {"set", list(row, "set")},
                      {"parameters_set_from_it", list(row, "sets")}};
  for (const char* key :
       {"generation", "part", "gpu", "what", "unit", "trust", "credit", "given", "note", "left_out", "breaks"})
    object[key] = text(row, key);
  return object;
}

json::object describe(const PtxTiming& timing) {
  const Row& row = timing.row;
  return {{"ptx", row.text("ptx")},
          {"sass", text(row, "sass")},
          {"published", row.number("value")},
          {"published_most", row.number("most", row.number("value"))},
          {"their_way", number(timing.their_way)},
          {"interval", number(timing.interval)},
          {"latency", number(timing.latency)},
          {"kind", timing.kind},
          {"left_out", text(row, "left_out")}};
}

}  // namespace

std::string text_report(const Comparison& comparison) {
  return compared_rows(comparison) + ptx_rows(comparison) + other_rows(comparison, true) +
         other_rows(comparison, false) + credits(comparison) + summary(comparison);
}

std::string json_report(const Comparison& comparison) {
  json::array generations;
  for (const std::string& name : comparison.generations) {
    json::object generation{{"name", name}, {"high_not_fitted", describe(comparison.errors(name, "high", false))}};
    for (const char* trust : kTrusts) generation[trust] = describe(comparison.errors(name, trust, true));
    generations.push_back(std::move(generation));
  }
  json::array rows;
  for (const Figure& figure : comparison.figures) rows.push_back(describe(figure));
  json::array timings;
  for (const PtxTiming& timing : comparison.ptx_timings) timings.push_back(describe(timing));
  return json_text({{"format", kFormat}, {"generations", generations}, {"rows", rows}, {"a100_ptx_timings", timings}});
}

std::string text_report(const Sheet& sheet) {
  const GpuConfig& gpu = sheet.gpu;
  const SmConfig& sm = gpu.sm;
  std::string text = fmt::format(
      "{}{}{}: sm_{}, {}\n\n"
      "  {} SMs at {} MHz, each with {} sub-cores, {} warps, {} blocks and {} registers\n"
      "  L1 {} KiB, of which up to {} is shared memory; L2 {} MiB; DRAM {:.0f} GB/s at its peak\n\n"
      "The rest is simulated. A latency is in cycles to a dependent instruction of the same kind, and an interval in\n"
      "cycles between a sub-core's independent ones, with every sub-core busy.\n",
      gpu.name, sheet.settings.empty() ? "" : " with ", fmt::join(sheet.settings, ", "), gpu.architecture, gpu.basis(),
      gpu.sm_count, sm.clock_mhz, sm.sub_cores, sm.warps, sm.blocks, sm.registers, sm.lsu.l1.size_kib,
      std::ranges::max(sm.carve_outs_kib), shown(gpu.memory.l2.size_kib / 1024.0),
      gpu.memory.dram.clock_mhz * gpu.memory.dram.bus_bits / 4000);
  std::string section;
  for (const SheetEntry& entry : sheet.entries) {
    if (entry.section != section)
      text += fmt::format("\n{:48}{:>8} {:>9} {:>11}\n", section = entry.section, "latency", "interval", "throughput");
    text += fmt::format("  {:46}{:>8} {:>9} {:>11} {}\n", entry.what, shown(entry.latency), shown(entry.interval),
                        shown(entry.rate), entry.unit);
  }
  return text;
}

std::string json_report(const Sheet& sheet) {
  json::array entries;
  for (const SheetEntry& entry : sheet.entries) {
    entries.push_back({{"section", entry.section},
                       {"what", entry.what},
                       {"latency", number(entry.latency)},
                       {"interval", number(entry.interval)},
                       {"throughput", number(entry.rate)},
                       {"unit", entry.unit}});
  }
  return json_text(
      {{"format", kFormat}, {"gpu", sheet.gpu.name}, {"set", json::value_from(sheet.settings)}, {"sheet", entries}});
}

}  // namespace smsim::published
