#pragma once

#include <cstdint>

namespace smsim {

// From the host to the GPU's memory.
struct HostCopy {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

}  // namespace smsim
