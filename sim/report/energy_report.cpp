#include <fmt/core.h>

#include <numeric>

#include "sim/report/csv.h"
#include "sim/report/report.h"

namespace smsim {

std::string energy_report(const Results& results) {
  std::string text = "launch,kernel,from_cycle,to_cycle,nanoseconds,watts,total";
  for (std::size_t entry = 0; entry < kEnergyEntries; ++entry) text += fmt::format(",{}", energy_entry_name(entry));
  for (const Results::Entry& launch : results.kernels) {
    EnergySample last;
    for (const EnergySample& sample : launch.kernel.energy) {
      Energies spent{};
      std::ranges::transform(sample.nanojoules, last.nanojoules, spent.begin(), std::minus{});
      const double total = std::reduce(spent.begin(), spent.end());
      const double nanoseconds = sample.nanoseconds - last.nanoseconds;
      text += fmt::format("\n{},{},{},{},{},{:.6g},{:.9g}", launch.index, csv_cell(launch.kernel.name), last.cycles,
                          sample.cycles, nanoseconds, total / std::max(nanoseconds, 1.0), total);
      for (const double nanojoules : spent) text += fmt::format(",{:.9g}", nanojoules);
      last = sample;
    }
  }
  return text + "\n";
}

}  // namespace smsim
