#include "sim/cli/commands.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <thread>

#include "sim/cli/progress_bar.h"
#include "sim/config/load.h"
#include "sim/report/report.h"
#include "sim/simulate.h"
#include "traces/support/files.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

constexpr int kMostHostThreads = 4096;

void declare_execution(CommandLine& line) {
  line.add_value("gpu", "NAME|FILE", "a built-in GPU or a TOML file (default: by the code's architecture)");
  line.add_value("dump-buffers", "DIR", "write each buffer after the launch as DIR/NAME.bin");
}

void declare_settings(CommandLine& line) {
  line.add_repeated("set", "KEY=VALUE", "change one parameter of the GPU; may be repeated");
}

void declare_run(CommandLine& line) {
  declare_execution(line);
  declare_settings(line);
  line.add_value("json", "FILE|-", "write every metric as JSON; - is stdout, in place of the summary");
  line.add_value("csv", "FILE|-", "the same as CSV");
  line.add_value("kernel", "INDEX|PATTERN", "only this kernel (from 0), or those whose name holds the pattern");
  line.add_switch("cold", "empty L2 before every kernel, as Nsight Compute does");
  line.add_value("threads", "N", "host threads (default: all); results do not depend on it");
  line.add_switch("tick-every-cycle", "skip no idle cycle: slow, and gives the same results");
}

void declare_trace(CommandLine& line) {
  line.add_value("output,o", "OUT.smt", "the trace to write");
  declare_execution(line);
}

int threads_of(const CommandLine& line) {
  const auto text = line.value("threads");
  if (!text) return static_cast<int>(std::thread::hardware_concurrency());
  int threads = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, threads).ptr != end || threads < 1 || threads > kMostHostThreads) {
    line.fail(fmt::format("--threads takes a whole number from 1 to {}, not `{}`", kMostHostThreads, *text));
  }
  return threads;
}

// Runs `work` on the job that the command line gives, under a progress bar.
template <class Work>
auto with_job(const CommandLine& line, Work work) {
  ProgressBar bar;
  Job job;
  job.input = *line.operand();
  job.gpu = line.value("gpu");
  job.settings = line.repeated("set");
  job.kernel = line.value("kernel");
  job.threads = threads_of(line);
  job.cold = line.has("cold");
  job.tick_every_cycle = line.has("tick-every-cycle");
  job.dump_buffers = line.value("dump-buffers");
  job.progress = [&](const std::string& kernel, double done) { bar.update(kernel, done); };
  return work(job);
}

// Before a long run, not after it.
void check_files(const CommandLine& line, std::initializer_list<const char*> output_flags) {
  if (!line.operand()) line.fail("name a file to read");
  const auto identity = [](const std::string& name) {
    return name == "-" || fs::is_other(name) ? fs::path(name) : fs::weakly_canonical(fs::absolute(name));
  };
  std::vector<fs::path> taken{identity(*line.operand())};
  if (const auto gpu = line.value("gpu"); gpu && fs::exists(*gpu)) taken.push_back(identity(*gpu));
  for (const char* flag : output_flags) {
    const auto name = line.value(flag);
    if (!name) continue;
    if (std::ranges::find(taken, identity(*name)) != taken.end()) {
      line.fail(fmt::format("--{} {} would overwrite an input or another output", flag, *name));
    }
    taken.push_back(identity(*name));
    if (*name != "-") check_writable(*name);
  }
}

std::string run(const CommandLine& line) {
  check_files(line, {"json", "csv"});
  const Results results = with_job(line, simulate);
  std::optional<std::string> printed;
  for (const auto& [flag, report] : {std::pair("json", &json_report), std::pair("csv", &csv_report)}) {
    const auto name = line.value(flag);
    if (name == "-") {
      printed = report(results);
    } else if (name) {
      write_file(*name, report(results));
    }
  }
  return printed ? *printed : text_report(results);
}

std::string trace(const CommandLine& line) {
  check_files(line, {"output"});
  const std::string output = line.value("output").value_or("-");
  if (output == "-") line.fail("name the trace to write: -o OUT.smt");
  const std::uint64_t bytes = with_job(line, [&](const Job& job) { return save_trace(job, output); });
  return fmt::format("Wrote {} ({} bytes). `smsim run` replays it.\n", output, fmt::group_digits(bytes));
}

std::string config(const CommandLine& line) {
  if (line.operand()) return describe_gpu(*line.operand(), line.repeated("set"));
  if (line.has("set")) line.fail("--set needs a GPU to change, as in `smsim config h100 --set sm_count=66`");
  std::string text;
  for (const std::string& name : builtin_gpus()) {
    const GpuConfig gpu = load_gpu(name);
    text += fmt::format("{:10}sm_{}, {} SMs\n", name, gpu.architecture, gpu.sm_count);
  }
  return text;
}

constexpr std::array<Command, 3> kCommands{{
    {"run", "INPUT", "Simulate a launch file (.toml) or a trace (.smt)",
     R"(  smsim run saxpy.toml
  smsim run saxpy.toml --gpu h200 --json result.json
  smsim run saxpy.smt --set sm_count=66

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
     declare_run, run},
    {"trace", "LAUNCH -o OUT.smt", "Execute a launch file and save its trace, which replays faster",
     "  smsim trace saxpy.toml -o saxpy.smt\n", declare_trace, trace},
    {"config", "[NAME|FILE]", "List the GPUs, or print one with every parameter explained",
     "  smsim config\n  smsim config h100 > mine.toml\n", declare_settings, config},
}};

}  // namespace

std::span<const Command> commands() { return kCommands; }

}  // namespace smsim
