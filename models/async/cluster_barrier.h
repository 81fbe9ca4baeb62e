// One block's view of its cluster's barrier. A block tells the others when all its warps have arrived, and each counts
// those messages for itself. Warps that have exited are not waited for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/async/mailbox.h"
#include "models/support/completion.h"

namespace smsim {

class ClusterBarrier {
 public:
  ClusterBarrier(int warps, int blocks, Completions& completions)
      : completions_(&completions), warp_arrivals_(warps), block_arrivals_(blocks) {}

  // Each returns whether the block as a whole has come further.
  bool arrive(int warp) { return advance(warp, warp_arrivals_[warp] + 1); }
  bool exit(int warp) { return advance(warp, kForGood); }
  std::uint64_t arrivals() const { return arrivals_; }

  // False if the warp must wait for its release.
  bool wait(int warp, const Ticket& ticket) {
    if (warp_arrivals_[warp] <= phases_) return true;
    waiters_.push_back(ticket);
    return false;
  }

  void receive(const messages::ClusterArrival& arrival, Cycle now) {
    block_arrivals_[arrival.rank] = arrival.arrivals;
    const std::uint64_t phases = std::ranges::min(block_arrivals_);
    if (std::exchange(phases_, phases) == phases) return;
    for (const Ticket& waiter : waiters_) completions_->push_back({now + 1, waiter, Completion::Kind::kReleased});
    waiters_.clear();
  }

 private:
  static constexpr std::uint64_t kForGood = ~std::uint64_t{0};

  bool advance(int warp, std::uint64_t arrivals) {
    warp_arrivals_[warp] = arrivals;
    const std::uint64_t least = std::ranges::min(warp_arrivals_);
    return std::exchange(arrivals_, least) != least;
  }

  Completions* completions_;
  std::vector<std::uint64_t> warp_arrivals_;
  std::vector<std::uint64_t> block_arrivals_;
  std::uint64_t arrivals_ = 0;  // of this block
  std::uint64_t phases_ = 0;    // that have ended
  std::vector<Ticket> waiters_;
};

}  // namespace smsim
