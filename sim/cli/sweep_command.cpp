// `sweep`, and `sensitivity`, which is a sweep that smsim writes itself.
#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/study/delegation.h"
#include "sim/study/sensitivity.h"
#include "sim/study/sweep.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

study::Progress shown_on(ProgressBar& bar) {
  return [&](const std::string& stage, double done) { bar.update(stage, done); };
}

void declare_sweep(CommandLine& line) {
  line.add_value("output,o", "DIR",
                 "the folder for results.csv and index.html; what it holds already is not run again");
  line.add_value("threads", "N", "points to run at once (default: one for each core)");
  line.add_switch("check", "only check the study, and say how much there is to run; needs no -o");
  line.add_value("dask", "ADDRESS|slurm:JOBS", "run the points on a Dask cluster; needs the Python package's smsim");
  line.add_switch("delegate", "internal: write the tasks to stdout, and read their outcomes");
  line.add_switch("task", "internal: do the task on stdin");
}

std::string sweep(const CommandLine& line) {
  if (line.has("task")) return study::perform_order(std::cin);
  if (line.has("dask")) line.fail("--dask needs the smsim command that the Python package installs");
  if (!line.operand()) line.fail("name a study file");
  const TemporaryPath scratch;
  const std::string folder = line.value("output").value_or(line.has("check") ? scratch.path().string() : "-");
  if (folder == "-") line.fail("name the folder for the results: -o DIR");
  const int threads = threads_of(line);
  ProgressBar bar;
  study::Sweep sweep(study::load_study(*line.operand()), folder, shown_on(bar));
  if (line.has("check")) {
    const std::string work = fmt::format("To do: {} and {}.\n", counted(sweep.traces().size(), "trace"),
                                         counted(sweep.points().size(), "point"));
    if (sweep.refused() == 0) return work;
    throw CheckFailed(fmt::format("{} cannot run", counted(sweep.refused(), "point")), work, ExitStatus::kBadInput);
  }
  if (line.has("delegate")) {
    study::delegate(sweep, std::cin, std::cout, shown_on(bar));
  } else {
    sweep.run(threads);
  }
  const study::Table table = sweep.table();
  write_reports(table, folder);
  const std::string printed = fmt::format("{}.\n{}\nWrote {} and index.html.\n", sweep.tally(), text_report(table),
                                          (fs::path(folder) / "results.csv").string());
  if (table.failures() > 0)
    throw CheckFailed(fmt::format("{} of {} rows failed", table.failures(), table.rows.size()), printed);
  return printed;
}

void declare_sensitivity(CommandLine& line) {
  line.allow_many_operands();
  line.add_value("gpu", "NAME|FILE", "a built-in GPU or a TOML file (default: by the first input's architecture)");
  declare_settings(line);
  line.add_value("compare", "FIGURE", "time (the default), cycles, energy or register_energy");
  line.add_value("factor", "X", "try each number divided and multiplied by this (default 2)");
  line.add_repeated("only", "PATTERN", "try only this table, or the keys that match; may be repeated");
  line.add_value("csv", "FILE|-", "write the whole ranking as CSV; - is stdout, in place of the text");
  line.add_value("output,o", "DIR", "keep every run there, as `sweep` does, so that none is done twice");
  declare_launch_choice(line);
  declare_cache_state(line);
  line.add_value("threads", "N", "points to run at once (default: one for each core)");
}

std::string sensitivity(const CommandLine& line) {
  if (!line.operand()) line.fail("name the kernels: launch files, captures or traces");
  check_outputs(line, {"csv"});
  const double factor = line.number("factor", 1.001, 1000).value_or(2);
  ProgressBar bar;
  study::Study base{
      "Sensitivity", {}, job_of(line, bar), {}, {study::measure_named(line.value("compare").value_or("time"))}};
  const int threads = std::exchange(base.common.threads, 1);
  for (const std::string& input : line.operands()) base.inputs.push_back({input, fs::absolute(input)});
  for (std::size_t input = 0; input < base.inputs.size(); ++input) {
    const std::string gpu = study::inspect(base.job(input, 0)).gpu;
    if (!base.common.gpu) base.common.gpu = gpu.empty() ? simulate(base.job(input, 0)).gpu.name : gpu;
  }
  study::Sensitivity ranking(base, factor, line.repeated("only"));
  const TemporaryPath scratch;
  // Ctrl-C would leave the traces there.
  const auto progress = [&, interrupted = catch_interrupt()](const std::string& stage, double done) {
    if (*interrupted) throw CheckFailed("interrupted", "", ExitStatus::kInterrupted);
    bar.update(stage, done);
  };
  study::Sweep sweep(ranking.study, line.value("output").value_or(scratch.path()), progress);
  sweep.run(threads);
  const study::Table table = sweep.table();
  if (const auto folder = line.value("output")) write_reports(table, *folder);
  for (const study::Row& row : table.rows) {
    if (row.design == 0 && !row.error.empty())
      throw KernelFault(fmt::format("{}: {}", base.inputs[row.input].name, row.error));
  }
  ranking.rank(table);
  const auto csv = line.value("csv");
  if (csv == "-") return csv_report(ranking);
  if (csv) write_file(*csv, csv_report(ranking));
  return text_report(ranking);
}

}  // namespace

const Command kSweepCommand{"sweep",
                            "STUDY.toml -o DIR",
                            "Run kernels over many designs, into a table and plots",
                            R"(  smsim sweep banks.toml -o banks

A study file:
  inputs = ["kernels/*.toml"]
  gpu = "h100"

  [axes]
  register_file.banks = [2, 4, 8]
  register_file.reuse = [true, false]
)",
                            declare_sweep,
                            sweep};

const Command kSensitivityCommand{"sensitivity",
                                  "INPUT...",
                                  "Rank the parameters by how much each moves some kernels",
                                  R"(  smsim sensitivity saxpy.toml
  smsim sensitivity kernels/*.toml --only l2 --only dram --factor 1.25 --csv ranking.csv
)",
                                  declare_sensitivity,
                                  sensitivity};

}  // namespace smsim
