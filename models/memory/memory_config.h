#pragma once

#include "models/memory/dram_channel.h"
#include "models/memory/interconnect.h"
#include "models/memory/l2_config.h"

namespace smsim {

struct MemoryConfig {
  InterconnectConfig interconnect;
  L2Config l2;
  DramConfig dram;

  // Declares a table for each unit.
  void declare(Parameters& parameters) {
    parameters.section("interconnect", interconnect);
    parameters.section("l2", l2);
    parameters.section("dram", dram);
  }
  void check() const {
    l2.check();
    dram.check();
  }
};

}  // namespace smsim
