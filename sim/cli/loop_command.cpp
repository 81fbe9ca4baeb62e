#include <fmt/core.h>

#include <iostream>
#include <iterator>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/cli/view_flags.h"
#include "sim/config/load.h"
#include "sim/explain/loop.h"
#include "sim/explain/pasted.h"
#include "sim/target.h"
#include "traces/launch/linker.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

constexpr int kWarpsByDefault = 4;
constexpr int kArchitectureByDefault = 90;

void declare_loop(CommandLine& line) {
  line.add_value("warps", "N", "warps on the SM, 1 to 64 (default: 4, one for each scheduler)");
  line.add_value("kernel", "NAME", "the kernel, where there are several: its name, or a part that no other has");
  line.add_value("at", "ADDRESS",
                 "the innermost loop around this instruction (default: the longest, or the one with MMAs)");
  line.add_value("memory", "l1|l2|dram", "where global loads find their data (default: l1)");
  line.add_value("shared", "code|distinct|broadcast",
                 "shared addresses: from the code where it tells (default), or as given");
  declare_gpu(line);
  declare_settings(line);
  declare_json(line);
}

// Its place among the words, of which the first is the default.
int word_of(const CommandLine& line, const char* flag, const std::vector<std::string>& words) {
  const std::string word = lowercase(line.value(flag).value_or(words[0]));
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) line.fail(fmt::format("--{} cannot be `{}`{}", flag, word, suggestion(word, words)));
  return static_cast<int>(found - words.begin());
}

sass::Program program_of(const CommandLine& line) {
  const bool piped = line.operand() == "-";
  const std::string name = piped ? "stdin" : *line.operand();
  if (const std::string extension = lowercase(std::filesystem::path(name).extension().string());
      extension == ".toml" || extension == ".cu" || extension == ".ptx") {
    line.fail(
        fmt::format("{} is no machine code; give a cubin, as `nvcc -cubin -arch=sm_90` makes, or its SASS", name));
  }
  std::string bytes = piped ? read_all(std::cin, name) : read_file(name);
  if (!bytes.starts_with("\177ELF")) return explain::parse_pasted(bytes, name, line.value("kernel"));
  const sass::Cubin cubin(std::move(bytes), name);
  Launch launch;
  Linker(cubin, choose_kernel(line, cubin)).link(launch);
  return std::move(launch.kernel.program);
}

std::string perform_loop(const CommandLine& line) {
  if (!line.operand()) line.fail("name a cubin or a listing, or - for stdin");
  if (line.operand() != "-" || line.value("json") != "-") check_outputs(line, {"json"});
  explain::LoopOptions options;
  options.warps = line.whole_number("warps", 1, 64).value_or(kWarpsByDefault);
  if (const auto address = line.value("at")) options.at = instruction_at(line, *address);
  options.memory = std::array{Level::kL1, Level::kL2, Level::kDram}[word_of(line, "memory", {"l1", "l2", "dram"})];
  options.shared = static_cast<explain::SharedLanes>(word_of(line, "shared", {"code", "distinct", "broadcast"}));

  Kernel kernel;
  kernel.program = program_of(line);
  int& architecture = kernel.program.architecture;
  const GpuConfig gpu = load_gpu(
      line.has("gpu") ? *line.value("gpu") : nearest_gpu(architecture != 0 ? architecture : kArchitectureByDefault),
      line.repeated("set"));
  if (architecture == 0) architecture = gpu.architecture;
  note_generation(kernel, gpu);
  options.derive_stalls = needs_new_stalls(kernel, gpu);
  explain::SteadyState state = explain::find_steady_state(std::move(kernel.program), gpu, options);
  state.settings = line.repeated("set");
  return print_or_save(line, state);
}

}  // namespace

const Command kLoopCommand{"loop",
                           "CUBIN|LISTING",
                           "Give a loop's steady-state cycles, with no launch file",
                           R"(  smsim loop gemm.cubin --kernel sgemm --warps 8
  smsim loop gemm.cubin --at 0x4a0 --memory l2
  cuobjdump -sass gemm.cubin | smsim loop -
)",
                           declare_loop,
                           perform_loop};

}  // namespace smsim
