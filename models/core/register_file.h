// A sub-core's register banks. There is no operand collector: an instruction's reads must fit in a short window after
// its issue, and where they do not, the whole fixed-latency pipeline freezes until they do (the bank_* probes).
//
// An operand waits for its instruction in the latch of its bank and position, the same that the reuse cache keeps. So
// a read cannot be made before the last instruction has emptied that latch (the random/* sequences).
//
// A result that is not yet in its bank comes over the bank's bypass, in the window's last cycle and in place of a read
// (the excerpt/* sequences).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "models/core/micro_op.h"
#include "models/core/reuse_cache.h"
#include "models/core/warp_policy.h"
#include "models/support/cycle.h"
#include "models/support/metrics.h"
#include "models/support/parameters.h"

namespace smsim {

struct RegisterFileConfig {
  int banks = 0;
  int read_ports = 0;
  int read_window = 0;
  int write_latency = 0;
  bool reuse = false;
  int special_write_lead = 0;
  int write_back_patience = 0;
  int write_back_freeze = 0;

  void declare(Parameters& parameters) {
    parameters.add("banks", &banks, {1, ReuseCache::kMostBanks}, "banks", "Register r lies in bank r modulo this.");
    parameters.add("read_ports", &read_ports, {1, 4}, "ports", "Warp-wide reads that a bank serves in a cycle.");
    parameters.add("read_window", &read_window, {1, 8}, "cycles", "The time in which an instruction must read.");
    parameters.add("write_latency", &write_latency, {0, 8}, "cycles",
                   "From the issue of short arithmetic until a window can read its result from the bank.");
    parameters.add("reuse", &reuse, "Whether the operand reuse cache obeys the compiler's flags.");
    parameters.add("special_write_lead", &special_write_lead, {0, 32}, "cycles",
                   "A special function's result meets that of arithmetic issued this long before it is ready.");
    parameters.add("write_back_patience", &write_back_patience, {1, 24}, "cycles",
                   "How long a load's result gives way to arithmetic.");
    parameters.add("write_back_freeze", &write_back_freeze, {0, 16}, "cycles", "How long it then stops the sub-core.");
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
      : banks_(config.banks),
        ports_(config.read_ports),
        window_(config.read_window),
        write_latency_(config.write_latency) {}

  // Reserves the reads of an instruction that reaches the banks at `now`. Returns the cycles for which it waits.
  int read(const MicroOp& op, int warp, Cycle now);
  int read_matrix(const MicroOp& op, int warp, Cycle now);
  Cycle matrix_end() const { return matrix_end_; }
  // A queued instruction never waits here, but the slots that it takes are lost to the others.
  void read_late(const MicroOp& op, Cycle now);

  // The cycles since the later of a multiply's factors was computed, or many.
  int age_of_factors(const MicroOp& op, int warp, Cycle now) const;
  // Each instruction of a warp, as it leaves the banks.
  void pass(int warp, Cycle now) {
    History& history = histories_[warp];
    history = {now, history.ages_at(now) << 8};
  }

  // The bank that is booked furthest ahead.
  int busiest_bank(Cycle now) const;
  const RegisterFileCounters& counters() const { return counters_; }

 private:
  static constexpr int kSlots = 64;

  // Byte n is the age of a warp's nth last instruction. Gaps are cut to a length that no result takes.
  struct History {
    Cycle last = 0;
    std::uint64_t ages = 0;

    std::uint64_t ages_at(Cycle now) const {
      return ages + std::min<std::uint64_t>(now - last, 15) * 0x0101'0101'0101'0100;
    }
    int age_of(RegisterRead operand, Cycle now) const {
      return static_cast<std::uint8_t>((ages_at(now) | 0x7f) >> 8 * operand.producer);
    }
  };

  // Shifts what is booked, so that it counts from `now`, which never goes back.
  void move_to(Cycle now);
  template <class Count>
  int read_each(const MicroOp& op, Count count, int warp);
  template <class Count>
  void wait_for_bypass(const MicroOp& op, Count count, int warp, std::uint64_t* usable);
  int read_many(const MicroOp& op, int warp);
  std::uint64_t slots_from(Cycle earliest) const;
  // Takes and returns the first of `slots` in which the bank is free, if there is one.
  std::uint64_t book(int bank, std::uint64_t slots);
  void book_late(int bank, Cycle earliest);
  int cycles_of(std::uint64_t slots) const {
    const auto width = static_cast<int>(std::bit_width(slots));
    return ports_ == 1 ? width : (width + ports_ - 1) / ports_;
  }

  int banks_;
  int ports_;
  int window_;
  int write_latency_;
  Cycle now_ = 0;
  std::uint64_t late_ = 0;  // a bit for each cycle from `now_` on that has a late read
  Cycle late_free_at_ = 0;
  Cycle matrix_end_ = 0;  // its last read
  RegisterFileCounters counters_;
  std::array<std::uint64_t, ReuseCache::kMostBanks> taken_{};  // a bit for each port and cycle from `now_` on
  ReuseCache reuse_;
  std::array<Cycle, ReuseCache::kSlots> latch_free_at_{};
  std::array<History, kMostWarpsPerSubCore> histories_{};
  std::array<std::uint8_t, kSlots> late_banks_{};  // by time, round and round
};

}  // namespace smsim
