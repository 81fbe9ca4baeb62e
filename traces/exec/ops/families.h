// Every family of opcodes. Each is a file in this folder.
#pragma once

#include <vector>

#include "traces/exec/opcodes.h"

namespace smsim::exec {

Family atomic_opcodes();
Family bit_opcodes();
Family collective_opcodes();
Family control_opcodes();
Family conversion_opcodes();
Family float32_opcodes();
Family float64_opcodes();
Family half_opcodes();
Family integer_opcodes();
Family load_store_opcodes();
Family mma_opcodes();
Family predicate_opcodes();
Family special_function_opcodes();
Family system_opcodes();
Family video_opcodes();

inline std::vector<Family> all_families() {
  return {
      atomic_opcodes(),           bit_opcodes(),        collective_opcodes(), control_opcodes(),
      conversion_opcodes(),       float32_opcodes(),    float64_opcodes(),    half_opcodes(),
      integer_opcodes(),          load_store_opcodes(), mma_opcodes(),        predicate_opcodes(),
      special_function_opcodes(), system_opcodes(),     video_opcodes(),
  };
}

}  // namespace smsim::exec
