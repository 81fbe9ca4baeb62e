// A block's sixteen named barriers. They count whole warps, however few lanes arrive.
#pragma once

#include <array>
#include <cstdint>

namespace smsim::exec {

class BlockBarriers {
 public:
  static constexpr int kCount = 16;

  // The threads that took part in one opening of a barrier, and how many of them brought a true predicate.
  struct Tally {
    std::uint32_t threads = 0;
    std::uint32_t ayes = 0;
  };

  void start(int warps) {
    barriers_ = {};
    live_warps_ = warps;
  }

  // `expected_warps` is 0 for the whole block. Returns the opening that the warp belongs to.
  std::uint32_t arrive(int id, int expected_warps, Tally tally) {
    Barrier& barrier = barriers_[id];
    const std::uint32_t opening = barrier.openings;
    ++barrier.arrived;
    barrier.expected = expected_warps;
    barrier.gathering.threads += tally.threads;
    barrier.gathering.ayes += tally.ayes;
    open_if_complete(barrier);
    return opening;
  }
  bool has_opened(int id, std::uint32_t opening) const { return barriers_[id].openings != opening; }
  Tally last_tally(int id) const { return barriers_[id].last; }

  void warp_exited() {
    --live_warps_;
    for (Barrier& barrier : barriers_) open_if_complete(barrier);
  }

 private:
  struct Barrier {
    int arrived = 0;
    int expected = 0;
    std::uint32_t openings = 0;
    Tally gathering;
    Tally last;
  };

  void open_if_complete(Barrier& barrier) const {
    if (barrier.arrived == 0 || barrier.arrived < (barrier.expected == 0 ? live_warps_ : barrier.expected)) return;
    barrier = {0, 0, barrier.openings + 1, {}, barrier.gathering};
  }

  std::array<Barrier, kCount> barriers_{};
  int live_warps_ = 0;
};

}  // namespace smsim::exec
