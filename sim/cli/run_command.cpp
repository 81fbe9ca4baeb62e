#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/cli/view_flags.h"
#include "sim/report/report.h"
#include "traces/support/files.h"

namespace smsim {
namespace {

void declare_run(CommandLine& line) {
  declare_execution(line);
  declare_settings(line);
  line.add_value("json", "FILE|-", "write every metric as JSON; - is stdout, in place of the summary");
  line.add_value("csv", "FILE|-", "the same as CSV");
  line.add_value("energy", "FILE|-", "write each unit's energy in each interval, as CSV");
  line.add_value("energy-interval", "CYCLES", "about how long those are (default 1000)");
  declare_views(line);
  declare_choice(line);
  declare_cache_state(line);
  line.add_switch("sample", "time only a few of the launches and waves that are alike, and estimate the error");
  declare_threads(line);
  line.add_value("project", "THREADS", "run on one thread, and add to the JSON the time that so many would take");
  line.add_switch("tick-every-cycle", "skip no idle cycle: slow, and gives the same results");
}

std::string run(const CommandLine& line) {
  check_files(line, {"json", "csv", "energy", "html", "timeline"});
  ProgressBar bar;
  Job job = job_of(line, bar);
  if (line.has("energy-interval") && !line.has("energy")) line.fail("--energy-interval needs --energy FILE");
  if (line.has("energy")) job.energy_interval = line.whole_number("energy-interval", 1, INT32_MAX).value_or(1000);
  job.sample = line.has("sample");
  for (const char* flag : {"dump-buffers", "energy", "html", "timeline"}) {
    if (job.sample && line.has(flag)) line.fail(std::string("--") + flag + " needs the whole run, so not --sample");
  }
  Projection projection;
  if (const auto threads = line.whole_number("project", 1, kMostHostThreads)) {
    if (line.has("threads") || !line.has("json")) line.fail("--project goes with --json, and not with --threads");
    projection.threads = *threads;
    job.projection = &projection;
    job.threads = 1;
  }
  job.interrupted = catch_interrupt();
  explain::Explainer explainer(explain_options_of(line));
  if (line.has("html") || line.has("timeline")) job.inspector = &explainer;
  if (line.has("source") && !line.has("html")) line.fail("--source is for --html");
  const Results results = simulate(job);
  if (!results.partial()) write_views(line, results);
  std::optional<std::string> printed;
  for (const auto& [flag, report] :
       {std::pair("json", &json_report), std::pair("csv", &csv_report), std::pair("energy", &energy_report)}) {
    const auto name = line.value(flag);
    if (name == "-") {
      printed = report(results);
    } else if (name) {
      write_file(*name, report(results));
    }
  }
  if (!printed) printed = text_report(results);
  if (results.partial()) {
    const bool lost = job.inspector != nullptr || job.dump_buffers;
    throw CheckFailed(std::string("interrupted, so the results are partial") +
                          (lost ? ", and its page, timeline or buffers are not written" : ""),
                      *printed, ExitStatus::kInterrupted);
  }
  return unless_some_failed(results, *printed);
}

}  // namespace

const Command kRunCommand{"run",
                          "INPUT",
                          "Simulate a launch file, a capture, a .smt or an Accel-Sim trace",
                          R"(  smsim run saxpy.toml
  smsim run saxpy.toml --gpu h200 --json result.json
  smsim run saxpy.smt --set sm_count=66
  smsim run step --range forward --first 1
  smsim run traces/kernelslist.g --gpu a100

A launch file, for `nvcc -cubin -arch=sm_90 scale.cu`:
  cubin = "scale.cubin"
  kernel = "scale"
  grid = [4096]
  block = [256]
  args = [{ buffer = "x" }, { f32 = 2.0 }]

  [[buffer]]
  name = "x"
  type = "f32"
  count = 1048576
)",
                          declare_run,
                          run};

}  // namespace smsim
