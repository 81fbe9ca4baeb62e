#pragma once

#include <cassert>
#include <vector>

#include "models/support/cycle.h"

namespace smsim {

// The places in a queue that empties in order, as its sender sees them.
class Credits {
 public:
  explicit Credits(int count) : free_at_(count, 0) {}

  // When the next place is free; kNever until its holder has been given a time to leave.
  Cycle free_at() const { return free_at_[taken_]; }
  void take() {
    assert(free_at() != kNever);
    free_at_[taken_] = kNever;
    step(taken_);
  }
  void give_back(Cycle time) {
    free_at_[returned_] = time;
    step(returned_);
  }
  void hold_until(Cycle time) {
    take();
    give_back(time);
  }

 private:
  void step(std::size_t& position) const { position = position + 1 == free_at_.size() ? 0 : position + 1; }

  std::vector<Cycle> free_at_;
  std::size_t taken_ = 0;
  std::size_t returned_ = 0;
};

}  // namespace smsim
