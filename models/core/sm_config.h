#pragma once

#include <string>
#include <vector>

#include "models/async/async_config.h"
#include "models/async/block_barriers.h"
#include "models/core/dependence_config.h"
#include "models/core/instruction_cache.h"
#include "models/core/operands/operand_config.h"
#include "models/core/pipes.h"
#include "models/core/register_file.h"
#include "models/core/special_function_unit.h"
#include "models/core/warp_policy.h"
#include "models/lsu/address_divergence_unit.h"
#include "models/lsu/load_store_unit.h"
#include "models/tensor/mma_pipe.h"

namespace smsim {

inline constexpr int kMostSubCores = 8;

struct ControlConfig {
  int taken_latency = 0;
  int diverge_latency = 0;
  int switch_latency = 0;
  int converge_latency = 0;
  int indirect_latency = 0;
  int fetch_latency = 0;
  int cbu_interval = 0;
  int yield_latency = 0;
  int yield_interval = 0;
  int drain_stall = 0;
  int counter_wait_latency = 0;
  int sleep_tick_ns = 0;

  void declare(Parameters& parameters);
};

struct BlockStartConfig {
  int block_interval = 0;
  int warp_interval = 0;
  int warp_latency = 0;
  int exit_latency = 0;

  void declare(Parameters& parameters);
};

struct SmConfig {
  double clock_mhz = 0;
  int sub_cores = 0;
  int warps = 0;
  int blocks = 0;
  int barriers = 0;
  int registers = 0;
  int register_granule = 0;
  std::vector<std::string> absent_opcodes;
  std::vector<int> carve_outs_kib;
  int headroom = 0;
  int headroom_limit_kib = 0;
  int shared_reserved = 0;
  int shared_granule = 0;

  BlockStartConfig start;
  FetchConfig fetch;
  GpcCacheConfig gpc_cache;
  ControlConfig control;
  DependenceConfig dependences;
  BarrierConfig barrier;
  RegisterFileConfig register_file;
  PipesConfig pipes;
  MmaConfig mma;
  SpecialFunctionConfig xu;
  AduConfig adu;
  ConstantCacheConfig constant_cache;
  LsuConfig lsu;
  AsyncConfig async;
  SchedulerConfig scheduler;
  OperandConfig operands;

  int warps_per_sub_core() const { return warps / sub_cores; }

  void declare(Parameters& parameters);
  void check() const;
};

}  // namespace smsim
