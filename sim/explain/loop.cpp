#include "sim/explain/loop.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/core/opcode_table.h"
#include "models/core/scoreboard.h"
#include "sim/explain/explainer.h"
#include "sim/explain/loop_trace.h"
#include "sim/explain/words.h"
#include "traces/sass/generations.h"
#include "traces/support/error.h"

namespace smsim::explain {
namespace {

constexpr double kBinding = 0.85;  // of the cycles of a trip

// Code with no branch back is the body of a loop, as llvm-mca has it.
void close_loop(sass::Program& program, std::vector<std::string>& assumptions) {
  const auto head =
      std::ranges::find_if(program.code, [](const sass::Instruction& each) { return each.opcode != "NOP"; }) -
      program.code.begin();
  if (std::ranges::any_of(
          program.code, [](const sass::Instruction& each) { return each.opcode == "EXIT" && !falls_through(each); }) ||
      head == std::ssize(program.code))
    throw InputError(fmt::format("{} has no loop; the compiler may have unrolled it", printable(program.name)));
  sass::Instruction branch =
      sass::parse_instruction(fmt::format("@P6 BRA {:#x}", head * sass::kInstructionBytes), program.code[0].encoding);
  branch.control = {};
  program.code.push_back(branch);
  if (find_loops(program).empty())
    throw InputError(fmt::format("{} has no loop, and no path leads to its end", printable(program.name)));
  assumptions.emplace_back("The text has no branch back, so all of it is the body, and a branch was added.");
}

Loop choose_loop(const sass::Program& program, const std::optional<std::uint32_t>& at) {
  const std::vector<Loop> loops = find_loops(program);
  const auto merit = [&](const Loop& loop) {
    const auto multiplies = [](const sass::Instruction& each) { return each.opcode.ends_with("MMA"); };
    return std::tuple(loop.innermost && !loop.retries,
                      std::ranges::any_of(std::span(program.code).subspan(loop.head, loop.size()), multiplies),
                      loop.size());
  };
  if (!at) return *std::ranges::max_element(loops, {}, merit);
  const Loop* chosen = nullptr;
  std::string all;
  for (const Loop& loop : loops) {
    if (loop.head <= *at && *at <= loop.tail) chosen = &loop;
    all += fmt::format(" {}-{}", address_of(loop.head), address_of(loop.tail));
  }
  if (chosen == nullptr) throw InputError(fmt::format("--at {} is in none of the loops:{}", address_of(*at), all));
  return *chosen;
}

// Lets values flow through several trips with no limit but their latencies, and follows the latest one back.
void find_chain(const GpuConfig& gpu, const Explanation& lone, SteadyState& state) {
  constexpr int kTrips = 24;
  constexpr int kMeasured = 12;  // a multiple of the usual periods of a chain, in trips
  const sass::Program& program = lone.code->program;
  MicroProgram lowered = lower(program, gpu.sm);
  const ScoreboardPlan plan = plan_scoreboard(program, gpu.sm, false, lowered);
  const auto length = static_cast<int>(state.path.size());
  const auto instruction_at = [&](int step) { return state.path[step % length]; };
  const auto latency = [&](int from, int to, bool guards) -> Cycle {
    const RegisterDependences& producer = plan.ops[instruction_at(from)];
    const InstructionCosts& costs = lone.instructions[instruction_at(from)];
    if (producer.latency == 0) return costs.results == 0 ? 0 : costs.least_latency;
    return producer.latency + (guards                                               ? plan.guard
                               : producer.pipe != plan.ops[instruction_at(to)].pipe ? plan.crossing
                                                                                    : 0);
  };
  std::vector<int> writers(plan.registers, -1);
  std::vector<int> before(std::size_t{kTrips} * length, -1);
  std::vector<Cycle> starts(before.size());
  for (int step = 0; step < std::ssize(before); ++step) {
    const RegisterDependences& op = plan.ops[instruction_at(step)];
    for (const auto* sources : {&op.reads, &op.guards}) {
      for (const std::uint16_t source : *sources) {
        const int writer = writers[source];
        if (writer < 0) continue;
        const Cycle ready = starts[writer] + latency(writer, step, sources == &op.guards);
        if (ready <= starts[step]) continue;
        starts[step] = ready;
        before[step] = writer;
      }
    }
    for (const std::uint16_t result : op.writes) writers[result] = step;
  }
  int last = (kTrips - 1) * length;
  const auto growth = [&](int step) { return starts[step] - starts[step - kMeasured * length]; };
  for (int step = last; step < kTrips * length; ++step) last = growth(step) > growth(last) ? step : last;
  state.chain_cycles = static_cast<double>(growth(last)) / kMeasured;
  if (state.chain_cycles == 0) return;
  // The chain is the first stretch back that ends at the instruction where it began.
  std::vector<int> steps;
  std::vector<int> visits(length, -1);
  for (int step = last; step >= 0; step = before[step]) {
    steps.push_back(step);
    const int earlier = std::exchange(visits[step % length], static_cast<int>(steps.size()) - 1);
    if (earlier < 0) continue;
    for (int each = static_cast<int>(steps.size()) - 1; each > earlier; --each)
      state.chain.push_back({instruction_at(steps[each]), starts[steps[each - 1]] - starts[steps[each]]});
    break;
  }
  std::ranges::rotate(state.chain, std::ranges::min_element(state.chain, {}, &SteadyState::Link::instruction));
}

// From the times at which any warp ended a trip while all of them ran. The first quarter is the start. Times that lie
// whole rounds apart are compared, so a pattern that repeats gives its period exactly.
double cycles_of_round(std::span<const Cycle> ends, std::size_t warps) {
  const std::size_t rounds = std::max<std::size_t>(ends.size() * 3 / 8 / warps, 1);
  const std::size_t lag = std::min(rounds * warps, ends.size() / 2);
  double sum = 0;
  for (std::size_t last = ends.size() - lag; last < ends.size(); ++last)
    sum += static_cast<double>(ends[last] - ends[last - lag]);
  return sum * static_cast<double>(warps) / static_cast<double>(lag * lag);
}

// The SM's figures are means over its sub-cores, and the one with the most warps sets the pace.
void find_pressure(const SmConfig& sm, const KernelResult& run, SteadyState& state) {
  const int fullest = (state.warps + sm.sub_cores - 1) / sm.sub_cores;
  const double share = 1.0 * fullest / state.warps;
  for (const UnitLoad& load : run.units) {
    const std::string_view unit = load.unit;
    const bool in_sub_core = unit.find("pipe") != unit.npos || unit == "issue slots" || unit == "register banks";
    const double busy = load.busy * cycles_of(run) * (in_sub_core ? share * sm.sub_cores : 1);
    state.units.push_back({load.unit, busy / state.trips});
  }
  std::ranges::stable_sort(state.units, std::greater{}, &UnitLoad::busy);
  // Warps may run ahead of work that they never wait for, but no trip takes less than that work.
  state.cycles = std::max(state.cycles, state.units[0].busy);
  for (UnitLoad& load : state.units) load.busy /= state.cycles;
  state.frozen = run.metrics.at("smsp__register_bank_conflict_cycles.sum") * share / state.trips / state.cycles;
}

std::string limit_of(const SteadyState& state) {
  const UnitLoad& unit = state.units[0];
  const double chain = state.chain_cycles / state.cycles;
  if (chain >= kBinding && chain > unit.busy)
    return fmt::format("the critical path, which takes {:.0f}% of a trip", 100 * std::min(chain, 1.0));
  if (unit.busy >= kBinding) return fmt::format("{}, busy for {:.0f}% of a trip", unit.unit, 100 * unit.busy);
  if (const double issuing = std::ranges::find(state.units, std::string_view("issue slots"), &UnitLoad::unit)->busy;
      issuing + state.frozen >= kBinding && state.frozen >= (1 - kBinding) / 2) {
    return fmt::format("register-bank conflicts, which stop the sub-core for {:.0f}% of a trip; it issues in {:.0f}%",
                       100 * state.frozen, 100 * issuing);
  }
  std::vector<Finding> findings = largest_waits(*state.seen);
  std::erase_if(findings, [](const Finding& finding) { return finding.cause.why == Why::kOtherWarp; });
  if (findings.empty()) return unit.unit;
  return fmt::format("no one unit ({}: {:.0f}%). Warps wait most for {}", unit.unit, 100 * unit.busy,
                     describe(*state.seen, findings.at(0)));
}

}  // namespace

SteadyState find_steady_state(sass::Program program, const GpuConfig& gpu, const LoopOptions& options) {
  SteadyState state;
  if (find_loops(program).empty()) close_loop(program, state.assumptions);
  state.gpu = gpu;
  state.loop = choose_loop(program, options.at);
  state.path = path_through(program, state.loop);
  state.warps = options.warps;
  Kernel kernel;
  kernel.program = std::move(program);
  gpu.sm.async.check_units(kernel.program, gpu.name);
  const OpcodeTable table(gpu.sm);
  for (sass::Instruction& instruction : kernel.program.code)
    sass::respell(instruction, [&](const sass::Instruction& each) { return table.find(each) != nullptr; });
  const std::vector<MicroOp> ops = lower(kernel.program, gpu.sm).ops;
  SharedAddresses shared;
  if (options.shared == SharedLanes::kFromCode) shared = find_shared_addresses(kernel.program, state.path, gpu.sm);
  std::ranges::copy(assumptions_of(kernel.program, ops, state.path, options, shared),
                    std::back_inserter(state.assumptions));
  const auto is_gmma = [&](std::uint32_t index) {
    return ops[index].action == Action::kAsync && ops[index].async >= AsyncKind::kWarpgroupArrive &&
           ops[index].async <= AsyncKind::kWarpgroupWait;
  };
  const int fewest = std::ranges::any_of(state.path, is_gmma) ? 4 : 1;
  if (options.warps % fewest != 0) throw InputError("--warps must be a multiple of 4, as the loop uses wgmma");
  if (options.warps > gpu.sm.warps)
    throw InputError(fmt::format("--warps: an SM of {} holds {}", gpu.name, gpu.sm.warps));

  constexpr std::size_t kStepsOfWarp = 30000;
  state.trips = static_cast<int>(std::max<std::size_t>(kStepsOfWarp / state.path.size(), 16));
  const auto run = [&](int warps) {
    kernel.block.x = warps * kLanes;
    MemoryTrace trace = loop_trace(kernel, ops, state.path, state.trips, options, shared);
    Gpu machine(gpu);
    if (options.memory != Level::kDram) machine.copy_from_host(kLoopMemory, kLoopBytesInL2);
    ExplainOptions watching;
    watching.window.marked = state.loop.tail;
    RunOptions plain;
    plain.derive_stalls = options.derive_stalls;
    return Explainer(watching).run(machine, trace, plain);
  };
  const KernelResult full = run(options.warps);
  const KernelResult lone = options.warps == fewest ? full : run(fewest);
  state.seen = full.explanation;
  state.cycles = cycles_of_round(state.seen->recording.marks, options.warps);
  find_pressure(gpu.sm, full, state);
  state.lone_cycles =
      options.warps == fewest ? state.cycles : cycles_of_round(lone.explanation->recording.marks, fewest);
  find_chain(gpu, *lone.explanation, state);
  state.limit = limit_of(state);
  return state;
}

}  // namespace smsim::explain
