#include "models/core/register_file.h"

#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "traces/support/lanes.h"

namespace smsim {
namespace {

constexpr int kLateInterval = 2;
constexpr int kLatestSlot = 54;
constexpr int kMostLate = 24;

int bank_of(RegisterRead operand) { return operand.latch % ReuseCache::kMostBanks; }

std::uint64_t shifted(std::uint64_t bits, Cycle places) {
  const auto count = static_cast<std::uint64_t>(places);
  return bits >> count % 64 & -std::uint64_t{count < 64};
}

}  // namespace

inline void RegisterFile::move_to(Cycle now) {
  const Cycle cycles = now - std::exchange(now_, now);
  const Cycle slots = cycles * ports_;
  if (static_cast<std::uint64_t>(slots) < kSlots && banks_ <= 2) [[likely]] {
    late_ >>= cycles;
    taken_[0] >>= slots;
    taken_[1] >>= slots;
    return;
  }
  late_ = shifted(late_, cycles);
#pragma GCC unroll 1
  for (int bank = 0; bank < banks_; ++bank) taken_[bank] = shifted(taken_[bank], slots);
}

inline std::uint64_t RegisterFile::slots_from(Cycle earliest) const {
  return ~std::uint64_t{0} << static_cast<unsigned>(std::max<Cycle>(earliest - now_, 0) * ports_) % kSlots;
}

inline std::uint64_t RegisterFile::book(int bank, std::uint64_t slots) {
  const std::uint64_t open = slots & ~taken_[bank];
  const std::uint64_t slot = open & -open;
  taken_[bank] |= slot;
  return slot;
}

// A bank's bypass carries a second operand of the same instruction two cycles after the first. What it brings before
// the write passes the latch by, so a reuse flag does not keep it.
template <class Count>
inline void RegisterFile::wait_for_bypass(const MicroOp& op, Count count, int warp, std::uint64_t* usable) {
  const History history = histories_[warp];
  const int last = op.read_window - 1;
  unsigned busy = 0;
  for (int index = 0; index < count; ++index) {
    const RegisterRead operand = op.reads[index];
    const int written = write_latency_ - history.age_of(operand, now_);
    reuse_.drop_if(written > last, operand);
    const unsigned bank = (unsigned{written >= last} & unsigned{usable[index] != 0}) << bank_of(operand);
    usable[index] &= slots_from(now_ + std::min(written, last) + 2 * int{(busy & bank) != 0});
    busy |= bank;
    if (bank != 0 && (late_ >> last & 1) != 0 && late_banks_[(now_ + last) % kSlots] == bank_of(operand)) [[unlikely]]
      taken_[bank_of(operand)] &= ~(std::uint64_t{1} << last * ports_);  // a queued instruction's read has another way
  }
}

template <class Count>
inline int RegisterFile::read_each(const MicroOp& op, Count count, int warp) {
  std::array<std::uint64_t, MicroOp::kMostReads> usable;  // the slots for each read, or none if it is not needed
  int hits = 0;
  for (int index = 0; index < count; ++index) {
    const RegisterRead operand = op.reads[index];
    const bool hit = reuse_.read(warp, operand);
    hits += static_cast<int>(hit);
    usable[index] = slots_from(latch_free_at_[operand.latch]) & (std::uint64_t{hit} - 1);
  }
  int reads = count - hits;
  // A register that several operands name is read once, when all their latches are free.
  for (int index = 1; op.repeats_reads && index < count; ++index) {
    for (int first = 0; first < index; ++first) {
      if (op.reads[index].first != first) continue;
      const std::uint64_t own = std::exchange(usable[index], 0);
      const bool both = (own & usable[first]) != 0;
      usable[first] = both ? usable[first] & own : usable[first] | own;
      reads -= static_cast<int>(both);
    }
  }
  if (op.bypassed) wait_for_bypass(op, count, warp, usable.data());
  std::uint64_t slots = 0;
  for (int index = 0; index < count; ++index) slots |= book(bank_of(op.reads[index]), usable[index]);
  // While the pipeline is frozen the instruction goes on collecting its operands.
  const int wait = std::max(cycles_of(slots) - op.read_window, 0);
  const Cycle emptied = now_ + wait + window_;
  for (int index = 0; index < count; ++index) latch_free_at_[op.reads[index].latch] = emptied;
  counters_.reuse_hits += hits;
  counters_.reads += reads;
  counters_.conflict_cycles += wait;
  return wait;
}

[[gnu::noinline]] int RegisterFile::read_many(const MicroOp& op, int warp) {
  return read_each(op, int{op.read_count}, warp);
}

// The host mispredicts loops of varying length, so the usual lengths each get code with none.
int RegisterFile::read(const MicroOp& op, int warp, Cycle now) {
  if (op.read_count == 0) return 0;
  move_to(now);
  if (op.read_count == 1) return read_each(op, std::integral_constant<int, 1>{}, warp);
  if (op.read_count == 2) return read_each(op, std::integral_constant<int, 2>{}, warp);
  return op.read_count == 3 ? read_each(op, std::integral_constant<int, 3>{}, warp) : read_many(op, warp);
}

// Its reads follow a fixed timetable. Late reads wait for its end, but one that is under way delays its start.
[[gnu::noinline]] int RegisterFile::read_matrix(const MicroOp& op, int warp, Cycle now) {
  constexpr std::uint64_t kUnderWay = 3;  // in this cycle or the next
  move_to(now);
  const std::uint64_t displaced = late_ & ~kUnderWay;
  const auto banks = late_banks_;
  const auto late_bank = [&](int cycle) { return banks[(now + cycle) % kSlots]; };
  for_each_bit(displaced,
               [&](int cycle) { taken_[late_bank(cycle)] &= ~(std::uint64_t{1} << cycle * ports_ % kSlots); });
  late_ &= kUnderWay;
  Cycle start = now + static_cast<Cycle>(late_ >> 1);
  std::array<std::uint64_t, ReuseCache::kMostBanks> wanted{};
  int last = 0;
  std::uint64_t asked = 0;
  std::uint64_t hits = 0;
  for (int index = 0; index < op.read_count; ++index) {
    const RegisterRead operand = op.reads[index];
    // A latch holds all of an operand's registers in its bank.
    if ((asked >> operand.latch & 1) == 0) hits |= std::uint64_t{reuse_.read(warp, operand)} << operand.latch;
    asked |= std::uint64_t{1} << operand.latch;
    const bool hit = (hits >> operand.latch & 1) != 0;
    ++(hit ? counters_.reuse_hits : counters_.reads);
    wanted[bank_of(operand)] |= std::uint64_t{!hit} << operand.first;
    last = std::max<int>(last, operand.first);
  }
  const auto clashes = [&](const RegisterRead& operand) {
    return (shifted(taken_[bank_of(operand)], (start - now) * ports_) & wanted[bank_of(operand)]) != 0;
  };
  const auto operands = std::span(op.reads).first(op.read_count);
  while (std::ranges::any_of(operands, clashes)) ++start;
  for (const RegisterRead& operand : operands) {
    taken_[bank_of(operand)] |= wanted[bank_of(operand)] << (start - now) * ports_;
    latch_free_at_[operand.latch] = start + window_;
  }
  matrix_end_ = start + last / ports_;
  late_free_at_ = matrix_end_ + 1;
  for_each_bit(displaced, [&](int cycle) { book_late(late_bank(cycle), now + cycle); });
  counters_.conflict_cycles += start - now;
  return static_cast<int>(start - now);
}

void RegisterFile::read_late(const MicroOp& op, Cycle now) {
  move_to(now);
  late_ &= ~std::uint64_t{1};
  // Addresses alone are read a cycle sooner.
  const Cycle earliest = now + window_ + int{op.lsu.has_data};
  for (int turn = 0; turn < op.read_count && std::popcount(late_) < kMostLate; ++turn)
    book_late(bank_of(op.reads[turn]), earliest);
  counters_.reads += op.read_count;
}

int RegisterFile::age_of_factors(const MicroOp& op, int warp, Cycle now) const {
  int age = std::numeric_limits<int>::max();
  // Also past `read_count`, which a run without bank conflicts sets to 0.
  for (const RegisterRead operand : op.reads) {
    if (operand.producer != 0 && operand.latch < 2 * ReuseCache::kMostBanks)
      age = std::min(age, histories_[warp].age_of(operand, now));
  }
  return age;
}

int RegisterFile::busiest_bank(Cycle now) const {
  const auto booked = [&](std::uint64_t taken) { return shifted(taken, (now - now_) * ports_); };
  return static_cast<int>(std::ranges::max_element(taken_, {}, booked) - taken_.begin());
}

void RegisterFile::book_late(int bank, Cycle earliest) {
  earliest = std::max(earliest, late_free_at_);
  // A longer queue than this means that the queue, and not the banks, is the limit.
  if ((earliest - now_) * ports_ > kLatestSlot) return;
  const Cycle time = now_ + cycles_of(book(bank, slots_from(earliest))) - 1;
  late_ |= std::uint64_t{time >= now_} << static_cast<std::uint64_t>(time - now_) % kSlots;
  late_banks_[static_cast<std::uint64_t>(time) % kSlots] = static_cast<std::uint8_t>(bank);
  late_free_at_ = time + kLateInterval;
}

}  // namespace smsim
