// The board's own power sensor, read through NVML.
#pragma once

#include <functional>

#include "validate/runner/driver.h"
#include "validate/runner/nvml.h"

namespace smsim::validate {

inline constexpr const char* kBoardPower = "board__power.avg";
inline constexpr const char* kSampledPower = "board__power.sampled";
inline constexpr const char* kLaunchRate = "board__launches.per_second";

// Throws DriverError.
class PowerMeter {
 public:
  PowerMeter(const Driver& driver, double most_seconds);

  // Repeats a kernel, which `start` queues, back to back for `seconds`. Returns the figures named board__*.
  Figures measure(const std::function<void()>& start, double seconds) const;

 private:
  struct Sample;

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const;
  Sample sample() const;

  const Driver& driver_;
  double most_seconds_;
  Nvml nvml_;
  Handle device_ = nullptr;
};

}  // namespace smsim::validate
