// The write port of each register bank (the slot/*, share/* and starve/* sequences). A special function's result goes
// first, and arithmetic has room to queue one result behind it. A load's result waits for a free cycle.
//
// Times are those at which the arithmetic issues. A load is reported before the cycles in which it writes, so it is
// held against the cycles just past, which a loop repeats.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "models/core/register_file.h"
#include "models/support/completion.h"

namespace smsim {

class WritePorts {
 public:
  struct Wait {
    Cycle cycles = 0;
    bool starved = false;
  };

  explicit WritePorts(const RegisterFileConfig& config) : config_(&config) {}

  void book(int bank, Cycle ready, Cycle now) {
    const Cycle distance = ready - config_->special_write_lead - now;
    if (distance < 0 || distance >= kKept) return;
    Port& port = ports_[bank];
    port.booked = since(port.booked, now - port.booked_from) | std::uint64_t{1} << distance;
    port.booked_from = now;
  }

  // Of arithmetic. Returns the cycles for which it freezes the pipeline.
  int write(int bank, Cycle now) {
    Port& port = ports_[bank];
    const int wait = static_cast<int>(since(port.booked, now - port.booked_from) & std::uint64_t{port.last == now - 1});
    port.written = since(port.written, now + wait - port.last) | std::uint64_t{1} << (kKept - 1);
    port.last = now + wait;
    return wait;
  }

  Wait write_back(const Result& result, Cycle now) {
    const int patience = config_->write_back_patience;
    const Cycle from = now - patience - result.writes;
    const auto busy = [&](int bank) {
      const Port& port = ports_[bank < config_->banks ? bank : 0];
      return since(port.written, from - port.last + kKept - 1);
    };
    const std::array<std::uint64_t, 2> taken{busy(result.bank), busy(result.bank + 1)};
    auto at = static_cast<int>(std::clamp<Cycle>(free_at_ - from, 0, patience));
    const int first = at;
    for (int write = 0; write < result.writes && at < kKept; ++write)
      at += std::countr_one((result.paired ? taken[0] | taken[1] : taken[write % 2]) >> at) + 1;
    const bool starved = at - result.writes >= patience;
    at = std::min(at, patience + result.writes);
    free_at_ = starved ? from : from + at;
    return {at == first + result.writes ? 0 : at - result.writes, starved && at != first + result.writes};
  }

 private:
  static constexpr int kKept = 48;

  struct Port {
    Cycle last = -kKept;
    std::uint64_t written = 0;  // a bit for each cycle up to `last`
    Cycle booked_from = 0;
    std::uint64_t booked = 0;
  };

  static std::uint64_t since(std::uint64_t bits, Cycle cycles) {
    return static_cast<std::uint64_t>(cycles) < 64 ? bits >> cycles : 0;
  }

  const RegisterFileConfig* config_;
  Cycle free_at_ = 0;
  std::array<Port, ReuseCache::kMostBanks> ports_{};
};

}  // namespace smsim
