#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>

#include "sim/explain/loop.h"
#include "sim/explain/terminal.h"
#include "sim/explain/words.h"
#include "sim/report/figures.h"
#include "sim/report/json_values.h"
#include "traces/sass/generations.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

constexpr double kLeastPressure = 0.005;

double per_trip(const SteadyState& state, double cycles) { return cycles / state.trips / state.warps; }

std::string pressure_text(const SteadyState& state) {
  std::string text = "\nPressure: the cycles of a trip for which each unit is busy\n";
  for (const UnitLoad& load : state.units) {
    if (load.busy < kLeastPressure) break;
    text += fmt::format("  {:9.1f} {:4.0f}%  {:.<20}  {}\n", load.busy * state.cycles, 100 * load.busy,
                        std::string(std::lround(20 * load.busy), '#'), load.unit);
  }
  return text;
}

std::string loop_listing(const SteadyState& state) {
  const Code& code = *state.seen->code;
  std::string text = fmt::format(
      "\nListing: a warp's cycles before each instruction, its port, and the latencies of the critical path\n  "
      "{:8}{:>7}  {:20}{:32}{:>5}  {:14}{}\n",
      "address", "cycles", "largest reason", "port (cycles held)", "path", "control", "instruction");
  for (const std::uint32_t index : state.path) {
    const InstructionCosts& costs = state.seen->instructions[index];
    const MicroOp& op = code.ops[index];
    const auto link = std::ranges::find(state.chain, index, &SteadyState::Link::instruction);
    const std::string port = op.port == Port::kNone ? ""
                             : op.port < Port::kXu  ? fmt::format("{} ({})", port_name(op.port), op.interval)
                                                    : port_name(op.port);
    const std::vector<std::string> remarks = remarks_on(costs);
    text += fmt::format("  {:8}{:7.1f}  {:20}{:32}{:>5}  {:14}{}{}{}\n", address_of(index),
                        per_trip(state, costs.cycles), kStallNames[roll_up(*state.seen, index, index).largest_stall()],
                        port, link == state.chain.end() ? "" : std::to_string(link->latency),
                        sass::has_control_bits(code.program) ? control_text(code.program.code[index].control) : "-",
                        code.program.code[index].text, remarks.empty() ? "" : "   <- ", fmt::join(remarks, ", "));
  }
  return text;
}

}  // namespace

std::string text_report(const SteadyState& state) {
  const Code& code = *state.seen->code;
  std::string text = fmt::format("Loop {}-{} of {} on {}: {}, {} on one SM\n\n", address_of(state.loop.head),
                                 address_of(state.loop.tail), printable(demangle(code.program.name)), state.gpu.name,
                                 counted(state.path.size(), "instruction"), counted(state.warps, "warp"));
  const auto row = [&](const char* label, const std::string& value) {
    text += hanging(fmt::format("  {:15}", label), value);
  };
  row("Cycles a trip", fmt::format("{:.1f}, in which every warp makes one; {:.1f} with no other warps", state.cycles,
                                   state.lone_cycles));
  row("IPC", fmt::format("{:.2f} on the SM", static_cast<double>(state.path.size()) * state.warps / state.cycles));
  row("Limited by", state.limit);
  row("Critical path", state.chain.empty() ? "none: no value goes from one trip to the next"
                                           : fmt::format("{:.1f} cycles a trip, through {}, from {}",
                                                         state.chain_cycles, counted(state.chain.size(), "instruction"),
                                                         code.place(state.chain[0].instruction)));
  std::vector<std::string> others;
  for (const Loop& loop : code.loops) {
    if (loop.head != state.loop.head)
      others.push_back(fmt::format("{}-{}", address_of(loop.head), address_of(loop.tail)));
  }
  if (!others.empty()) row("Other loops", fmt::format("{} (--at picks one)", fmt::join(others, ", ")));
  text += "\nAssumed\n";
  for (const std::string& assumption : state.assumptions) text += hanging("  ", assumption);
  return text + pressure_text(state) + loop_listing(state);
}

std::string json_report(const SteadyState& state) {
  const Code& code = *state.seen->code;
  boost::json::array units, chain, instructions;
  for (const UnitLoad& load : state.units) units.push_back({{"unit", load.unit}, {"busy", load.busy}});
  for (const SteadyState::Link& link : state.chain)
    chain.push_back({{"index", link.instruction}, {"latency", link.latency}});
  for (const std::uint32_t index : state.path) {
    instructions.push_back({{"index", index},
                            {"text", code.program.code[index].text},
                            {"port", port_name(code.ops[index].port)},
                            {"cycles", per_trip(state, state.seen->instructions[index].cycles)}});
  }
  boost::json::object report = head_json(state.gpu, state.settings);
  const boost::json::object loop{
      {"kernel", code.program.name},
      {"head", state.loop.head},
      {"tail", state.loop.tail},
      {"warps", state.warps},
      {"cycles", state.cycles},
      {"lone_cycles", state.lone_cycles},
      {"limit", state.limit},
      {"assumptions", boost::json::array(state.assumptions.begin(), state.assumptions.end())},
      {"units", std::move(units)},
      {"critical_cycles", state.chain_cycles},
      {"critical_path", std::move(chain)},
      {"instructions", std::move(instructions)}};
  report.insert(loop.begin(), loop.end());
  return json_text(report);
}

}  // namespace smsim::explain
