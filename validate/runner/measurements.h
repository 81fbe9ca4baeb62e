// What a real GPU did with some launch files: the contents of a measured.json (docs/measuring.md).
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "traces/launch/element_type.h"

namespace smsim::validate {

inline constexpr const char* kMeasuredFile = "measured.json";

using Figures = std::map<std::string, double>;

// Nsight Compute's name for the cycles that smsim is judged by, and what the SMs' own clocks give in their place.
inline constexpr const char* kActiveCycles = "sm__cycles_active.max";
inline constexpr const char* kClockedCycles = "clocked__cycles";
inline constexpr const char* kClockRate = "clocked__cycles.per_second";
inline constexpr const char* kInstructions = "smsp__inst_executed.sum";

// What a launch left in one buffer. Elements are given by their bits.
struct Output {
  const ElementType* type = nullptr;
  std::string sha256;
  bool repeatable = true;
  bool finite = true;
  std::vector<std::uint64_t> sample_indices;
  std::vector<std::uint64_t> sample_bits;
};

struct Measurement {
  std::string error;                      // where the launch failed, nothing else is set
  std::map<std::string, Output> outputs;  // only the buffers that changed
  Figures metrics;
  std::vector<double> active_cycles_by_run;
  std::vector<double> clocked_cycles_by_run;
  std::map<std::string, std::vector<std::vector<std::uint64_t>>> kept;  // whole buffers, run by run

  bool has_counters() const { return metrics.contains(kActiveCycles); }
};

struct Measurements {
  std::string gpu;                              // "NAME, DRIVER"
  Figures device;                               // what the driver says of it
  std::map<std::string, Measurement> launches;  // by the launch file's name, without .toml
};

// Throws InputError.
Measurements read_measurements(const std::filesystem::path& path);
std::string to_json(const Measurements& measurements);

// The mean of the middle two, for an even count. `values` is not empty.
double median(std::vector<double> values);

}  // namespace smsim::validate
