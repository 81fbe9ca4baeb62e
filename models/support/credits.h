#pragma once

#include <boost/container/small_vector.hpp>
#include <cassert>

#include "models/support/cycle.h"

namespace smsim {

// The places in a queue that empties in order, as its sender sees them.
class Credits {
 public:
  explicit Credits(int count) : free_at_(count, 0) {}

  // When the next place is free; kNever until its holder has been given a time to leave.
  Cycle free_at() const { return next_; }
  void take() {
    assert(free_at() != kNever);
    free_at_[taken_] = kNever;
    step(taken_);
    next_ = free_at_[taken_];
  }
  void give_back(Cycle time) {
    free_at_[returned_] = time;
    step(returned_);
    next_ = free_at_[taken_];
  }
  void hold_until(Cycle time) {
    take();
    give_back(time);
  }

 private:
  void step(unsigned& position) const { position = position + 1 == free_at_.size() ? 0 : position + 1; }

  Cycle next_ = 0;
  unsigned taken_ = 0;
  unsigned returned_ = 0;
  boost::container::small_vector<Cycle, 10> free_at_;
};

}  // namespace smsim
