// Simulates the SASS sequences that validate/microbench/sequences timed on a GPU.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "sim/gpu.h"

namespace smsim {

// For each warp of the first block, its clocks from the earliest: start, end, and any others.
using SequenceClocks = std::vector<std::vector<std::int64_t>>;

struct Sequence {
  std::string name;
  int warps = 1;
  int blocks = 1;
  std::vector<std::string> listing;
  SequenceClocks measured;
};

std::vector<Sequence> read_sequences(const std::filesystem::path& file, const std::string& pattern);

SequenceClocks simulate_sequence(const Sequence& sequence, const GpuConfig& config, Gpu& gpu);

// From the first warp's start to the last one's end.
std::int64_t span_of(const SequenceClocks& clocks);

// Of that span, in percent.
double error_of(const Sequence& sequence, const SequenceClocks& simulated);

// How far the warps' ends are off on average, from the first to end to the last, in percent of the span.
double order_error_of(const Sequence& sequence, const SequenceClocks& simulated);

}  // namespace smsim
