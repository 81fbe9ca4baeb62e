#include "models/async/async_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/error.h"

namespace smsim {
namespace {

bool is_wgmma(const sass::Instruction& instruction) {
  return instruction.opcode.ends_with("GMMA") || instruction.opcode == "WARPGROUP";
}

bool is_tcgen05(const sass::Instruction& instruction) {
  return instruction.opcode.starts_with("UTC") || instruction.opcode == "LDTM" || instruction.opcode == "STTM";
}

}  // namespace

void AsyncConfig::declare(Parameters& parameters) {
  parameters.add("sm.tensor_clock_ratio", &tensor_clock_ratio, {0.1, 1}, "",
                 "The share of that clock in a kernel that uses the tensor cores for anything but FP64.");
  parameters.section("mbarrier", mbarrier);
  parameters.section("tma", tma);
  parameters.section("cluster", cluster);
  parameters.section("register_pool", register_pool);
  parameters.section("shared_memory", banks);
  parameters.section("wgmma", wgmma);
  parameters.section("tcgen05", tcgen05);
  parameters.section("tmem", tmem);
}

void AsyncConfig::check_units(const sass::Program& program, std::string_view gpu) const {
  for (std::uint32_t index = 0; index < program.code.size(); ++index) {
    const sass::Instruction& instruction = program.code[index];
    const char* absent = nullptr;
    if (!wgmma.present && is_wgmma(instruction)) absent = "wgmma";
    if (!tcgen05.present && is_tcgen05(instruction)) absent = "tcgen05";
    if (absent == nullptr) continue;
    throw InputError(fmt::format("kernel {0} uses {1}, and {2} has no such unit ({1}.present is false); first at {3}",
                                 program.name, absent, gpu, program.describe(index)));
  }
}

double AsyncConfig::clock_ratio(const sass::Program& program) const {
  const auto multiplies = [](const sass::Instruction& instruction) {
    return instruction.opcode.ends_with("MMA") && instruction.opcode != "DMMA";
  };
  return std::ranges::any_of(program.code, multiplies) ? tensor_clock_ratio : 1;
}

void add_async_loads(const Metrics& metrics, const AsyncConfig& config, int sub_cores, Cycle sm_cycles,
                     std::vector<UnitLoad>& loads) {
  if (!metrics.all().contains("sm__cluster_flits.sum")) return;
  const auto add = [&](const char* unit, double busy_cycles) {
    if (busy_cycles != 0) loads.push_back({unit, std::min(busy_cycles / static_cast<double>(sm_cycles), 1.0)});
  };
  const auto wavefronts = [&](const char* client) {
    return metrics.at(fmt::format("l1tex__data_bank_wavefronts_{}.sum", client));
  };
  const double others = wavefronts("tensor") + wavefronts("tma_read") + wavefronts("remote");
  if (others != 0)
    add("shared-memory banks, all clients", others + metrics.at("l1tex__data_pipe_lsu_cycles_active.sum"));
  add("shared-memory banks, tensor cores", wavefronts("tensor"));
  add("shared-memory banks, TMA reads", wavefronts("tma_read"));
  add("shared-memory banks, other SMs", wavefronts("remote"));
  add("TMA writes to shared memory", wavefronts("tma_write") * 128 / config.tma.write_bytes);
  add("TMA requests", metrics.at("sm__pipe_tma_cycles_active.sum"));
  add("cluster network", metrics.at("sm__cluster_flits.sum") * config.cluster.flit_interval);
  add("TMEM ports", metrics.at("sm__tmem_port_cycles_active.sum") / sub_cores);
}

}  // namespace smsim
