#pragma once

#include <vector>

#include "models/core/sm_config.h"
#include "models/support/metrics.h"

namespace smsim {

// Each unit's busy cycles over `active_cycles`, which adds up all SMs.
std::vector<UnitLoad> sm_unit_loads(const Metrics& metrics, const SmConfig& sm, Cycle active_cycles);

}  // namespace smsim
