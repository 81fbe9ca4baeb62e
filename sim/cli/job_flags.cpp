#include "sim/cli/job_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "sim/cli/commands.h"
#include "traces/sass/cubin.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {

int threads_of(const CommandLine& line) {
  return line.whole_number("threads", 1, kMostHostThreads).value_or(std::thread::hardware_concurrency());
}

const std::atomic<bool>* catch_interrupt() {
  static std::atomic<bool> interrupted = false;
  const auto handler = [](int signal) {
    interrupted = true;
    std::signal(signal, SIG_DFL);
  };
  if (std::signal(SIGINT, handler) == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  return &interrupted;
}

void declare_gpu(CommandLine& line) {
  line.add_value("gpu", "NAME|FILE", "a built-in GPU or a TOML file (default: by the code's architecture)");
}

void declare_cache_state(CommandLine& line) {
  line.add_switch("cold", "empty L2 before every kernel, as Nsight Compute does");
  line.add_switch("warm", "time each kernel after a run of itself, as in a loop of launches");
}

void declare_threads(CommandLine& line) {
  line.add_value("threads", "N", "host threads (default: all); results do not depend on it");
}

void declare_execution(CommandLine& line) {
  declare_gpu(line);
  line.add_value("dump-buffers", "DIR", "write each buffer after the launch as DIR/NAME.bin");
}

void declare_launch_choice(CommandLine& line) {
  line.add_value("kernel", "INDEX|PATTERN",
                 "only this launch (from 0), these (3-7), or those whose name holds the pattern");
  line.add_value("range", "PATTERN", "of a capture, only launches in an NVTX range whose path holds the pattern");
  line.add_value("first", "N", "of a capture, only the first N of each kernel and shape");
}

capture::Choice choice_of(const CommandLine& line) {
  return {line.value("kernel"), line.value("range"), line.whole_number("first", 1, INT32_MAX)};
}

void declare_choice(CommandLine& line) {
  declare_launch_choice(line);
  line.add_value("cubin", "FILE", "the code that an Accel-Sim trace was made from, for its control bits");
}

void declare_settings(CommandLine& line) {
  line.add_repeated("set", "KEY=VALUE", "change one parameter of the GPU; may be repeated");
}

void declare_json(CommandLine& line) {
  line.add_value("json", "FILE|-", "write the same as JSON; - is stdout, in place of the text");
}

std::uint32_t choose_kernel(const CommandLine& line, const sass::Cubin& cubin) {
  const std::optional<std::string> wanted = line.value("kernel");
  std::vector<std::uint32_t> kernels;
  std::string names;
  for (std::uint32_t index = 0; index < cubin.symbols().size(); ++index) {
    if (cubin.symbols()[index].kind != sass::Symbol::Kind::kKernel) continue;
    const std::string name = demangle(cubin.symbols()[index].name);
    if (wanted && name.find(*wanted) == std::string::npos) continue;
    kernels.push_back(index);
    if (kernels.size() <= 20) names += "\n  " + name;
  }
  // A whole name goes before a part of another.
  const auto is_named = [&](const sass::Symbol& symbol) {
    return symbol.kind == sass::Symbol::Kind::kKernel && names_symbol(*wanted, symbol.name);
  };
  if (wanted && (kernels.size() != 1 || std::ranges::any_of(cubin.symbols(), is_named)))
    return cubin.find_symbol(*wanted, sass::Symbol::Kind::kKernel);
  if (kernels.size() != 1)
    throw InputError(fmt::format("{} has {} kernels; --kernel picks one{}", cubin.name(), kernels.size(), names));
  return kernels[0];
}

std::string unless_some_failed(const Results& results, std::string printed) {
  const auto failed = std::ranges::count_if(results.kernels, [](const auto& entry) { return !entry.error.empty(); });
  if (failed == 0) return printed;
  const std::string reason = fmt::format("{} of {} launches failed", failed, results.kernels.size());
  const auto damaged = std::ranges::find_if(results.kernels, &Results::Entry::damaged);
  if (damaged == results.kernels.end()) throw CheckFailed(reason, printed);
  throw CheckFailed(fmt::format("{}, and {}", reason, damaged->error), printed, ExitStatus::kBadInput);
}

Job job_of(const CommandLine& line, ProgressBar& bar) {
  Job job;
  job.input = *line.operand();
  job.gpu = line.value("gpu");
  job.settings = line.repeated("set");
  const capture::Choice choice = choice_of(line);
  job.kernel = choice.kernel;
  job.range = choice.range;
  job.first = choice.first;
  job.threads = threads_of(line);
  job.cold = line.has("cold");
  job.warm = line.has("warm");
  if (job.warm && job.cold) line.fail("give --warm or --cold, not both");
  job.tick_every_cycle = line.has("tick-every-cycle");
  job.dump_buffers = line.value("dump-buffers");
  job.cubin = line.value("cubin");
  job.progress = [&](const std::string& kernel, double done) { bar.update(kernel, done); };
  return job;
}

}  // namespace smsim
