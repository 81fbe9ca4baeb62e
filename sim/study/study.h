// A study crosses its inputs with its axes (docs/sweeps.md). One level of every axis makes a design, and a design with
// an input makes a point.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/simulate.h"

namespace smsim::study {

struct Level {
  std::vector<std::string> cells;     // one for each of the axis's columns
  std::vector<std::string> settings;  // "key=value"
  std::optional<std::string> gpu{};
};

// Keys that are paired share one.
struct Axis {
  std::vector<std::string> columns;
  std::vector<Level> levels;
  std::size_t baseline = 0;
  std::string place{};  // "study.toml:12"
};

// What designs are compared by. Less is better.
struct Measure {
  const char* name;
  const char* metric;
  const char* ratio;  // what the baseline's over a design's is called
};

inline constexpr std::array kMeasures{
    Measure{"time", "gpu__time_duration.sum", "Speed-up"},
    Measure{"cycles", "sm__cycles_active.max", "Speed-up in cycles"},
    Measure{"energy", "energy__total.sum", "Energy efficiency"},
    Measure{"register_energy", "energy__registers.sum", "Registers' energy efficiency"}};

struct Input {
  std::string name;            // as the study has it
  std::filesystem::path path;  // absolute
};

struct Study {
  std::string title;
  std::vector<Input> inputs;
  Job common;  // what all points share
  std::vector<Axis> axes;
  std::vector<Measure> measures{kMeasures[0]};

  // Designs are numbered with the last axis changing fastest.
  std::size_t designs() const;
  std::size_t level(std::size_t design, std::size_t axis) const;
  std::size_t with_level(std::size_t design, std::size_t axis, std::size_t level) const;
  std::size_t baseline() const;
  // "sm_count=66, no_reuse", of the axes that have more than one level.
  std::string describe(std::size_t design) const;
  Job job(std::size_t input, std::size_t design) const;
};

// Throws InputError. `name` goes into messages, and paths count from its folder.
Study parse_study(std::string_view text, const std::filesystem::path& name);
Study load_study(const std::filesystem::path& path);
const Measure& measure_named(std::string_view name);

}  // namespace smsim::study
