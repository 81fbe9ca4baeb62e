// When a capture's kernels start and end, where they overlap as far as their recorded order allows.
#pragma once

#include <span>

#include "sim/simulate.h"
#include "traces/capture/record.h"

namespace smsim {

// Sets `start_ns` and `end_ns`. `launches` has a record for each kernel, in the same order.
void overlap_kernels(std::span<const capture::Record> launches, Results& results);

}  // namespace smsim
