// One DRAM channel with its controller.
#pragma once

#include <array>
#include <cstdint>

#include "models/memory/link.h"
#include "models/support/metrics.h"
#include "models/support/parameters.h"

namespace smsim {

struct DramConfig {
  double clock_mhz = 0;
  int bus_bits = 0;
  double latency_ns = 0;
  double efficiency = 0;

  void declare(Parameters& parameters);
};

struct DramCounters {
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;

  static constexpr std::array<Counter<DramCounters>, 2> kCounters{{
      {&DramCounters::bytes_read, "dram__bytes_read.sum", "Bytes read from DRAM."},
      {&DramCounters::bytes_written, "dram__bytes_write.sum", "Bytes written to DRAM."},
  }};
};

class DramChannel {
 public:
  DramChannel(const DramConfig& config, int channels, double sm_mhz);

  // Returns when the data has arrived.
  Tick read(Tick now, int sectors);
  void write(Tick now, int sectors);

  Tick busy() const { return bus_.busy(); }
  const DramCounters& counters() const { return counters_; }

 private:
  Link bus_;
  Tick sector_;
  Tick latency_;
  DramCounters counters_;
};

}  // namespace smsim
