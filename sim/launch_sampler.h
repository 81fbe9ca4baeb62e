// For --sample: groups the launches that should behave alike, and times a few of each group.
#pragma once

#include <string>
#include <vector>

#include "sim/simulate.h"
#include "traces/capture/record.h"
#include "traces/format/kernel.h"

namespace smsim {

// Launches of one kind have the same code and shape. Captured ones have the same parameters, but for addresses.
std::string kind_of(const capture::Record& launch);
// Traced ones have streams of about the same size.
std::string kind_of(const Kernel& kernel, std::uint64_t stream_bytes);

class LaunchSampler {
 public:
  // `kinds` has one for each launch, in order. With none, every launch is timed.
  explicit LaunchSampler(const std::vector<std::string>& kinds = {});

  // `results` have the launches before `position`.
  bool skips(std::size_t position, const Results& results) const;
  // Gives each launch that was skipped the figures of the nearest sample of its group.
  void fill_in(Results& results) const;

 private:
  struct Group {
    std::vector<std::size_t> members;
    std::vector<std::size_t> samples;  // the first member is none, as it finds its code cold
  };

  std::vector<Group> groups_;
  std::vector<std::size_t> group_of_;
  std::vector<bool> timed_;
};

}  // namespace smsim
