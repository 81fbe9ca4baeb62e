// The timing model sees no values, so a warp that waits on a word in memory waits for a number of writes to it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "models/support/cycle.h"

namespace smsim {

struct Signal {
  Cycle time = 0;  // from when a load sees it
  std::uint64_t address = 0;
};

class SignalBoard {
 public:
  // In order of time.
  void post(const Signal& signal) { times_[signal.address].push_back(signal.time); }
  bool empty() const { return times_.empty(); }
  void clear() {
    if (!times_.empty()) times_.clear();
  }

  // `wait` holds pairs of address and count. kNever until all those writes are posted.
  Cycle satisfied_at(std::span<const std::uint64_t> wait) const {
    Cycle time = 0;
    for (; wait.size() >= 2; wait = wait.subspan(2)) {
      if (wait[1] == 0) continue;
      const auto found = times_.find(wait[0]);
      if (found == times_.end() || found->second.size() < wait[1]) return kNever;
      time = std::max(time, found->second[wait[1] - 1]);
    }
    return time;
  }

 private:
  std::unordered_map<std::uint64_t, std::vector<Cycle>> times_;
};

}  // namespace smsim
