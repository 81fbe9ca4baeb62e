#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "sim/report/figures.h"
#include "sim/report/report.h"
#include "sim/report/totals.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

std::string kernel_cell(const std::string& symbol) { return shortened(printable(short_name(symbol)), 64); }

std::string launches_table(const Results& results) {
  constexpr auto kRow = "{:>6} {:>12} {:>11} {:>8} {:>7}  {:9}  {}\n";
  std::string text = fmt::format(kRow, "Launch", "Cycles", "Time", "Blocks", "Threads", "Check", "Kernel");
  for (const Results::Entry& entry : results.kernels) {
    const KernelResult& kernel = entry.kernel;
    const bool ran = entry.error.empty();
    text += fmt::format(kRow, entry.index, ran ? grouped(kernel.metrics.at("sm__cycles_active.max")) : "-",
                        ran ? duration(kernel.metrics.at("gpu__time_duration.sum")) : "-", kernel.grid.count(),
                        kernel.block.count(), entry.outcome(), kernel_cell(kernel.name));
  }
  return text;
}

constexpr auto kTotalRow = "{:>8} {:>12} {:>11} {:>6}  {}{}\n";

std::string total_row(const Total& total, const std::string& name, const Total& all) {
  return fmt::format(kTotalRow, total.launches, grouped(total.cycles), duration(total.nanoseconds),
                     fmt::format("{:.1f}%", 100 * ratio(total.nanoseconds, all.nanoseconds)), name,
                     total.failed > 0 ? fmt::format(" (without {} that failed)", total.failed) : "");
}

std::string totals_table(const char* title, const std::vector<Total>& totals, const Total& all,
                         std::string (*spell)(const std::string&)) {
  if (totals.empty()) return {};
  std::string text = '\n' + fmt::format(kTotalRow, "Launches", "Cycles", "Time", "Share", title, "");
  for (const Total& total : totals) text += total_row(total, spell(total.name), all);
  return text;
}

std::string overlap_row(const Totals& totals) {
  if (totals.overlapped_ns + 1 >= totals.all.nanoseconds) return {};
  return fmt::format(kTotalRow, "", "", duration(totals.overlapped_ns),
                     fmt::format("{:.1f}%", 100 * ratio(totals.overlapped_ns, totals.all.nanoseconds)),
                     "with kernels overlapping", "");
}

std::string sampling_line(const Results& results, const Totals& totals) {
  if (!results.sampled) return {};
  return fmt::format("\nSAMPLED: {} of the {} launches were timed, and the estimated error of the time is {:.1f}%.\n",
                     totals.timed, totals.all.launches, 100 * totals.error);
}

std::string remarks(const Results& results) {
  std::string text;
  for (const Results::Entry& entry : results.kernels) {
    if (!entry.error.empty()) {
      text += fmt::format("Launch {} failed: {}\n", entry.index, boost::replace_all_copy(entry.error, "\n", "\n  "));
    } else if (entry.check && entry.check->differing_bytes > 0) {
      text += fmt::format("Launch {}: {}\n", entry.index, check_text(*entry.check));
    }
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string check_text(const capture::Check& check) {
  if (!check.known) return "not checked, since the kernel failed on the GPU";
  const std::string changed = counted(check.changed_bytes, "byte");
  if (check.differing_bytes == 0) return fmt::format("the same as the GPU's, which changed {}", changed);
  return fmt::format("other values than the GPU's in {}, from {} on; the GPU changed {}",
                     counted(check.differing_bytes, "byte"), check.first_difference, changed);
}

std::string kernels_report(const Results& results) {
  const Totals totals(results);
  return totals_table("Kernel", totals.by_kernel, totals.all, kernel_cell) +
         total_row(totals.all, "in all", totals.all);
}

std::string tables_report(const Results& results) {
  const Totals totals(results);
  const auto exact = std::ranges::count(results.kernels, std::string_view("exact"), &Results::Entry::outcome);
  return fmt::format("{} on {}{}{}, captured on {}\n\n", counted(results.kernels.size(), "launch", "es"),
                     results.gpu.name, results.settings.empty() ? "" : " with ", fmt::join(results.settings, ", "),
                     printable(*results.captured_on)) +
         launches_table(results) + totals_table("Kernel", totals.by_kernel, totals.all, kernel_cell) +
         totals_table("NVTX range", totals.by_range, totals.all,
                      [](const std::string& path) { return printable(path); }) +
         '\n' + total_row(totals.all, "in all", totals.all) + overlap_row(totals) + sampling_line(results, totals) +
         remarks(results) +
         fmt::format("\n{} of {} wrote the GPU's bytes. `--kernel INDEX` says what limits one.\n", exact,
                     results.kernels.size() -
                         std::ranges::count(results.kernels, std::string_view("sampled"), &Results::Entry::outcome));
}

}  // namespace smsim
