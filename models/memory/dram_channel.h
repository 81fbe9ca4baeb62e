// One DRAM channel with its controller.
//
// A read waits for its bank (a row to open, a refresh to end) and for the bus. The controller is taken to reorder well
// enough that a busy bank never idles the bus. It gathers writes, and turns the bus round once for each batch.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/memory/link.h"
#include "models/support/metrics.h"
#include "models/support/parameters.h"

namespace smsim {

struct DramConfig {
  double clock_mhz = 0;
  int bus_bits = 0;
  double efficiency = 0;
  double latency_ns = 0;
  int banks = 0;
  double bank_sector_clocks = 0;
  double row_cycle_ns = 0;
  double activate_interval_ns = 0;
  double refresh_interval_ns = 0;
  double refresh_ns = 0;
  int write_batch = 0;
  double turnaround_ns = 0;
  double posted_backlog_ns = 0;

  void declare(Parameters& parameters);
  void check() const;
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
  // Channel `index` of `channels`, which share the bus width equally.
  DramChannel(const DramConfig& config, int index, int channels, double sm_mhz);

  // Returns when the data has arrived.
  Tick read(Tick now, std::uint32_t row, int sectors);
  void write(Tick now, std::uint32_t row, int sectors);
  // When its backlog is short enough for more work that nothing waits for.
  Tick room_at() const { return std::max(bus_.free_at(), activations_.free_at()) - posted_backlog_; }

  // Of the bus or of row activation, whichever was busier.
  Tick busy() const { return std::max(bus_.busy(), activations_.busy()); }
  const DramCounters& counters() const { return counters_; }

 private:
  struct Bank {
    Tick free_at = 0;  // for the open row's next transfer
    Tick refresh_at = 0;
    std::uint32_t row = 0;
  };

  // Returns when the transfer starts.
  Tick use_bank(Tick now, std::uint32_t row, int sectors);
  Tick open_row(Tick now, Tick closed_at, Bank& bank);

  std::vector<Bank> banks_;
  Link bus_;
  Link activations_;
  Tick gathered_ = 0;   // bus time of the writes that wait for their batch
  Tick turned_at_ = 0;  // the bus's busy time after the last batch; unchanged if no read has come since
  Tick sector_;
  Tick bank_sector_;
  Tick latency_;
  Tick row_cycle_;
  Tick activate_interval_;
  Tick refresh_interval_;
  Tick refresh_;
  Tick write_batch_;
  Tick turnaround_;
  Tick posted_backlog_;
  DramCounters counters_;
};

}  // namespace smsim
