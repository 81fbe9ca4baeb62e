#include "sim/target.h"

#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "models/core/opcode_table.h"
#include "sim/config/load.h"
#include "traces/sass/generations.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

// A shared FP64 unit's results are tracked by counters, whatever their latency.
auto fixed_latencies(const SmConfig& sm) {
  return std::pair(sm.dependences.latency, sm.pipes.fp64_shared ? 0 : sm.pipes.fp64_latency);
}

}  // namespace

std::string nearest_gpu(int architecture) {
  try {
    return default_gpu(architecture);
  } catch (const InputError&) {
    const auto distance = [&](const std::string& name) {
      const int own = load_gpu(name).architecture;
      return std::pair(own / 10 != architecture / 10, std::abs(own - architecture));
    };
    return default_gpu(load_gpu(std::ranges::min(builtin_gpus(), {}, distance)).architecture);
  }
}

std::string gpu_for(const Job& job, int architecture) { return job.gpu ? *job.gpu : nearest_gpu(architecture); }

void check_opcodes(std::span<const accel_sim::Imported::Form> forms, const GpuConfig& gpu) {
  const OpcodeTable table(gpu.sm);
  std::map<std::string, std::string> unknown;
  for (auto [instruction, place] : forms) {
    if (!sass::respell(instruction, [&](const sass::Instruction& each) { return table.find(each) != nullptr; }))
      unknown.try_emplace(instruction.opcode, place);
  }
  if (unknown.empty()) return;
  std::string message = fmt::format("{}'s model has no unit for", gpu.name);
  for (const auto& [opcode, place] : unknown) message += fmt::format("\n  {}, first at {}", opcode, place);
  throw InputError(message);
}

bool needs_new_stalls(const Kernel& kernel, const GpuConfig& gpu) {
  return sass::has_control_bits(kernel.program) &&
         fixed_latencies(gpu.sm) != fixed_latencies(load_gpu(nearest_gpu(kernel.program.architecture)).sm);
}

void check_units(const Kernel& kernel, const GpuConfig& gpu) {
  gpu.sm.async.check_units(kernel.program, gpu.name);
  if (kernel.cluster.value_or(Dim3{}).count() > 1 &&
      OpcodeTable(gpu.sm).find(sass::parse_instruction("UCGABAR_ARV")) == nullptr)
    throw InputError(
        fmt::format("kernel {} is launched in clusters, and {} has none", short_name(kernel.program.name), gpu.name));
}

void note_generation(const Kernel& kernel, const GpuConfig& gpu) {
  if (kernel.program.architecture == gpu.architecture) return;
  warn(fmt::format("the code is for sm_{}, and runs on {} (sm_{}) {}; that GPU's own code may differ",
                   kernel.program.architecture, gpu.name, gpu.architecture,
                   needs_new_stalls(kernel, gpu) ? "with its stall counts derived again" : "as it is"));
}

}  // namespace smsim
