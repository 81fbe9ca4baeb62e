#include "models/core/register_file.h"

#include "traces/support/lanes.h"

namespace smsim {

int RegisterFile::read(const MicroOp& op, int warp, Cycle now) {
  // A register that several operands name is read once, when all their latches are free.
  std::array<Cycle, MicroOp::kMostReads> earliest;
  unsigned missed = 0;
  for (int index = 0; index < op.read_count; ++index) {
    const RegisterRead operand = op.reads[index];
    const bool hit = reuse_.read(warp, operand);
    counters_.reuse_hits += static_cast<unsigned>(hit);
    earliest[index] = now;
    earliest[operand.first] = std::max(earliest[operand.first], hit ? now : latch_free_at_[operand.latch]);
    missed |= unsigned{!hit} << operand.first;
  }

  Cycle start = now;
  for (std::array<std::uint64_t, ReuseCache::kMostBanks> wanted;; ++start) {
    wanted = {};
    bool fits = true;
    for_each_bit(missed, [&](int index) {
      const int bank = op.reads[index].latch % ReuseCache::kMostBanks;
      const Cycle from = std::clamp<Cycle>(earliest[index] - start, 0, op.read_window);
      const std::uint64_t open =
          first_cycles(op.read_window) & ~first_cycles(from) & ~taken_from(bank, start) & ~wanted[bank];
      wanted[bank] |= open & -open;
      fits &= open != 0;
    });
    if (!fits) continue;
    for_each_bit(missed, [&](int index) {
      const int bank = op.reads[index].latch % ReuseCache::kMostBanks;
      banks_[bank] = {start, taken_from(bank, start) | wanted[bank]};
      ++counters_.reads;
    });
    break;
  }
  for (int index = 0; index < op.read_count; ++index) latch_free_at_[op.reads[index].latch] = start + window_;
  counters_.conflict_cycles += start - now;
  return static_cast<int>(start - now);
}

void RegisterFile::read_late(const MicroOp& op, Cycle now) {
  // An address's last register goes with the instruction, in its own issue slot.
  for (int index = 0; index < op.read_count; ++index) {
    const int bank = op.reads[index].latch % ReuseCache::kMostBanks;
    const std::uint64_t taken = taken_from(bank, now);
    const bool at_once = index + 1 == op.address_reads;
    const std::uint64_t open = ~taken & ~first_cycles(at_once ? 0 : std::min(window_ + 2 * index, 14));
    banks_[bank] = {now, taken | (open & -open)};
  }
  counters_.reads += op.read_count;
}

}  // namespace smsim
