#include "sim/report/totals.h"

#include <algorithm>
#include <map>

namespace smsim {
namespace {

void add(Total& total, const Results::Entry& entry) {
  ++total.launches;
  if (!entry.error.empty()) {
    ++total.failed;
    return;
  }
  total.cycles += entry.kernel.metrics.at("sm__cycles_active.max");
  total.nanoseconds += entry.kernel.metrics.at("gpu__time_duration.sum");
}

Total& named(const std::string& name, std::vector<Total>& totals, std::map<std::string, std::size_t>& positions) {
  const auto [position, fresh] = positions.try_emplace(name, totals.size());
  if (fresh) totals.push_back({name});
  return totals[position->second];
}

}  // namespace

Totals::Totals(const Results& results) {
  std::map<std::string, std::size_t> kernels;
  std::map<std::string, std::size_t> ranges;
  for (const Results::Entry& entry : results.kernels) {
    add(all, entry);
    if (const auto& sampled = entry.kernel.sampled) {
      timed += sampled->like ? 0 : 1;
      // The errors of a group are alike, so they do not cancel.
      error += sampled->error * entry.kernel.metrics.at("gpu__time_duration.sum");
    }
    overlapped_ns = std::max(overlapped_ns, entry.end_ns);
    add(named(entry.kernel.name, by_kernel, kernels), entry);
    for (std::size_t depth = 1; depth <= entry.ranges.size(); ++depth)
      add(named(capture::range_path(entry.ranges, depth), by_range, ranges), entry);
  }
  error /= std::max(all.nanoseconds, 1.0);
  std::ranges::stable_sort(by_kernel, std::greater{}, &Total::nanoseconds);
}

}  // namespace smsim
