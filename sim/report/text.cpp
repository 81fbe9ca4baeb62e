#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "sim/report/figures.h"
#include "sim/report/report.h"
#include "traces/support/lanes.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

constexpr std::size_t kRows = 5;
constexpr double kSmallestShown = 0.005;

struct StallReason {
  const char* name;
  const char* meaning;
};

constexpr std::array<StallReason, 18> kStallReasons{{
    {"barrier", "the block's other warps, at a barrier"},
    {"branch_resolving", "the target of a branch"},
    {"dispatch_stall", "the register file's ports"},
    {"drain", "its stores to finish before it exits"},
    {"gmma", "a warpgroup matrix multiply"},
    {"imc_miss", "a constant that missed its cache"},
    {"lg_throttle", "room in the global and local memory queue"},
    {"long_scoreboard", "data from global or local memory"},
    {"math_pipe_throttle", "a math pipe that other warps are using"},
    {"membar", "a memory fence"},
    {"mio_throttle", "room in the queue for shared memory and the like"},
    {"misc", "something else"},
    {"no_instruction", "its next instruction to be fetched"},
    {"not_selected", "its turn: another ready warp was chosen"},
    {"short_scoreboard", "data from shared memory or a special function"},
    {"sleeping", "a sleep to end"},
    {"tex_throttle", "room in the texture queue"},
    {"wait", "the fixed latency of its last instruction"},
}};

struct Stall {
  double share = 0;  // of all the time that warps were resident
  const StallReason* reason = nullptr;
};

std::vector<Stall> largest_stalls(const Metrics& metrics) {
  std::vector<Stall> stalls;
  for (const StallReason& reason : kStallReasons) {
    const auto cycles = metrics.all().find(fmt::format("smsp__warps_issue_stalled_{}.sum", reason.name));
    if (cycles == metrics.all().end()) continue;
    const double share = ratio(cycles->second, metrics.at("smsp__warps_active.sum"));
    if (share >= kSmallestShown) stalls.push_back({share, &reason});
  }
  std::ranges::stable_sort(stalls, std::greater(), &Stall::share);
  stalls.resize(std::min(stalls.size(), kRows));
  return stalls;
}

std::string limit(const KernelResult& kernel, const std::vector<Stall>& stalls, int sm_count) {
  if (!kernel.units.empty() && kernel.units[0].busy >= kSaturated) {
    return fmt::format("{}, at {:.0f}% of its peak", kernel.units[0].unit, 100 * kernel.units[0].busy);
  }
  std::string text = "latency: no unit is near its peak";
  if (kernel.grid.count() < static_cast<std::uint64_t>(sm_count)) {
    text = fmt::format("a small grid: it can use only {} of the {} SMs", kernel.grid.count(), sm_count);
  }
  if (!stalls.empty()) text += fmt::format("\n{:16}A warp waits most for {}", "", stalls[0].reason->meaning);
  return text;
}

std::string summary(const Results::Entry& entry, const GpuConfig& gpu, const std::vector<Stall>& stalls) {
  const KernelResult& kernel = entry.kernel;
  const Metrics& metrics = kernel.metrics;
  const double instructions = metrics.at("smsp__inst_executed.sum");
  const double sm_cycles = metrics.at("sm__cycles_active.avg") * gpu.sm_count;
  const std::uint64_t warps = kernel.blocks_per_sm * ((kernel.block.count() + kLanes - 1) / kLanes);
  std::string text;
  const auto row = [&](const char* label, const std::string& value) {
    text += fmt::format("  {:14}{}\n", label, value);
  };
  row("Cycles", fmt::format("{} ({} with the launch)", grouped(metrics.at("sm__cycles_active.max")),
                            grouped(metrics.at("gpc__cycles_elapsed.max"))));
  row("Time", duration(metrics.at("gpu__time_duration.sum")));
  if (metrics.all().contains("energy__total.sum")) {
    row("Energy", fmt::format("{:.3g} mJ, at {:.0f} W for the board{}", metrics.at("energy__total.sum") / 1e6,
                              metrics.at("board__power.avg"), gpu.energy.fitted ? "" : "; its energies are assumed"));
  }
  row("Instructions", fmt::format("{} warp instructions", grouped(instructions)));
  row("IPC", fmt::format("{:.2f} a cycle on each active SM", ratio(instructions, sm_cycles)));
  row("Occupancy", fmt::format("{:.1f} warps an SM on average; {} fit ({}, limited by {})",
                               ratio(metrics.at("smsp__warps_active.sum"), sm_cycles), warps,
                               counted(kernel.blocks_per_sm, "block"), kernel.occupancy_limit));
  row("Limited by", limit(kernel, stalls, gpu.sm_count));
  row("GPU model", gpu.basis());
  if (entry.check) row("Output", check_text(*entry.check));
  return text;
}

std::string sampling(const Sampled& sampled, std::uint64_t blocks) {
  if (sampled.timed_blocks == blocks) return "every block was timed";
  const std::string basis =
      sampled.like ? fmt::format("these are the figures of launch {}", *sampled.like)
                   : fmt::format("{} blocks were timed", grouped(static_cast<double>(sampled.timed_blocks)));
  return fmt::format("{}, and the estimated error is {:.1f}%", basis, 100 * sampled.error);
}

std::string describe(const Results::Entry& entry, const Results& results) {
  const KernelResult& kernel = entry.kernel;
  const std::vector<Stall> stalls = largest_stalls(kernel.metrics);
  std::string text = fmt::format("{} on {}{}{}: {} of {}\n\n", demangle(kernel.name), results.gpu.name,
                                 results.settings.empty() ? "" : " with ", fmt::join(results.settings, ", "),
                                 counted(kernel.grid.count(), "block"), counted(kernel.block.count(), "thread"));
  if (kernel.partial) text += "  PARTIAL: it was interrupted, and these are its figures so far\n\n";
  if (kernel.sampled) text += fmt::format("  SAMPLED: {}\n\n", sampling(*kernel.sampled, kernel.grid.count()));
  text += summary(entry, results.gpu, stalls);
  text += "\nBusiest units, as a share of their peak\n";
  for (std::size_t i = 0; i < std::min(kernel.units.size(), kRows); ++i) {
    const UnitLoad& load = kernel.units[i];
    if (i > 0 && load.busy < kSmallestShown) break;
    const std::string bar(std::lround(20 * std::clamp(load.busy, 0.0, 1.0)), '#');
    text += fmt::format("  {:3.0f}%  {:.<20}  {}\n", 100 * load.busy, bar, load.unit);
  }
  text += "\nLargest stall reasons, as a share of warp time. A warp waits for\n";
  for (const Stall& stall : stalls) {
    text += fmt::format("  {:3.0f}%  {:20}  {}\n", 100 * stall.share, stall.reason->name, stall.reason->meaning);
  }
  return text;
}

}  // namespace

std::string text_report(const Results& results) {
  if (results.captured_on &&
      (results.kernels.size() > 1 || results.kernels[0].outcome() == "failed" || results.partial()))
    return tables_report(results);
  std::string text;
  for (const Results::Entry& entry : results.kernels) {
    if (results.kernels.size() > 1) text += fmt::format("{}Kernel {}: ", text.empty() ? "" : "\n", entry.index);
    text += describe(entry, results);
  }
  return text;
}

}  // namespace smsim
