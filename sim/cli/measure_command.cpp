#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/cli/shipped.h"
#include "traces/capture/launch_export.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "validate/runner/measure.h"
#include "validate/runner/power_meter.h"
#include "validate/runner/worker.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;
using validate::Measurement;
using validate::Measurements;

void declare_measure(CommandLine& line) {
  line.allow_many_operands();
  line.add_value("output,o", "FILE|-", "write the results as JSON, adding to those in the file; - is stdout");
  line.add_switch("no-counters", "use only the SMs' own clocks, even where Nsight Compute would work");
  line.add_switch("cycles-only", "read no counters but cycles and time, which is much faster");
  line.add_repeated("metric", "NAME", "also read this counter of Nsight Compute; may be repeated");
  line.add_repeated("keep", "BUFFER", "record this buffer whole, after every run; may be repeated");
  line.add_value("runs", "N", "timed runs of each launch (default 7); the median counts");
  line.add_value("power", "SECONDS", "also repeat each launch for so long, and read the board's power");
  line.add_value("timeout", "SECONDS", "give up on a kernel after so long (default 10)");
  declare_launch_choice(line);
  line.add_value("worker", "DIR", "internal: be the child process that talks to the GPU");
}

validate::MeasureOptions options_of(const CommandLine& line) {
  validate::MeasureOptions options;
  options.worker = measuring_worker();
  options.counters = !line.has("no-counters");
  options.extra_metrics = line.repeated("metric");
  options.cycles_only = line.has("cycles-only");
  if ((!options.counters || options.cycles_only) && !options.extra_metrics.empty())
    line.fail("--metric needs counters");
  options.keep = line.repeated("keep");
  options.runs = line.whole_number("runs", 1, 1000).value_or(options.runs);
  options.most_seconds = line.number("timeout", 0.1, 86400).value_or(options.most_seconds);
  options.power_seconds = line.number("power", 0.6, 3600).value_or(0);
  return options;
}

// What `file` holds already. One file speaks for one GPU.
Measurements earlier_results(const fs::path& file, const validate::MeasureOptions& options) {
  if (is_stream(file) || !fs::is_regular_file(file) || fs::is_empty(file)) return {};
  Measurements earlier = validate::read_measurements(file);
  if (const std::string gpu = validate::identify_gpu(options).gpu; gpu != earlier.gpu) {
    throw InputError(fmt::format("{} was measured on \"{}\", and this is \"{}\"; name another file, or delete it",
                                 file.string(), earlier.gpu, gpu));
  }
  return earlier;
}

// A failure does not replace a result.
Measurements merged(Measurements fresh, const Measurements& earlier) {
  for (const auto& [name, result] : earlier.launches) {
    const auto [place, added] = fresh.launches.try_emplace(name, result);
    if (!added && !place->second.error.empty() && result.error.empty()) place->second = result;
  }
  return fresh;
}

std::string row_of(const Measurement& result) {
  if (!result.error.empty()) return "failed: " + result.error;
  const auto figure = [&](const char* name, double unit = 1) {
    const auto found = result.metrics.find(name);
    return found != result.metrics.end() ? fmt::format("{:.0f}", found->second / unit) : "-";
  };
  std::string notes = result.outputs.empty() ? "  wrote nothing" : "";
  if (result.metrics.contains(validate::kBoardPower)) notes += fmt::format("  {} W", figure(validate::kBoardPower));
  for (const auto& [name, output] : result.outputs) {
    if (!output.repeatable) notes += fmt::format("  {} differs between runs", name);
    if (!output.finite) notes += fmt::format("  {} is not finite", name);
  }
  return fmt::format("{:>10} {:>10} {:>13} {:>5}{}", figure(validate::kActiveCycles), figure(validate::kClockedCycles),
                     figure(validate::kInstructions), figure(validate::kClockRate, 1e6), notes);
}

std::string table_of(const Measurements& results) {
  std::size_t width = 6;
  for (const auto& entry : results.launches) width = std::max(width, entry.first.size());
  std::string text = fmt::format("{}\n\n{:{}} {:>10} {:>10} {:>13} {:>5}\n", results.gpu, "launch", width, "cycles",
                                 "clocked", "instructions", "MHz");
  for (const auto& [name, result] : results.launches) text += fmt::format("{:{}} {}\n", name, width, row_of(result));
  return text;
}

// A capture's launches become launch files in `scratch`.
std::vector<fs::path> launch_files(const CommandLine& line, const fs::path& scratch) {
  const capture::Choice choice = choice_of(line);
  std::vector<fs::path> files;
  for (const std::string& input : line.operands()) {
    if (capture::Folder::recognises(input)) {
      const capture::Folder folder(input);
      std::ranges::move(capture::export_launches(folder, folder.choose(choice), scratch), std::back_inserter(files));
    } else if (choice.kernel || choice.range || choice.first) {
      line.fail(fmt::format("--kernel, --range and --first choose from a capture, and {} is none", input));
    } else {
      files.emplace_back(input);
    }
  }
  return files;
}

std::string measure(const CommandLine& line) {
  if (const auto folder = line.value("worker")) {
    validate::work(*folder);
    return {};
  }
  if (line.operands().empty()) line.fail("name a launch file or a capture");
  // The output is read too, and what it holds is kept.
  check_names_of_outputs(line, {"output"});
  validate::MeasureOptions options = options_of(line);
  const TemporaryPath scratch;
  const std::vector<fs::path> launches = launch_files(line, scratch.path());
  const std::optional<std::string> output = line.value("output");
  const bool to_file = output && output != "-";
  const Measurements earlier = to_file ? earlier_results(*output, options) : Measurements{};
  Measurements results;
  {
    ProgressBar bar;
    bar.update("measuring", 0);
    options.progress = [&](const Measurements& so_far) {
      const bool last = so_far.launches.size() == launches.size();
      if (to_file && (last || !is_stream(*output))) write_file(*output, validate::to_json(merged(so_far, earlier)));
      bar.update("measuring", static_cast<double>(so_far.launches.size()) / static_cast<double>(launches.size()));
    };
    results = validate::measure(launches, options);
  }
  std::string printed = output == "-" ? validate::to_json(results) : table_of(results);
  const auto failed =
      std::ranges::count_if(results.launches, [](const auto& each) { return !each.second.error.empty(); });
  if (failed > 0) throw CheckFailed(fmt::format("{} of {} launches failed", failed, launches.size()), printed);
  return printed;
}

}  // namespace

const Command kMeasureCommand{"measure",
                              "LAUNCH...",
                              "Run launch files or captures on this machine's GPU",
                              R"(  smsim measure saxpy.toml
  smsim measure kernels/*.toml -o kernels/measured.json && smsim validate kernels
  smsim measure step --first 1 --cycles-only
  smsim measure chase.toml --no-counters --keep cycles -o -
)",
                              declare_measure,
                              measure};

}  // namespace smsim
