#pragma once

#include <algorithm>
#include <vector>

#include "models/support/completion.h"

namespace smsim {

// Instructions that end when each of several answers has come.
class Joins {
 public:
  explicit Joins(Completions& completions) : completions_(&completions) {}

  int open(const Ticket& ticket, int answers, Cycle earliest) {
    if (unused_.empty()) {
      unused_.push_back(static_cast<int>(joins_.size()));
      joins_.emplace_back();
    }
    const int join = unused_.back();
    unused_.pop_back();
    joins_[join] = {ticket, answers, earliest};
    return join;
  }

  void answer(int join, Cycle time) {
    Join& open = joins_[join];
    open.time = std::max(open.time, time);
    if (--open.missing != 0) return;
    completions_->push_back({open.time, open.ticket});
    unused_.push_back(join);
  }

 private:
  struct Join {
    Ticket ticket;
    int missing = 0;
    Cycle time = 0;
  };

  Completions* completions_;
  std::vector<Join> joins_;
  std::vector<int> unused_;
};

}  // namespace smsim
