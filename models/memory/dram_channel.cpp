#include "models/memory/dram_channel.h"

#include "models/memory/port.h"

namespace smsim {

void DramConfig::declare(Parameters& parameters) {
  parameters.add("clock_mhz", &clock_mhz, {10, 100000}, "MHz", "The memory clock; data moves on both its edges.");
  parameters.add("bus_bits", &bus_bits, {32, 65536}, "bits", "The width of all channels together.");
  parameters.add("latency_ns", &latency_ns, {0, 100000}, "ns", "What a miss in L2 adds on an idle channel.");
  parameters.add("efficiency", &efficiency, {0.01, 1}, "", "The share of the time that refresh leaves for data.");
}

DramChannel::DramChannel(const DramConfig& config, int channels, double sm_mhz)
    : sector_(
          Clock(config.clock_mhz, sm_mhz).ticks(kSectorBytes * 4.0 * channels / config.bus_bits / config.efficiency)),
      latency_(Clock::of_nanoseconds(sm_mhz).ticks(config.latency_ns)) {}

Tick DramChannel::read(Tick now, int sectors) {
  counters_.bytes_read += static_cast<std::uint64_t>(sectors) * kSectorBytes;
  return bus_.reserve(now, sectors * sector_) + latency_;
}

void DramChannel::write(Tick now, int sectors) {
  counters_.bytes_written += static_cast<std::uint64_t>(sectors) * kSectorBytes;
  bus_.reserve(now, sectors * sector_);
}

}  // namespace smsim
