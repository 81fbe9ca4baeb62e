#pragma once

#include <chrono>
#include <string>

namespace smsim {

// Drawn on stderr where that is a terminal, and wiped when the object goes.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // `done` runs from 0 to 1 for each kernel.
  void update(const std::string& kernel, double done);

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool drawn_ = false;
  double done_ = 2;  // above any real value, so that the first update starts a kernel
  Clock::time_point started_;
  Clock::time_point next_draw_;
};

}  // namespace smsim
