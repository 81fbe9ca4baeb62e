// A sub-core's register banks. There is no operand collector: an instruction's reads must fit in a short window after
// its issue, and where they do not, the whole fixed-latency pipeline freezes until they do (the bank_* probes).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "models/core/micro_op.h"
#include "models/core/reuse_cache.h"
#include "models/support/cycle.h"
#include "models/support/metrics.h"
#include "models/support/parameters.h"

namespace smsim {

struct RegisterFileConfig {
  int banks = 0;
  int read_ports = 0;
  int read_window = 0;
  bool reuse = false;

  void declare(Parameters& parameters) {
    parameters.add("banks", &banks, {1, ReuseCache::kMostBanks}, "banks", "Register r lies in bank r modulo this.");
    parameters.add("read_ports", &read_ports, {1, 8}, "ports", "Warp-wide reads that a bank serves in a cycle.");
    parameters.add("read_window", &read_window, {1, 16}, "cycles", "The time in which an instruction must read.");
    parameters.add("reuse", &reuse, "Whether the operand reuse cache obeys the compiler's flags.");
  }
};

struct RegisterFileCounters {
  std::uint64_t reads = 0;
  std::uint64_t reuse_hits = 0;
  std::uint64_t conflict_cycles = 0;

  using Self = RegisterFileCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::reads, "smsp__register_bank_reads.sum", "Warp-wide reads of a register bank."},
      Counter<Self>{&Self::reuse_hits, "smsp__register_reuse_hits.sum", "Operands that the reuse cache gave."},
      Counter<Self>{&Self::conflict_cycles, "smsp__register_bank_conflict_cycles.sum",
                    "Cycles in which a sub-core was frozen for want of a read port."}};
};

class RegisterFile {
 public:
  explicit RegisterFile(const RegisterFileConfig& config)
      : banks_(config.banks), ports_(config.read_ports), window_(config.read_window) {}

  // Reserves the reads of an instruction that reaches the banks at `now`. Returns the cycles for which it waits.
  int read(const MicroOp& op, int warp, Cycle now) {
    std::uint64_t needed = 0;  // a byte for each bank
    for (int index = 0; index < op.read_count; ++index) {
      const RegisterRead operand = op.reads[index];
      const bool hit = reuse_.read(warp, operand);
      counters_.reuse_hits += static_cast<unsigned>(hit);
      needed += std::uint64_t{!hit && !operand.repeated} << 8 * operand.bank;
    }
    const Cycle deadline = (now + std::max<int>(window_, op.interval)) * ports_;
    const Cycle late = reserve(needed, now) - deadline;
    if (late <= 0) return 0;
    const int wait = static_cast<int>(late + ports_ - 1) / ports_;
    counters_.conflict_cycles += wait;
    return wait;
  }

  // A queued instruction never waits here, but the reads that it takes are lost to the others.
  void read_late(const MicroOp& op, Cycle now) {
    std::uint64_t needed = 0;
    for (int index = 0; index < op.read_count; ++index) needed += std::uint64_t{1} << 8 * op.reads[index].bank;
    reserve(needed, now);
  }

  const RegisterFileCounters& counters() const { return counters_; }

 private:
  // Returns the end of the last read, counted in port slots.
  Cycle reserve(std::uint64_t needed, Cycle now) {
    Cycle end = 0;
    for (int bank = 0; bank < banks_; ++bank, needed >>= 8) {
      const auto reads = static_cast<Cycle>(needed & 0xff);
      free_slot_[bank] = std::max(free_slot_[bank], now * ports_) + reads;
      end = std::max(end, reads != 0 ? free_slot_[bank] : 0);
      counters_.reads += reads;
    }
    return end;
  }

  int banks_;
  int ports_;
  int window_;
  ReuseCache reuse_;
  std::array<Cycle, ReuseCache::kMostBanks> free_slot_{};
  RegisterFileCounters counters_;
};

}  // namespace smsim
