#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "models/support/cycle.h"

namespace smsim {

// Holds items until their cycle. Items of one cycle leave in the order in which they came.
//
// A slot holds a run of cycles, unsorted until it is drained: the host then reads and writes memory only in order.
template <class Item>
class TimeWheel {
 public:
  void push(Cycle time, const Item& item) {
    const Cycle turn = time / kSlotCycles;
    assert(turn >= first_turn_);
    if (turn - first_turn_ >= std::ssize(slots_)) grow(turn - first_turn_ + 1);
    Slot& slot = slot_of(turn);
    if (slot.items.capacity() == 0 && !spare_.empty()) {
      slot = std::move(spare_.back());
      spare_.pop_back();
    }
    slot.items.push_back(item);
    slot.offsets.push_back(static_cast<std::uint8_t>(time % kSlotCycles));
    earliest_ = std::min(earliest_, time);
    ++size_;
  }

  // Removes every item due before `end`, in time order, calling visit(time, item). `visit` must not push here.
  template <class Visit>
  void drain(Cycle end, Visit visit) {
    while (earliest_ < end) {
      const Cycle turn = earliest_ / kSlotCycles;
      const Cycle start = turn * kSlotCycles;
      Slot& slot = slot_of(turn);
      const auto limit = static_cast<int>(std::min(end - start, kSlotCycles));
      const std::size_t due = sort(slot, limit);
      for (std::size_t i = 0; i < due; ++i) visit(start + slot.offsets[order_[i]], slot.items[order_[i]]);
      size_ -= due;
      remove_before(slot, limit);
      earliest_ = size_ == 0 ? kNever : first_from(turn);
    }
  }

  // Nothing here is, or will be, due before `time`.
  void skip_to(Cycle time) { first_turn_ = time / kSlotCycles; }

  // kNever when empty.
  Cycle earliest() const { return earliest_; }

 private:
  static constexpr Cycle kSlotCycles = 32;

  struct Slot {
    std::vector<Item> items;
    std::vector<std::uint8_t> offsets;  // each item's cycle within the slot
  };

  Slot& slot_of(Cycle turn) { return slots_[static_cast<std::size_t>(turn) & (slots_.size() - 1)]; }

  // Fills order_, and returns how many items lie before `limit`.
  std::size_t sort(const Slot& slot, int limit) {
    std::array<std::uint32_t, kSlotCycles + 1> starts{};
    for (const std::uint8_t offset : slot.offsets) ++starts[offset + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const std::size_t due = starts[limit];
    if (order_.size() < slot.offsets.size()) order_.resize(slot.offsets.size());
    std::uint32_t index = 0;
    for (const std::uint8_t offset : slot.offsets) order_[starts[offset]++] = index++;
    return due;
  }

  void remove_before(Slot& slot, int limit) {
    std::size_t kept = 0;
    for (std::size_t i = 0; limit < kSlotCycles && i < slot.items.size(); ++i) {
      slot.items[kept] = slot.items[i];
      slot.offsets[kept] = slot.offsets[i];
      kept += slot.offsets[i] >= limit ? 1 : 0;
    }
    slot.items.resize(kept);
    slot.offsets.resize(kept);
    if (kept == 0) spare_.push_back(std::exchange(slot, {}));
  }

  Cycle first_from(Cycle turn) {
    while (slot_of(turn).offsets.empty()) ++turn;
    return turn * kSlotCycles + std::ranges::min(slot_of(turn).offsets);
  }

  void grow(Cycle turns) {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(static_cast<std::size_t>(turns))));
    for (Cycle turn = first_turn_; turn < first_turn_ + std::ssize(old); ++turn) {
      slot_of(turn) = std::move(old[static_cast<std::size_t>(turn) & (old.size() - 1)]);
    }
  }

  std::vector<Slot> slots_;
  std::vector<Slot> spare_;  // emptied, and likely still in the host's cache
  std::vector<std::uint32_t> order_;
  std::size_t size_ = 0;
  Cycle first_turn_ = 0;
  Cycle earliest_ = kNever;
};

}  // namespace smsim
