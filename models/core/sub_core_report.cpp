// The part of SubCore that tells of its counters, and of warps that are stuck.
#include <fmt/core.h>

#include "models/core/sub_core.h"

namespace smsim {
namespace {

std::vector<std::string> metric_names(const char* prefix, std::span<const char* const> names) {
  std::vector<std::string> metrics;
  for (const char* name : names) metrics.push_back(fmt::format("{}{}.sum", prefix, name));
  return metrics;
}

}  // namespace

void SubCore::report(Metrics& metrics) const {
  metrics.add(counters_);
  metrics.add(registers_.counters());
  if (alternatives_) alternatives_->report(metrics);
  const auto add = [&](std::string_view name, auto count) { metrics.add(name, static_cast<double>(count)); };
  static const auto kStallMetrics = metric_names("smsp__warps_issue_stalled_", kStallNames);
  static const auto kTallyMetrics = metric_names("sm__inst_executed_pipe_", kTallyNames);
  add(kStallMetrics[static_cast<int>(Stall::kSelected)], counters_.instructions);
  for (std::size_t reason = 0; reason < stalls_.size(); ++reason) add(kStallMetrics[reason], stalls_[reason]);
  for (std::size_t reason = 0; reason < PassedWarps::kReasons.size(); ++reason)
    add(kStallMetrics[static_cast<int>(PassedWarps::kReasons[reason])], passed_.cycles(reason));
  for (std::size_t tally = 1; tally < tallies_.size(); ++tally) add(kTallyMetrics[tally], tallies_[tally]);
  if (!config_->pipes.fp16_separate) add("sm__inst_executed_pipe_fma.sum", tallies_[static_cast<int>(Tally::kFp16)]);
  add("sm__inst_executed_pipe_fmaheavy.sum", pipes_.heavy_instructions());
  add("sm__inst_executed_pipe_fmalite.sum", pipes_.lite_instructions());
  add("sm__pipe_alu_cycles_active.sum", pipes_.busy_cycles(Port::kAlu));
  add("sm__pipe_fmaheavy_cycles_active.sum", pipes_.busy_cycles(Port::kFmaHeavy));
  add("sm__pipe_fmalite_cycles_active.sum", pipes_.lite_cycles());
  if (config_->pipes.fp16_separate) add("sm__pipe_fp16_cycles_active.sum", pipes_.busy_cycles(Port::kFp16));
  add("sm__pipe_fp64_cycles_active.sum", pipes_.busy_cycles(Port::kFp64) - fp16_mma_cycles_);
  add("sm__pipe_tensor_cycles_active.sum", pipes_.busy_cycles(Port::kTensor) + fp16_mma_cycles_);
  add("sm__pipe_uniform_cycles_active.sum", pipes_.busy_cycles(Port::kUniform));
  add("sm__pipe_xu_cycles_active.sum", xu_.busy_cycles());
}

void SubCore::describe_warps(std::vector<std::string>& lines) const {
  const Kernel& kernel = kernel_->trace->kernel();
  for_each_bit(asleep_, [&](int slot) {
    const Warp& warp = warps_[slot];
    const Dim3 block = kernel.grid.at(warp.block->id);
    std::string reason = fmt::format("barrier {}", warp.barrier);
    if (warp.queued != 0) reason = "an mbarrier, registers or TMEM columns";
    if (warp.gate == Gate::kAsync) reason = "the rest of its warpgroup or cluster";
    if (warp.polls) reason = "a write to the memory that it polls";
    lines.push_back(fmt::format(
        "block ({}, {}, {}), warp {}, at {}, waits for {}", block.x, block.y, block.z, warp.index,
        kernel.program.describe(static_cast<std::uint32_t>(warp.op - kernel_->program.ops.data())), reason));
  });
}

}  // namespace smsim
