#pragma once

#include <string_view>
#include <vector>

#include "models/async/bank_arbiter.h"
#include "models/async/cluster_network.h"
#include "models/async/mbarriers.h"
#include "models/async/register_pool.h"
#include "models/async/tma_config.h"
#include "models/tensor/tcgen05.h"
#include "models/tensor/tensor_memory.h"
#include "models/tensor/wgmma.h"
#include "traces/sass/program.h"

namespace smsim {

struct AsyncConfig {
  double tensor_clock_ratio = 0;
  MbarrierConfig mbarrier;
  TmaConfig tma;
  ClusterConfig cluster;
  RegisterPoolConfig register_pool;
  BankArbiterConfig banks;
  WgmmaConfig wgmma;
  Tcgen05Config tcgen05;
  TmemConfig tmem;

  void declare(Parameters& parameters);

  // Throws InputError if the program needs a tensor unit that `gpu` lacks.
  void check_units(const sass::Program& program, std::string_view gpu) const;
  // The share of their usual clock at which the SMs run the program.
  double clock_ratio(const sass::Program& program) const;
};

// Adds the loads of the units that the kernel used. `sm_cycles` is the SMs' active time, added up.
void add_async_loads(const Metrics& metrics, const AsyncConfig& config, int sub_cores, Cycle sm_cycles,
                     std::vector<UnitLoad>& loads);

}  // namespace smsim
