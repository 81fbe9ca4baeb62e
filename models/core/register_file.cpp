#include "models/core/register_file.h"

#include <type_traits>

namespace smsim {
namespace {

int bank_of(RegisterRead operand) { return operand.latch % ReuseCache::kMostBanks; }

}  // namespace

int RegisterFile::read(const MicroOp& op, int warp, Cycle now) {
  // The host mispredicts loops of varying length, so the usual lengths each get code with no branch.
  const auto read_operands = [&](auto count) {
    // A register that several operands name is read once, when all their latches are free.
    std::array<Cycle, MicroOp::kMostReads> earliest;
    unsigned missed = 0;
    for (int index = 0; index < count; ++index) {
      const RegisterRead operand = op.reads[index];
      const bool hit = reuse_.read(warp, operand);
      counters_.reuse_hits += static_cast<unsigned>(hit);
      earliest[index] = 0;
      earliest[operand.first] = std::max(earliest[operand.first], latch_free_at_[operand.latch] * Cycle{!hit});
      missed |= unsigned{!hit} << operand.first;
    }

    const std::uint64_t window = first_cycles(op.read_window);
    std::array<std::uint64_t, ReuseCache::kMostBanks> taken;
    Cycle start = now - 1;
    for (std::uint64_t unplaced = 1; unplaced != 0;) {
      ++start;
      unplaced = 0;
      for (int index = 0; index < count; ++index)
        taken[bank_of(op.reads[index])] = taken_from(bank_of(op.reads[index]), start);
      for (int index = 0; index < count; ++index) {
        const std::uint64_t needed = missed >> index & 1;
        std::uint64_t& bank = taken[bank_of(op.reads[index])];
        const std::uint64_t open =
            window & ~first_cycles(std::clamp<Cycle>(earliest[index] - start, 0, op.read_window)) & ~bank;
        bank |= (open & -open) * needed;
        unplaced |= needed & std::uint64_t{open == 0};
      }
    }
    for (int index = 0; index < count; ++index) {
      banks_[bank_of(op.reads[index])] = {start, taken[bank_of(op.reads[index])]};
      latch_free_at_[op.reads[index].latch] = start + window_;
      counters_.reads += missed >> index & 1;
    }
    counters_.conflict_cycles += start - now;
    return static_cast<int>(start - now);
  };
  switch (op.read_count) {
    case 1:
      return read_operands(std::integral_constant<int, 1>{});
    case 2:
      return read_operands(std::integral_constant<int, 2>{});
    case 3:
      return read_operands(std::integral_constant<int, 3>{});
    default:
      return read_operands(int{op.read_count});
  }
}

void RegisterFile::read_late(const MicroOp& op, Cycle now) {
  // An address's last register goes with the instruction, in its own issue slot.
  for (int index = 0; index < op.read_count; ++index) {
    const int bank = bank_of(op.reads[index]);
    const std::uint64_t taken = taken_from(bank, now);
    const bool at_once = index + 1 == op.address_reads;
    const std::uint64_t open = ~taken & ~first_cycles(at_once ? 0 : std::min(window_ + 2 * index, 14));
    banks_[bank] = {now, taken | (open & -open)};
  }
  counters_.reads += op.read_count;
}

}  // namespace smsim
