#pragma once

#include <string>
#include <vector>

#include "sim/parallel.h"
#include "validate/calibration/suite.h"

namespace smsim::calibration {

struct Workforce {
  int threads = 1;
  Progress progress = [](const std::string&, double) {};

  // Calls `work` on each item, and passes on an exception of any.
  template <class Item, class Work>
  void for_each(const std::string& stage, const std::vector<Item>& items, Work work) const {
    in_parallel(
        items.size(), threads, [&](std::size_t index) { work(items[index]); },
        [&](double done) { progress(stage, done); });
  }
};

}  // namespace smsim::calibration
