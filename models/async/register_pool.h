// setmaxnreg. A warp gets only the registers that others of its own block have given up (sync/trade_registers).
#pragma once

#include <vector>

#include "models/support/completion.h"
#include "models/support/parameters.h"

namespace smsim {

struct RegisterPoolConfig {
  int latency = 0;

  void declare(Parameters& parameters) {
    parameters.add("latency", &latency, {1, 10000}, "cycles", "Of setmaxnreg, once the registers are there.");
  }
};

// Of registers, counted for one thread of each warp. TMEM hands out its columns in the same way.
class Pool {
 public:
  Pool(int free, int latency, Completions& completions) : free_(free), latency_(latency), completions_(&completions) {}

  // A negative amount is given back.
  void take(const Ticket& ticket, int amount, Cycle now) {
    requests_.insert(amount > 0 ? requests_.end() : requests_.begin(), {ticket, amount});
    std::erase_if(requests_, [&](const Request& request) {
      if (request.amount > free_) return false;
      free_ -= request.amount;
      completions_->push_back({now + latency_, request.ticket});
      return true;
    });
  }

 private:
  struct Request {
    Ticket ticket;
    int amount = 0;
  };

  int free_;
  int latency_;
  Completions* completions_;
  std::vector<Request> requests_;
};

}  // namespace smsim
