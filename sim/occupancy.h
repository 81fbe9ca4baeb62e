#pragma once

#include <string>

#include "models/core/sm_config.h"
#include "traces/format/kernel.h"

namespace smsim {

// How much of a kernel one SM holds.
struct Occupancy {
  int blocks = 0;
  std::string limit;
  int block_places = 0;  // blocks, if warps that have exited took no room
  int warps_per_sub_core = 0;
  int carve_out_bytes = 0;  // shared memory's share of L1's array
};

// Throws InputError if not even one block fits.
Occupancy occupancy_of(const Kernel& kernel, const SmConfig& sm);

}  // namespace smsim
