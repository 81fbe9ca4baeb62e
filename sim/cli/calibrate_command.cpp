#include <fmt/core.h>

#include <filesystem>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/cli/shipped.h"
#include "sim/config/load.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "validate/calibration/fit.h"
#include "validate/calibration/folder.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

constexpr int kRuns = 5;

void declare_calibrate(CommandLine& line) {
  line.add_value("output,o", "GPU.toml", "the configuration to write");
  line.add_value("measurements", "DIR", "where the measurements are kept (default: GPU.measured)");
  line.add_switch("measure-only", "stop after measuring, to fit elsewhere");
  line.add_switch("fit-only", "use the measurements as they are, with no GPU");
  line.add_switch("no-counters", "use only the SMs' own clocks, even where Nsight Compute would work");
  line.add_value("base", "NAME|FILE", "the GPU to start from and to inherit from (default: the nearest built-in one)");
  line.add_value("threads", "N", "kernels to compile or execute at once (default: one for each core)");
}

// Before anything long.
void check_flags(const CommandLine& line) {
  if (line.operand()) line.fail("calibrate takes only flags; name the configuration with -o");
  if (line.value("output") == "-") line.fail("-o needs a file");
  if (line.has("measure-only")) {
    if (line.has("fit-only")) line.fail("--measure-only and --fit-only leave nothing to do");
    if (line.has("base")) line.fail("--base is for the fit");
    if (line.has("output") == line.has("measurements")) line.fail("--measure-only takes either --measurements or -o");
    return;
  }
  if (!line.has("output")) line.fail("name the configuration to write with -o");
  if (const auto base = line.value("base")) load_gpu(*base);
  check_outputs(line, {"output"});
}

// A file is found from the one that extends it.
std::string seen_from(const fs::path& output, const std::string& base) {
  if (is_builtin(base)) return base;
  return fs::path(".") / fs::proximate(base, fs::absolute(output).parent_path());
}

std::string calibrate(const CommandLine& line) {
  check_flags(line);
  const fs::path output = line.value("output").value_or("");
  const fs::path suite = shipped_data() / "microbench" / "calibration";
  ProgressBar bar;
  calibration::FitJob job;
  job.folder = line.value("measurements").value_or(fs::path(output).replace_extension(".measured"));
  if (job.folder == output) line.fail("the configuration and the measurements need different names");
  if (fs::is_regular_file(job.folder))
    line.fail(fmt::format("{} is a file, and the measurements are a whole folder", job.folder.string()));
  job.rules = calibration::read_rules(suite / calibration::kParametersFile);
  job.base = line.value("base");
  job.counters = !line.has("no-counters");
  job.workforce = {threads_of(line), [&](const std::string& stage, double done) { bar.update(stage, done); }};
  if (!line.has("fit-only")) {
    validate::MeasureOptions options;
    options.worker = measuring_worker();
    options.counters = job.counters;
    options.runs = kRuns;
    calibration::measure_into(job.folder, suite, options, job.workforce);
  }
  if (line.has("measure-only")) return fmt::format("The measurements are in {}\n", job.folder.string());

  if (!is_stream(output)) job.journal = output.string() + ".unfinished";
  const calibration::Calibration result = calibration::fit(job);
  write_file(output, config_text(result, seen_from(output, result.base)));
  if (job.journal) fs::remove(*job.journal);
  return fmt::format("{}\nWrote {}, for --gpu.\n", text_report(result), output.string());
}

}  // namespace

const Command kCalibrateCommand{"calibrate",
                                "-o GPU.toml",
                                "Turn this machine's GPU into a configuration",
                                R"(  smsim calibrate -o my.toml && smsim run gemm.toml --gpu my.toml
  smsim calibrate --measure-only --measurements b200          # on the GPU's machine, then
  smsim calibrate --fit-only --measurements b200 -o my.toml   # on any other
)",
                                declare_calibrate,
                                calibrate};

}  // namespace smsim
