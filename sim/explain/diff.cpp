#include "sim/explain/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>
#include <cmath>
#include <map>

#include "sim/explain/terminal.h"
#include "sim/explain/words.h"
#include "sim/report/figures.h"
#include "sim/report/json_values.h"
#include "sim/report/page.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

using Row = Comparison::Row;
using Section = Comparison::Section;

constexpr std::size_t kMostRowsInText = 10;
constexpr std::size_t kMostRowsInPage = 40;

constexpr const char* kDiffStyle = R"(<style>
h1 { font-size: 1.5em } h1, p, td:first-child { overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; table-layout: fixed }
th, td { padding: .25em .6em; text-align: right; border-bottom: 1px solid var(--rule) }
th:first-child, td:first-child { text-align: left; width: 42% } th:last-child { width: 20% }
td i { display: block; height: 7px; margin: 1px 0 } .a { background: #3d8bd4 } .b { background: #e69f00 }
b.a, b.b { color: #000; padding: 0 .4em; border-radius: 3px; margin-right: .4em }
</style>
)";

// Adds up both sides under common keys.
class Tally {
 public:
  void add(int side, const std::string& key, const std::string& label, double amount) {
    Row& row = rows_.try_emplace(key, Row{label}).first->second;
    (side == 0 ? row.a : row.b) += amount;
  }

  Section section(const char* key, const char* title, bool shares = false) const {
    Section made{key, title, shares};
    for (const auto& [name, row] : rows_) {
      if (row.a != 0 || row.b != 0) made.rows.push_back(row);
    }
    std::ranges::stable_sort(made.rows, std::greater{},
                             [](const Row& row) { return std::pair(std::abs(row.b - row.a), row.a); });
    return made;
  }

 private:
  std::map<std::string, Row> rows_;
};

Section totals_of(const Metrics& a, const Metrics& b) {
  Section totals{"totals", "Totals"};
  for (const auto& [label, metric] : {std::pair("cycles", "sm__cycles_active.max"),
                                      {"nanoseconds, with the launch", "gpu__time_duration.sum"},
                                      {"warp instructions", "smsp__inst_executed.sum"},
                                      {"registers a thread", "launch__registers_per_thread"},
                                      {"cycles of register-bank conflicts", "smsp__register_bank_conflict_cycles.sum"},
                                      {"shared-memory wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
                                      {"sectors of global loads", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
                                      {"sectors of global stores", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
                                      {"bytes read from DRAM", "dram__bytes_read.sum"},
                                      {"bytes written to DRAM", "dram__bytes_write.sum"}}) {
    if (a.at(metric) != 0 || b.at(metric) != 0) totals.rows.push_back({label, a.at(metric), b.at(metric)});
  }
  return totals;
}

std::string verdict_of(const Section& totals, const Section& stalls) {
  const Row& cycles = totals.rows[0];
  const Row& time = totals.rows[1];
  if (cycles.a == cycles.b && time.a == time.b) return "A and B take the same cycles and time.";
  const Row& stall = stalls.rows[0];
  return fmt::format("B takes {:.1f}% {} cycles than A, and {:.2f} times its time. The warps' time changes most in {}.",
                     100 * std::abs(cycles.b / cycles.a - 1), cycles.b < cycles.a ? "fewer" : "more", time.b / time.a,
                     stall.label);
}

Comparison compare_kernels(const std::array<const KernelResult*, 2>& kernels) {
  Tally stalls, units, lines, opcodes;
  for (int side = 0; side < 2; ++side) {
    const Explanation& seen = *kernels[side]->explanation;
    const Code& code = *seen.code;
    const Rollup total = roll_up(seen);
    for (std::size_t reason = 0; reason < kStallNames.size(); ++reason)
      stalls.add(side, kStallNames[reason], kStallNames[reason], total.stalls[reason]);
    for (const UnitLoad& load : kernels[side]->units) units.add(side, load.unit, load.unit, load.busy);
    for (std::uint32_t index = 0; index < seen.instructions.size(); ++index) {
      const std::string& opcode = code.program.code[index].opcode;
      opcodes.add(side, opcode, opcode, seen.instructions[index].cycles);
      const sass::SourceLine* const line = code.own_line(index);
      if (line == nullptr) continue;
      // By its text, so that a line which an edit has moved is still the same line.
      const std::string text(code.text_of(*line));
      lines.add(side, text.size() > 2 ? text : code.name_of(*line), fmt::format("{}  {}", code.name_of(*line), text),
                seen.instructions[index].cycles);
    }
  }
  Comparison comparison;
  comparison.sections = {totals_of(kernels[0]->metrics, kernels[1]->metrics),
                         stalls.section("stalls", "Warp cycles by stall reason"),
                         units.section("units", "Units, as a share of their peak", true),
                         lines.section("lines", "Warp cycles by source line"),
                         opcodes.section("opcodes", "Warp cycles by the opcode that waits")};
  comparison.verdict = verdict_of(comparison.sections[0], comparison.sections[1]);
  return comparison;
}

// A, B and the change.
std::array<std::string, 3> cells_of(const Section& section, const Row& row) {
  if (section.shares)
    return {fmt::format("{:.1f}%", 100 * row.a), fmt::format("{:.1f}%", 100 * row.b),
            fmt::format("{:+.1f}", 100 * (row.b - row.a))};
  return {grouped(row.a), grouped(row.b),
          row.a == row.b ? "0" : (row.b > row.a ? "+" : "-") + grouped(std::abs(row.b - row.a))};
}

std::span<const Row> first_rows(const Section& section, std::size_t most) {
  return std::span(section.rows).first(std::min(section.rows.size(), most));
}

}  // namespace

std::vector<Comparison> compare(const Results& a, const Results& b) {
  if (a.kernels.size() != b.kernels.size()) {
    throw InputError(fmt::format("A has {} and B has {}; choose as many of each with --kernel and --kernel-b",
                                 counted(a.kernels.size(), "kernel"), b.kernels.size()));
  }
  std::vector<Comparison> comparisons;
  for (std::size_t each = 0; each < a.kernels.size(); ++each) {
    for (const Results* side : {&a, &b}) {
      if (const Results::Entry& entry = side->kernels[each]; !entry.error.empty())
        throw KernelFault(fmt::format("launch {} of {}: {}", entry.index, side == &a ? "A" : "B", entry.error));
    }
    comparisons.push_back(compare_kernels({&a.kernels[each].kernel, &b.kernels[each].kernel}));
    comparisons.back().a = heading_of(a.kernels[each].kernel, a);
    comparisons.back().b = heading_of(b.kernels[each].kernel, b);
  }
  return comparisons;
}

std::string text_report(const std::vector<Comparison>& comparisons) {
  std::string text;
  for (const Comparison& comparison : comparisons) {
    text += fmt::format("{}A: {}\nB: {}\n\n{}", text.empty() ? "" : "\n\n", comparison.a, comparison.b,
                        hanging("", comparison.verdict));
    for (const Section& section : comparison.sections) {
      if (section.rows.empty()) continue;
      text += fmt::format("\n{:66}{:>16}{:>16}{:>16}\n", section.title, "A", "B", "change");
      for (const Row& row : first_rows(section, kMostRowsInText))
        text += fmt::format("  {:64}{:>16}\n", shortened(row.label, 64), fmt::join(cells_of(section, row), ""));
    }
  }
  return text;
}

std::string json_report(const std::vector<Comparison>& comparisons) {
  boost::json::array pairs;
  for (const Comparison& comparison : comparisons) {
    boost::json::object pair{{"a", comparison.a}, {"b", comparison.b}};
    for (const Section& section : comparison.sections) {
      boost::json::array& rows = pair[section.key].emplace_array();
      for (const Row& row : section.rows)
        rows.push_back({{"label", row.label}, {"a", json_number(row.a)}, {"b", json_number(row.b)}});
    }
    pairs.push_back(std::move(pair));
  }
  return json_text({{"format", 1}, {"pairs", std::move(pairs)}});
}

std::string comparison_page(const std::vector<Comparison>& comparisons) {
  std::string body = kDiffStyle;
  for (const Comparison& comparison : comparisons) {
    body += fmt::format("<h1>{}</h1>\n<p><b class=\"a\">A</b>{}<p><b class=\"b\">B</b>{}\n",
                        html_escaped(comparison.verdict), html_escaped(comparison.a), html_escaped(comparison.b));
    for (const Section& section : comparison.sections) {
      if (section.rows.empty()) continue;
      double largest = section.shares ? 1 : 0;
      for (const Row& row : section.rows) largest = std::max({largest, row.a, row.b});
      body += fmt::format("<h2>{}</h2>\n<table><tr><th><th>A<th>B<th>Change<th>\n", html_escaped(section.title));
      for (const Row& row : first_rows(section, kMostRowsInPage)) {
        // The totals have no unit in common.
        const double scale = 100 / (&section == comparison.sections.data() ? std::max(row.a, row.b) : largest);
        body += fmt::format(
            "<tr><td>{}<td>{}<td><i class=\"a\" style=\"width:{:.1f}%\"></i><i class=\"b\" "
            "style=\"width:{:.1f}%\"></i>\n",
            html_escaped(row.label), fmt::join(cells_of(section, row), "<td>"), scale * row.a, scale * row.b);
      }
      body += "</table>\n";
    }
  }
  return html_page("smsim: A against B", body);
}

}  // namespace smsim::explain
