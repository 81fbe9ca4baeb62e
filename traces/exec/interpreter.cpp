#include "traces/exec/interpreter.h"

#include <fmt/format.h>

#include <algorithm>

#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::exec {
namespace {

// At the head of a wait. If the same lanes were here before and have changed nothing since, that pass failed: it is
// taken back, and others get their turn.
[[gnu::noinline]] bool take_back_failed_pass(Warp& warp) {
  Warp::Pass& pass = warp.pass;
  Paths& paths = warp.paths;
  if (pass.lanes != paths.active || pass.head != paths.pc || pass.changes != warp.changes) {
    pass = {paths.pc, paths.active, warp.changes, warp.clock.cycle, warp.stream.mark()};
    return false;
  }
  warp.stream.rewind(pass.mark);
  warp.clock.cycle = pass.cycle;
  pass.lanes = 0;
  if (pass.yields) {
    paths.yield();
  } else {
    paths.take_turns();
  }
  warp.budget = 0;
  return true;
}

std::int64_t interpret(Warp& warp, const Code& code) {
  Paths& paths = warp.paths;
  const Op* const ops = code.ops.data();
  std::int64_t executed = 0;
  for (; executed < warp.budget && paths.active != 0; ++executed) {
    const Op& op = ops[paths.pc];
    if (op.heads_wait && take_back_failed_pass(warp)) break;
    if (!op.in_wait) warp.pass.lanes = 0;
    warp.index = paths.pc++;
    const LaneMask lanes = paths.active & warp.test(op.guard);
    warp.stream.begin(warp.index, paths.active);
    warp.stream.guard(lanes);
    if (lanes != 0) {
      for (int i = 0; i < op.staged_count; ++i) {
        const Staged staged = code.staged[op.first_staged + i];
        const Words& source = warp[staged.row];
        warp.write(kStagingRow + i, kAllLanes, per_lane([&](int lane) { return staged(source[lane]); }));
      }
      op.run(warp, op, op.uniform ? kAllLanes : lanes);
    }
    warp.clock.cycle += op.stall;
    warp.stream.finish();
  }
  return executed;
}

}  // namespace

std::string describe_warp(const Warp& warp, std::uint32_t index) {
  const sass::Program& program = warp.device->launch.kernel.program;
  const Dim3 id = warp.block->id;
  const auto last = static_cast<std::uint32_t>(program.code.size() - 1);
  return fmt::format("block ({}, {}, {}), warp {} at {}", id.x, id.y, id.z, warp.number,
                     program.describe(std::min(index, last)));
}

std::int64_t run_warp(Warp& warp, const Code& code, std::int64_t quantum) {
  static const auto kInterpret = vectorized<interpret>();
  warp.budget = quantum;
  try {
    return kInterpret(warp, code);
  } catch (const Fault& fault) {
    throw KernelFault(fmt::format("kernel `{}`, {}: {}", short_name(warp.device->launch.kernel.program.name),
                                  describe_warp(warp, warp.index), fault.what()));
  }
}

}  // namespace smsim::exec
