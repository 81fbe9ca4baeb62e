#include <fmt/format.h>

#include <algorithm>

#include "sim/explain/access_view.h"
#include "sim/explain/terminal.h"
#include "sim/explain/views.h"
#include "sim/explain/words.h"
#include "sim/report/figures.h"
#include "traces/sass/generations.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

constexpr double kLeastShare = 0.005;  // of what is shown: a saving, or a part of the warps' time
constexpr std::size_t kMostWaits = 6;
constexpr std::size_t kMostRollups = 14;

std::string view_text(const AccessView& view) {
  constexpr int kCell = 3;
  std::string text = fmt::format("  {}\n  {:13}", view.title, view.sectors ? "sector" : "bank");
  for (int column = 0; column < view.columns; ++column) {
    const bool named = !view.sectors || column % 8 == 0;
    text += named ? fmt::format("{:>2} ", view.sectors ? column / 8 : column) : "   ";
  }
  bool marked = false;
  for (const AccessView::Row& row : view.rows) {
    std::string cells;
    for (int column = 0; column < view.columns; ++column) cells += view.sectors && column % 8 == 0 ? " | " : " . ";
    for (const AccessView::Mark& mark : row.marks) {
      const char sign = mark.wasteful ? '*' : mark.lanes.size() > 1 ? '+' : mark.width > 1 ? '-' : ' ';
      cells.replace(std::size_t{kCell} * mark.column, std::size_t{kCell} * mark.width,
                    fmt::format("{:-<{}}", fmt::format("{:>2}{}", mark.lanes[0] % 100, sign), kCell * mark.width));
      marked |= mark.wasteful || mark.lanes.size() > 1;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += fmt::format("\n  {:13}{}", row.label, cells);
  }
  text.erase(text.find_last_not_of(' ') + 1);
  if (marked)
    text +=
        fmt::format("\n  {:13}* {}; + other lanes share the word", "", view.sectors ? "wastes something" : "collides");
  return text + "\n" + hanging("  ", view.verdict);
}

class KernelText {
 public:
  KernelText(const KernelResult& kernel, const Results& results)
      : kernel_(kernel),
        results_(results),
        seen_(*kernel.explanation),
        code_(*seen_.code),
        total_(roll_up(seen_)),
        cycles_(kernel.metrics.at("sm__cycles_active.max")) {}

  std::string heading() const {
    return fmt::format("{}, {} cycles\n", heading_of(kernel_, results_), grouped(cycles_));
  }

  std::string first_screen() const {
    return heading() + "\n" + hanging("Bottleneck: ", bottleneck(kernel_, results_.gpu)) + fixes() + waits();
  }

  std::string rest(const TextOptions& options) const {
    return loops() + lines() +
           (options.brief ? "\n--listing N adds the worst access and the N costliest instructions, as does `| less`.\n"
                          : worst_access() + listing(options.listed));
  }

  std::string instruction(std::uint32_t index) const {
    if (index >= code_.ops.size()) {
      throw InputError(fmt::format("--at {}: the last instruction of {} is at {}", address_of(index),
                                   printable(demangle(kernel_.name)), address_of(code_.ops.size() - 1)));
    }
    const InstructionCosts& costs = seen_.instructions[index];
    std::string text = fmt::format("\n{}  {}  {}\n", address_of(index), control(index), code_.program.code[index].text);
    for (const sass::SourceLine& line : code_.lines_of(index))
      text += fmt::format("  {}  {}\n", code_.name_of(line), code_.text_of(line));
    if (costs.executed == 0) return text + "  It never ran.\n";
    text += fmt::format("  Ran {} with {:.3g} lanes, and has {:.1f}% of the warps' time\n",
                        counted(costs.executed, "time"), ratio(costs.lanes, costs.executed), percent(costs.cycles));
    for (const std::string& line : {fmt::to_string(fmt::join(remarks_on(costs), ", ")),
                                    register_banks(code_.ops[index], results_.gpu.sm.register_file.banks)}) {
      if (!line.empty()) text += hanging("  ", line);
    }
    text += fmt::format("\n  {:>13}  {:20}before it issues, a warp waits for\n", "cycles", "reason");
    Cycle left = costs.cycles;
    for (const auto& [cause, cycles] : costs.charges) {
      if (left < kLeastShare * costs.cycles) break;
      text += hanging(fmt::format("  {:>13}  {:20}", grouped(cycles), kStallNames[static_cast<int>(cause.reason)]),
                      describe(seen_, cause));
      left -= cycles;
    }
    if (left != 0) text += fmt::format("  {:>13}  {:20}other causes, which --json lists\n", grouped(left), "");
    return text + views(index);
  }

 private:
  double percent(Cycle cycles) const { return 100 * ratio(cycles, total_.cycles); }

  std::string control(std::uint32_t index) const {
    return sass::has_control_bits(code_.program) ? control_text(code_.program.code[index].control) : "-";
  }

  std::string largest_stall(const Rollup& rollup) const {
    return fmt::format("{:3.0f}% {}", 100 * ratio(rollup.stalls[rollup.largest_stall()], rollup.cycles),
                       kStallNames[rollup.largest_stall()]);
  }

  std::string fixes() const {
    if (!seen_.fixes) return {};
    std::string text = "\nWhat to fix, with the cycles that it saves when simulated again\n";
    std::string bounds;
    std::vector<std::string> useless;
    int rank = 0;
    for (const Fix& fix : *seen_.fixes) {
      const double share = ratio(fix.saved, cycles_);
      const std::string saving = fmt::format("{:>10} {:5.1f}%  ", grouped(fix.saved), 100 * share);
      if (share < kLeastShare) {
        if (!fix.bound)
          useless.push_back(lowercase(fix.title.substr(0, 1)) + fix.title.substr(1) +
                            (fix.instructions.empty() ? "" : " at " + address_of(fix.instructions[0])));
      } else if (fix.bound) {
        bounds += hanging("    " + saving, fmt::format("{}. {}", fix.title, fix.evidence));
      } else {
        const std::string indent(4 + saving.size(), ' ');
        text += fmt::format("{:>3}.{}{}\n{}{}", ++rank, saving, fix.title, hanging(indent, fix.evidence),
                            hanging(indent, fix.advice));
      }
    }
    if (rank == 0) text += "  None of the changes that smsim can try saves any.\n";
    if (!useless.empty()) text += hanging("  Tried, for no gain: ", fmt::format("{}.", fmt::join(useless, "; ")));
    return bounds.empty() ? text : text + "\nFor scale, bounds that no fix reaches\n" + bounds;
  }

  std::string waits() const {
    std::string text = fmt::format("\nWarps issue in {:.1f}% of their time, and wait for\n", percent(total_.stalls[0]));
    const std::vector<Finding> findings = largest_waits(seen_);
    for (const Finding& finding : std::span(findings).first(std::min(findings.size(), kMostWaits))) {
      if (percent(finding.cycles) < 100 * kLeastShare) break;
      text += hanging(fmt::format("  {:5.1f}%  {:20}", percent(finding.cycles),
                                  kStallNames[static_cast<int>(finding.cause.reason)]),
                      describe(seen_, finding));
    }
    return text;
  }

  // The share from which only so many of the rollups are left.
  Cycle threshold(std::vector<Cycle> cycles) const {
    std::ranges::sort(cycles, std::greater{});
    return std::max(static_cast<Cycle>(kLeastShare * total_.cycles),
                    cycles.size() > kMostRollups ? cycles[kMostRollups - 1] : 1);
  }

  std::string loops() const {
    std::vector<Rollup> rollups;
    std::vector<Cycle> cycles;
    for (const Loop& loop : code_.loops)
      cycles.push_back(rollups.emplace_back(roll_up(seen_, loop.head, loop.tail)).cycles);
    const Cycle least = threshold(cycles);
    std::string text;
    for (std::size_t each = 0; each < rollups.size(); ++each) {
      if (cycles[each] < least) continue;
      const Loop& loop = code_.loops[each];
      const sass::SourceLine* const line = code_.own_line(loop.tail);
      const std::uint64_t trips = seen_.instructions[loop.head].executed;
      text += fmt::format("  {:5.1f}%  {:24}{:{}}{}-{}{}: {} by all warps, {:.1f} cycles each\n", percent(cycles[each]),
                          largest_stall(rollups[each]), "", 2 * loop.depth, address_of(loop.head),
                          address_of(loop.tail), line == nullptr ? "" : " (" + code_.name_of(*line) + ")",
                          counted(trips, "trip"), ratio(cycles[each], trips));
    }
    return text.empty() ? text : "\nLoops, with their share of the warps' time and its largest reason\n" + text;
  }

  std::string lines() const {
    const std::vector<LineRollup> rollups = roll_up_lines(seen_);
    if (rollups.empty()) return "\nThe code names no source lines. Compile it with -lineinfo to see them.\n";
    std::vector<Cycle> cycles;
    for (const LineRollup& rollup : rollups) cycles.push_back(rollup.total.cycles);
    const Cycle least = threshold(cycles);
    std::string text = "\nSource lines, each with those that are inlined at it\n";
    for (const auto& [line, depth, total] : rollups) {
      if (total.cycles < least) continue;
      text += shortened(fmt::format("  {:5.1f}%  {:24}{:{}}{}  {}", percent(total.cycles), largest_stall(total), "",
                                    2 * depth, code_.name_of(line), code_.text_of(line)),
                        120) +
              "\n";
    }
    return text;
  }

  std::string views(std::uint32_t index) const {
    std::string text;
    for (const SpaceUse& use : seen_.instructions[index].spaces) {
      const Sample& sample = use.samples[0];
      text += fmt::format("\nThe worst access of {}: block {}, warp {}, lane {} at {:#x}\n", code_.place(index),
                          sample.block, sample.warp, std::countr_zero(sample.lanes),
                          sample.addresses[std::countr_zero(sample.lanes)]);
    }
    const std::vector<AccessView> all = access_views(seen_, index, results_.gpu.sm.lsu.banks);
    for (const AccessView& view : all) text += (text.empty() || &view != all.data() ? "\n" : "") + view_text(view);
    return text;
  }

  std::string worst_access() const {
    if (!seen_.fixes) return {};
    for (const Fix& fix : *seen_.fixes) {
      if (fix.instructions.empty() || ratio(fix.saved, cycles_) < kLeastShare) continue;
      const auto& spaces = seen_.instructions[fix.instructions[0]].spaces;
      if (std::ranges::any_of(spaces, &SpaceUse::wasteful)) return views(fix.instructions[0]);
    }
    return {};
  }

  std::string listing(std::size_t listed) const {
    std::vector<std::uint32_t> shown;
    for (std::uint32_t index = 0; index < code_.ops.size(); ++index) {
      if (seen_.instructions[index].executed != 0) shown.push_back(index);
    }
    const std::size_t all = shown.size();
    std::ranges::stable_sort(shown, std::greater{},
                             [&](std::uint32_t index) { return seen_.instructions[index].cycles; });
    shown.resize(std::min(all, listed));
    if (shown.empty()) return {};
    std::ranges::sort(shown);
    std::string text = fmt::format(
        "\nListing{}. Control: stall count, Y for yield, counters held (w, r) and waited for (b)\n",
        shown.size() < all ? fmt::format(" of the {} costliest instructions of {}", grouped(shown.size()), grouped(all))
                           : "");
    text += fmt::format("  {:8}{:>6}  {:24}{:>10}  {:14}{}\n", "address", "time", "largest reason", "executed",
                        "control", "instruction");
    std::string last_line;
    std::uint32_t next = shown[0];
    for (const std::uint32_t index : shown) {
      if (std::exchange(next, index + 1) != index) text += "  ...\n";
      if (const sass::SourceLine* const line = code_.own_line(index);
          line != nullptr && std::exchange(last_line, code_.name_of(*line)) != code_.name_of(*line))
        text += shortened(fmt::format("  // {}  {}", last_line, code_.text_of(*line)), 120) + "\n";
      const InstructionCosts& costs = seen_.instructions[index];
      const std::vector<std::string> remarks = remarks_on(costs);
      text += fmt::format("  {:8}{:5.1f}%  {:24}{:>10}  {:14}{}{}{}\n", address_of(index), percent(costs.cycles),
                          largest_stall(roll_up(seen_, index, index)), grouped(costs.executed), control(index),
                          code_.program.code[index].text, remarks.empty() ? "" : "   <- ", fmt::join(remarks, ", "));
    }
    return text + "\n--at ADDRESS gives the causes of one instruction's waits, and its access view.\n";
  }

  const KernelResult& kernel_;
  const Results& results_;
  const Explanation& seen_;
  const Code& code_;
  Rollup total_;
  double cycles_;
};

}  // namespace

std::string explanation_text(const Results& results, const TextOptions& options) {
  const bool several = results.kernels.size() > 1;
  std::string text;
  for (const Results::Entry& entry : results.kernels) {
    if (several) text += fmt::format("{}Kernel {}: ", text.empty() ? "" : "\n\n", entry.index);
    if (!entry.error.empty()) {
      text += fmt::format("{} failed: {}\n", printable(demangle(entry.kernel.name)), entry.error);
      continue;
    }
    const KernelText kernel(entry.kernel, results);
    text += options.at.empty() ? kernel.first_screen() : kernel.heading();
    for (const std::uint32_t index : options.at) text += kernel.instruction(index);
    if (options.at.empty() && !several) text += kernel.rest(options);
  }
  return several && options.at.empty() ? text + "\n--kernel INDEX adds one kernel's loops, source lines and listing.\n"
                                       : text;
}

}  // namespace smsim::explain
