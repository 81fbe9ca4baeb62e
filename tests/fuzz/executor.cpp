#include <cstring>
#include <map>
#include <sstream>

#include "fuzz/fuzz.h"
#include "sim/config/load.h"
#include "sim/explain/explainer.h"
#include "sim/explain/views.h"
#include "sim/report/report.h"
#include "sim/target.h"
#include "traces/exec/executor.h"
#include "traces/exec/survey.h"
#include "traces/format/memory_trace.h"
#include "traces/launch/launch_file.h"
#include "traces/support/error.h"

namespace smsim::fuzz {
namespace {

struct Edit {
  std::uint8_t kind;
  std::uint8_t part;
  std::uint16_t place;
  std::int32_t value;
};

void edit_operand(sass::Operand& operand, const Edit& edit) {
  using enum sass::OperandKind;
  const auto number = static_cast<std::uint8_t>(edit.value);
  if (operand.kind == kRegister || operand.kind == kUniformRegister) operand.reg = number;
  if (operand.kind == kPredicate || operand.kind == kUniformPredicate) operand.invert = !operand.invert;
  if (operand.kind == kInteger || operand.kind == kAddress || operand.kind == kDescriptor) operand.value ^= edit.value;
}

void edit_bytes(std::vector<std::byte>& bytes, const Edit& edit) {
  if (!bytes.empty()) bytes[edit.place % bytes.size()] ^= static_cast<std::byte>(edit.value);
}

void apply(const Edit& edit, Launch& launch) {
  std::vector<sass::Instruction>& code = launch.kernel.program.code;
  sass::Instruction& instruction = code[edit.place % code.size()];
  const int kind = edit.kind % 8;
  if (kind == 0) edit_bytes(launch.parameters, edit);
  if (kind == 1 && !launch.allocations.empty())
    edit_bytes(launch.allocations[edit.part % launch.allocations.size()].bytes, edit);
  if (kind == 2) instruction = code[static_cast<std::uint32_t>(edit.value) % code.size()];
  if (kind > 2 && !instruction.operands.empty())
    edit_operand(instruction.operands[edit.part % instruction.operands.size()], edit);
}

}  // namespace

GpuConfig small_gpu(int architecture) {
  static std::map<int, GpuConfig> gpus;
  if (!gpus.contains(architecture)) {
    const std::vector<std::string> settings{"sm_count=2", "gpc_count=1", "l2.slices=2", "l2.size_kib=64"};
    gpus[architecture] = load_gpu(gpu_for({}, architecture), settings);
  }
  return gpus[architecture];
}

void time_trace(Trace& trace, bool explained) {
  Results results;
  results.gpu = small_gpu(trace.kernel().program.architecture);
  check_units(trace.kernel(), results.gpu);
  explain::Explainer explainer({});
  RunOptions options;
  options.progress = [windows = 0](double) mutable {
    if (++windows > 200) throw KernelFault("it takes too long");
  };
  if (explained) options.inspector = &explainer;
  results.kernels.push_back({0, Gpu(results.gpu).run(trace, options)});
  text_report(results);
  json_report(results);
  if (!explained) return;
  explain::explanation_text(results, {.listed = 100, .at = {}});
  explain::explanation_json(results);
}

void execute_and_time(Launch& launch, std::uint64_t instructions) {
  Executor executor(launch,
                    {.sm_count = 2, .resident_blocks = 2, .instruction_limit = instructions, .printed = nullptr});
  MemoryTrace trace(launch.kernel);
  while (auto frame = executor.next_frame()) trace.add(std::move(*frame));
  time_trace(trace, launch.kernel.program.code.size() % 4 == 0);
}

void execute_listing(const std::string& text) {
  Launch launch;
  sass::Program& program = launch.kernel.program;
  std::istringstream lines(text + "\nEXIT");
  if (!(lines >> program.architecture) || program.architecture < 75 || program.architecture > 120) return;
  for (std::string line; std::getline(lines >> std::ws, line);) {
    try {
      sass::Instruction instruction = sass::parse_instruction(line, {0, std::uint64_t{0x7f2} << 41});
      if (!exec::refusal_of(instruction, program.architecture)) program.code.push_back(std::move(instruction));
    } catch (const InputError&) {
      continue;
    }
  }
  launch.kernel.block.x = 128;
  launch.kernel.static_shared = 8 << 10;
  launch.kernel.barriers = 16;
  // So that a register that is 0 is a good address.
  launch.allocations.push_back({"low", 0, std::vector<std::byte>(8 << 10)});
  execute_and_time(launch);
}

void execute_edited(const std::string& text) {
  static std::map<std::string, Launch> launches;
  const std::string name = text.substr(0, text.find('\n'));
  if (!launches.contains(name)) launches.emplace(name, load_launch(SMSIM_SOURCE_DIR "/" + name));
  Launch launch = launches.at(name);
  launch.kernel.grid = launch.kernel.cluster.value_or(Dim3{});
  for (std::size_t at = name.size() + 1; at + sizeof(Edit) <= text.size(); at += sizeof(Edit)) {
    Edit edit{};
    std::memcpy(&edit, &text[at], sizeof edit);
    apply(edit, launch);
  }
  execute_and_time(launch);
}

}  // namespace smsim::fuzz
