// When pieces of work start and end, where they overlap as far as their order allows.
//
// Each was timed alone. Side by side they share the SMs' places, by priority and then in the order of adding, and all
// slow down alike where their loads on one unit add up to more than its peak.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/kernel_result.h"

namespace smsim {

// A kernel's way, in the nanoseconds that it takes alone: the launch, which uses no SM, and then its blocks.
struct Course {
  static Course of_kernel(const KernelResult& kernel, int sm_count);
  // For a copy or a fill, which has all the SMs from `blocks_start` on.
  static Course of_transfer(double blocks_start, double end) { return {blocks_start, end, end, end}; }

  double blocks_start = 0;
  double releases = 0;  // a kernel that depends on it programmatically
  double waits = 0;     // for the end of the one that released it
  double end = 0;
  double places = 1;  // its share of the GPU's, on average
  std::map<std::string, double> loads{};
  int priority = 0;
};

class Schedule {
 public:
  using Id = std::size_t;  // counts from 0

  // It starts once all of `follows` have ended and `primary` has released it, and not before now.
  Id add(Course course, std::span<const Id> follows, std::optional<Id> primary = std::nullopt);
  // Lets time pass until that work has ended, or all of it. Returns how much that is.
  double finish(std::optional<Id> work = std::nullopt);

  // Of work that has ended.
  double start_of(Id work) const { return times_.at(work).first; }
  double end_of(Id work) const { return times_.at(work).second; }

 private:
  struct Open {
    Course course;
    std::optional<Id> primary;
    std::size_t awaited = 1;
    std::vector<Id> followers{};
    std::vector<Id> dependents{};  // until it releases them
    bool released = false;
    double done = 0;
    double rate = 0;
  };

  void count_down(Id work);
  bool is_held(const Open& work) const;
  void set_rates();
  void step();

  std::map<Id, Open> open_;
  std::map<Id, Open*> started_;
  std::vector<std::pair<double, double>> times_;
  double now_ = 0;
};

}  // namespace smsim
