#include "models/memory/dram_channel.h"

#include "models/memory/address_map.h"
#include "models/memory/port.h"
#include "traces/support/error.h"

namespace smsim {

void DramConfig::declare(Parameters& parameters) {
  parameters.add("clock_mhz", &clock_mhz, {10, 100000}, "MHz", "The memory clock; data moves on both its edges.");
  parameters.add("bus_bits", &bus_bits, {32, 65536}, "bits", "The width of all channels together.");
  parameters.add("efficiency", &efficiency, {0.01, 1}, "", "The share of the peak rate that a stream of reads gets.");
  parameters.add("latency_ns", &latency_ns, {0, 100000}, "ns", "What a miss in L2 adds on an idle channel.");
  parameters.add("banks", &banks, {1, 1024}, "", "Banks of one channel that work independently.");
  parameters.add("bank_sector_clocks", &bank_sector_clocks, {0, 1000}, "clocks", "What one bank takes for a sector.");
  parameters.add("row_cycle_ns", &row_cycle_ns, {0, 1000}, "ns", "How long opening and closing a row holds its bank.");
  parameters.add("activate_interval_ns", &activate_interval_ns, {0, 1000}, "ns",
                 "The least time between the opening of two rows in one channel.");
  parameters.add("refresh_interval_ns", &refresh_interval_ns, {100, 1e6}, "ns",
                 "From one refresh of a bank to the next.");
  parameters.add("refresh_ns", &refresh_ns, {0, 10000}, "ns", "How long a refresh holds its bank.");
  parameters.add("write_batch", &write_batch, {1, 65536}, "sectors", "Writes gathered before the bus turns round.");
  parameters.add("turnaround_ns", &turnaround_ns, {0, 1000}, "ns", "Bus time lost in turning to writes and back.");
  parameters.add("posted_backlog_ns", &posted_backlog_ns, {0, 1e6}, "ns",
                 "The backlog of a channel at which L2 holds writes back.");
}

void DramConfig::check() const {
  if (refresh_ns >= refresh_interval_ns) throw InputError("dram.refresh_ns must be less than dram.refresh_interval_ns");
}

DramChannel::DramChannel(const DramConfig& config, int index, int channels, double sm_mhz) : banks_(config.banks) {
  const double bytes_per_clock = 2.0 * config.bus_bits / 8 / channels * config.efficiency;
  const Clock nanoseconds = Clock::of_nanoseconds(sm_mhz);
  sector_ = Clock(config.clock_mhz, sm_mhz).ticks(kSectorBytes / bytes_per_clock);
  bank_sector_ = Clock(config.clock_mhz, sm_mhz).ticks(config.bank_sector_clocks);
  latency_ = nanoseconds.ticks(config.latency_ns);
  row_cycle_ = nanoseconds.ticks(config.row_cycle_ns);
  activate_interval_ = nanoseconds.ticks(config.activate_interval_ns);
  refresh_interval_ = nanoseconds.ticks(config.refresh_interval_ns);
  refresh_ = nanoseconds.ticks(config.refresh_ns);
  write_batch_ = config.write_batch * sector_;
  turnaround_ = nanoseconds.ticks(config.turnaround_ns);
  posted_backlog_ = nanoseconds.ticks(config.posted_backlog_ns);
  for (int bank = 0; bank < config.banks; ++bank) {
    banks_[bank].free_at = -row_cycle_;
    banks_[bank].refresh_at =
        refresh_interval_ * (bank * channels + index) / (Tick{config.banks} * channels) - refresh_;
  }
}

Tick DramChannel::use_bank(Tick now, std::uint32_t row, int sectors) {
  Bank& bank = banks_[hash_below(row, static_cast<std::uint32_t>(banks_.size()))];
  const Tick closed_at = bank.free_at + row_cycle_;
  const Tick start = bank.row == row && now < closed_at ? std::max(now, bank.free_at) : open_row(now, closed_at, bank);
  bank.row = row;
  bank.free_at = start + sectors * bank_sector_;
  return start;
}

Tick DramChannel::open_row(Tick now, Tick closed_at, Bank& bank) {
  Tick start = std::max(activations_.reserve(now, activate_interval_), closed_at);
  if (start >= bank.refresh_at) {
    const Tick last_refresh = start - (start - bank.refresh_at) % refresh_interval_;
    start = std::max(start, last_refresh + refresh_);
    bank.refresh_at = last_refresh + refresh_interval_;
  }
  return start;
}

Tick DramChannel::read(Tick now, std::uint32_t row, int sectors) {
  counters_.bytes_read += static_cast<std::uint64_t>(sectors) * kSectorBytes;
  return use_bank(bus_.reserve(now, sectors * sector_), row, sectors) + latency_;
}

void DramChannel::write(Tick now, std::uint32_t row, int sectors) {
  counters_.bytes_written += static_cast<std::uint64_t>(sectors) * kSectorBytes;
  use_bank(std::max(now, bus_.free_at()), row, sectors);
  gathered_ += sectors * sector_;
  if (gathered_ >= write_batch_) {
    bus_.reserve(now, gathered_ + (bus_.busy() == turned_at_ ? 0 : turnaround_));
    turned_at_ = bus_.busy();
    gathered_ = 0;
  }
}

}  // namespace smsim
