#pragma once

#include <string>

#include "models/support/parameters.h"

namespace smsim {

struct GpuConfig {
  std::string name;  // "h100", or a file's stem
  int architecture = 0;
  int sm_count = 0;

  void declare(Parameters& parameters);
  // Throws InputError, naming the keys, where values that are each in range do not fit together.
  void check() const;
};

}  // namespace smsim
