#include "sim/unit_loads.h"

#include <algorithm>

namespace smsim {

std::vector<UnitLoad> sm_unit_loads(const Metrics& metrics, const SmConfig& sm, Cycle active_cycles) {
  std::vector<UnitLoad> loads;
  const auto add = [&](const char* unit, double busy_cycles, int per_sm) {
    loads.push_back({unit, std::min(busy_cycles / per_sm / static_cast<double>(active_cycles), 1.0)});
  };
  const double heavy = metrics.at("sm__pipe_fmaheavy_cycles_active.sum");
  const double lite = metrics.at("sm__pipe_fmalite_cycles_active.sum");
  add("issue slots", metrics.at("smsp__inst_issued.sum"), sm.sub_cores);
  add("register banks", metrics.at("smsp__register_bank_reads.sum"),
      sm.sub_cores * sm.register_file.banks * sm.register_file.read_ports);
  add("ALU pipe", metrics.at("sm__pipe_alu_cycles_active.sum"), sm.sub_cores);
  if (sm.pipes.fma_lite) add("FMA pipe", heavy + lite, 2 * sm.sub_cores);
  add(sm.pipes.fma_lite ? "FMA pipe's integer half" : "FMA pipe", heavy, sm.sub_cores);
  if (sm.pipes.fp16_separate) add("FP16 pipe", metrics.at("sm__pipe_fp16_cycles_active.sum"), sm.sub_cores);
  add("FP64 pipe", metrics.at("sm__pipe_fp64_cycles_active.sum"), sm.sub_cores);
  add("tensor pipe", metrics.at("sm__pipe_tensor_cycles_active.sum"), sm.sub_cores);
  add("uniform pipe", metrics.at("sm__pipe_uniform_cycles_active.sum"), sm.sub_cores);
  add("special-function pipe", metrics.at("sm__pipe_xu_cycles_active.sum"), sm.sub_cores);
  add("constant and barrier unit", metrics.at("sm__pipe_adu_cycles_active.sum"), 1);
  add("L1 and shared-memory banks", metrics.at("l1tex__data_pipe_lsu_cycles_active.sum"), 1);
  add("L1 tags", metrics.at("l1tex__t_cycles_active.sum"), 1);
  add("instruction supply", metrics.at("gcc__cache_requests.sum") * sm.gpc_cache.interval, 1);
  add_async_loads(metrics, sm.async, sm.sub_cores, active_cycles, loads);
  return loads;
}

}  // namespace smsim
