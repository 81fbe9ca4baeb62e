// Sums over the kernels of a run, as if each started when the one before ended.
#pragma once

#include <string>
#include <vector>

#include "sim/simulate.h"

namespace smsim {

struct Total {
  std::string name;
  std::uint64_t launches = 0;
  std::uint64_t failed = 0;  // of those, which add nothing below
  double cycles = 0;
  double nanoseconds = 0;
};

struct Totals {
  explicit Totals(const Results& results);

  Total all;
  std::uint64_t timed = 0;       // launches, where the run is sampled
  double error = 0;              // then an estimate, as a share of the time
  double overlapped_ns = 0;      // from the first start to the last end, where kernels overlap
  std::vector<Total> by_kernel;  // longest first
  std::vector<Total> by_range;   // in the order of their first launches. A range includes those inside it
};

}  // namespace smsim
