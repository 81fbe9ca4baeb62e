#include "sim/runtime/host_clock.h"

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <ctime>

namespace smsim::runtime::host_clock {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;

// Finding the C library's function would allocate, and a program's allocator may read the clock.
int read_real(clockid_t clock, timespec* time) { return static_cast<int>(syscall(SYS_clock_gettime, clock, time)); }

std::int64_t real(clockid_t clock) {
  timespec time{};
  read_real(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// One word, so that other threads and signal handlers need no lock. Bit 0 is set while the clock stands. The rest is
// then what it shows, and otherwise how far it is behind.
std::atomic<std::int64_t> state = 0;

std::int64_t shown(clockid_t clock) {
  const std::int64_t word = state;
  const std::int64_t behind = (word & 1) != 0 ? real(CLOCK_MONOTONIC) - (word >> 1) : word >> 1;
  return clock == CLOCK_MONOTONIC && (word & 1) != 0 ? word >> 1 : real(clock) - behind;
}

const std::int64_t kStart = real(CLOCK_MONOTONIC);

}  // namespace

void stop() { state = shown(CLOCK_MONOTONIC) * 2 + 1; }

void resume() { state = (real(CLOCK_MONOTONIC) - (state >> 1)) * 2; }

void advance(double nanoseconds) { state += std::llround(nanoseconds) * 2; }

double real_seconds() { return static_cast<double>(real(CLOCK_MONOTONIC)) / kSecond; }

// The labels give these the C library's names, without a second declaration of each.
int shown_clock_gettime(clockid_t clock, timespec* time) asm("clock_gettime");
int shown_gettimeofday(timeval* time, struct timezone* zone) asm("gettimeofday");
std::clock_t shown_clock() asm("clock");

int shown_clock_gettime(clockid_t clock, timespec* time) {
  if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_REALTIME)
    return read_real(clock, time);
  const std::int64_t now = shown(clock);
  *time = {now / kSecond, now % kSecond};
  return 0;
}

int shown_gettimeofday(timeval* time, struct timezone* zone) {
  const std::int64_t now = shown(CLOCK_REALTIME);
  if (time != nullptr) *time = {now / kSecond, now % kSecond / 1000};
  if (zone != nullptr) *zone = {};
  return 0;
}

// A thread that waits for a GPU spins, so programs take its processor time for the time that has passed.
std::clock_t shown_clock() { return (shown(CLOCK_MONOTONIC) - kStart) / (kSecond / CLOCKS_PER_SEC); }

}  // namespace smsim::runtime::host_clock
