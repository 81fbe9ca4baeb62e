#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace smsim {

// A unit counts in a struct of plain integers, which lists them once in a static `kCounters` array of these.
template <class Counters>
struct Counter {
  std::uint64_t Counters::*field;
  const char* name;  // Nsight Compute's, where it has one
  const char* help;
};

// One kernel's figures, by name.
class Metrics {
 public:
  void add(std::string_view name, double amount);
  void set(std::string_view name, double value) { values_[std::string(name)] = value; }
  template <class Counters>
  void add(const Counters& counters) {
    for (const auto& counter : Counters::kCounters) add(counter.name, static_cast<double>(counters.*counter.field));
  }

  double at(std::string_view name) const;
  const std::map<std::string, double>& all() const { return values_; }
  bool operator==(const Metrics&) const = default;

 private:
  std::map<std::string, double> values_;
};

// How much of its peak a unit delivered while the kernel ran.
struct UnitLoad {
  std::string unit;    // in plain words: "DRAM", "FP64 pipe"
  double busy = 0;     // 0 to 1
  bool in_sm = false;  // `busy` is then of the cycles in which an SM was active

  bool operator==(const UnitLoad&) const = default;
};

}  // namespace smsim
