// The request coalescer in front of an L2 slice. While a read is in the slice, the same read from other SMs of the same
// GPC joins it, and one reply serves them all.
#pragma once

#include <array>
#include <cstdint>

#include "models/memory/address_map.h"
#include "models/memory/link.h"
#include "models/memory/packet.h"
#include "models/support/parameters.h"

namespace smsim {

struct CoalescerConfig {
  int readers = 0;
  double window = 0;

  void declare(Parameters& parameters) {
    parameters.add("readers", &readers, {1, 64}, "requests", "The most reads that share a reply; 1 turns it off.");
    parameters.add("window", &window, {0, 100000}, "cycles", "How long after its data is ready a read can be joined.");
  }
};

class RequestCoalescer {
 public:
  struct Read {
    Tick ready_at = 0;
    std::uint32_t line = 0;
    std::uint8_t gpc = 0;
    SectorMask sectors = 0;
    std::uint8_t places = 0;  // for further readers
  };

  RequestCoalescer(const CoalescerConfig& config, const Clock& clock)
      : window_(clock.ticks(config.window)), readers_(config.readers) {}

  // The one entry that can hold this read.
  Read& entry(std::uint32_t line, int gpc) { return reads_[hash_below(line + (gpc << 24), kEntries)]; }

  bool join(Tick now, Read& read, std::uint32_t line, int gpc, SectorMask sectors) const {
    const bool same = read.line == line && read.gpc == gpc && read.sectors == sectors;
    if (!same || read.places == 0 || now >= read.ready_at + window_) return false;
    --read.places;
    return true;
  }

  void open(Tick ready_at, Read& read, std::uint32_t line, int gpc, SectorMask sectors) const {
    read = {ready_at, line, static_cast<std::uint8_t>(gpc), sectors, static_cast<std::uint8_t>(readers_ - 1)};
  }

 private:
  static constexpr int kEntries = 128;

  std::array<Read, kEntries> reads_{};
  Tick window_;
  int readers_;
};

}  // namespace smsim
