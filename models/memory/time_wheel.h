#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <vector>

#include "models/support/cycle.h"

namespace smsim {

// Holds items until their cycle. Items of one cycle leave in the order in which they came.
template <class Item>
class TimeWheel {
 public:
  TimeWheel() { resize(kFirstSpan); }

  void push(Cycle time, const Item& item) {
    assert(time >= start_);
    if (time - start_ >= span()) resize(std::bit_ceil(static_cast<std::size_t>(time - start_ + 1)));
    if (free_ == kNone) {
      free_ = static_cast<Index>(nodes_.size());
      nodes_.emplace_back();
    }
    const Index index = free_;
    free_ = nodes_[index].next;
    nodes_[index] = {item, kNone};
    const std::size_t slot = slot_of(time);
    Bucket& bucket = buckets_[slot];
    (bucket.first == kNone ? bucket.first : nodes_[bucket.last].next) = index;
    bucket.last = index;
    occupied_[slot / kWordBits] |= std::uint64_t{1} << slot % kWordBits;
    earliest_ = std::min(earliest_, time);
    ++size_;
  }

  // Removes every item due before `end`, in time order, calling visit(time, item). `visit` must not push here.
  template <class Visit>
  void drain(Cycle end, Visit visit) {
    while (earliest_ < end) {
      const std::size_t slot = slot_of(earliest_);
      Bucket& bucket = buckets_[slot];
      for (Index index = bucket.first; index != kNone; index = nodes_[index].next) {
        visit(earliest_, nodes_[index].item);
        --size_;
      }
      nodes_[bucket.last].next = free_;
      free_ = bucket.first;
      bucket = {};
      occupied_[slot / kWordBits] &= ~(std::uint64_t{1} << slot % kWordBits);
      earliest_ = size_ == 0 ? kNever : first_occupied(earliest_);
    }
  }

  // Nothing here is, or will be, due before `time`.
  void skip_to(Cycle time) { start_ = time; }

  // kNever when empty.
  Cycle earliest() const { return earliest_; }

 private:
  using Index = std::uint32_t;
  static constexpr Index kNone = ~Index{0};
  static constexpr std::size_t kWordBits = 64;
  static constexpr std::size_t kFirstSpan = 1024;

  struct Node {
    Item item{};
    Index next = kNone;
  };
  struct Bucket {
    Index first = kNone;
    Index last = kNone;
  };

  Cycle span() const { return static_cast<Cycle>(buckets_.size()); }
  std::size_t slot_of(Cycle time) const { return static_cast<std::size_t>(time) & (buckets_.size() - 1); }

  Cycle first_occupied(Cycle time) const {
    for (;;) {
      const std::size_t slot = slot_of(time);
      const std::uint64_t later = occupied_[slot / kWordBits] >> slot % kWordBits;
      if (later != 0) return time + std::countr_zero(later);
      time += static_cast<Cycle>(kWordBits - slot % kWordBits);
    }
  }

  void resize(std::size_t slots) {
    std::vector<Bucket> old(slots);
    old.swap(buckets_);
    occupied_.assign(slots / kWordBits, 0);
    for (Cycle time = start_; time < start_ + static_cast<Cycle>(old.size()); ++time) {
      const std::size_t slot = slot_of(time);
      buckets_[slot] = old[static_cast<std::size_t>(time) & (old.size() - 1)];
      if (buckets_[slot].first != kNone) occupied_[slot / kWordBits] |= std::uint64_t{1} << slot % kWordBits;
    }
  }

  std::vector<Node> nodes_;
  std::vector<Bucket> buckets_;
  std::vector<std::uint64_t> occupied_;  // a bit for each bucket
  Index free_ = kNone;
  std::size_t size_ = 0;
  Cycle start_ = 0;
  Cycle earliest_ = kNever;
};

}  // namespace smsim
