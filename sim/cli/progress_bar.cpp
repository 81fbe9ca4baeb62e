#include "sim/cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "traces/support/text.h"

namespace smsim {
namespace {

constexpr std::chrono::milliseconds kInterval{100};
constexpr int kWidth = 24;
constexpr const char* kWipe = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar() : terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(kWipe, stderr);
}

void ProgressBar::update(const std::string& kernel, double done) {
  if (!terminal_) return;
  const Clock::time_point now = Clock::now();
  done = std::clamp(done, 0.0, 1.0);
  if (done < std::exchange(done_, done)) started_ = now;
  if (now < next_draw_) return;
  next_draw_ = now + kInterval;
  drawn_ = true;
  const double spent = std::chrono::duration<double>(now - started_).count();
  const long left = done > 0 ? std::lround(std::ceil(spent * (1 - done) / done)) : 0;
  const std::string eta = left > 0 ? fmt::format("{}:{:02} left", left / 60, left % 60) : "";
  // The cursor returns to the line's start, so that a warning or a kernel's printf is not pushed to the right.
  fmt::print(stderr, "{}{:.24} [{:.<{}}] {:3.0f}% {}\r", kWipe, demangle(kernel),
             std::string(std::lround(kWidth * done), '#'), kWidth, 100 * done, eta);
}

}  // namespace smsim
