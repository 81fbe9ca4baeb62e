// The explanation as JSON, and the page, whose script draws the same JSON.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json.hpp>
#include <map>
#include <set>

#include "sim/config/builtin.h"
#include "sim/explain/access_view.h"
#include "sim/explain/views.h"
#include "sim/explain/words.h"
#include "sim/report/json_values.h"
#include "sim/report/page.h"
#include "traces/sass/generations.h"
#include "traces/support/text.h"

namespace smsim {
std::span<const BuiltinConfig> explain_scripts();
std::span<const BuiltinConfig> explain_styles();
}  // namespace smsim

namespace smsim::explain {
namespace {

namespace json = boost::json;

constexpr std::size_t kMostFindings = 12;
constexpr std::uint32_t kWholeFileLines = 400;
constexpr std::uint32_t kContextLines = 4;

// Gives each distinct key a number, in the order of their first use.
template <class Key>
class Numbered {
 public:
  std::size_t operator()(const Key& key) {
    const auto [entry, fresh] = numbers_.try_emplace(key, keys_.size());
    if (fresh) keys_.push_back(&entry->first);
    return entry->second;
  }
  const std::vector<const Key*>& keys() const { return keys_; }

 private:
  std::map<Key, std::size_t> numbers_;
  std::vector<const Key*> keys_;
};

template <class Range>
json::array array_of(const Range& range) {
  return json::array(std::begin(range), std::end(range));
}

json::value index_or_null(std::uint32_t index) { return index == kNowhere ? json::value() : json::value(index); }

json::object view_json(const AccessView& view) {
  json::array rows;
  for (const AccessView::Row& row : view.rows) {
    json::array marks;
    for (const AccessView::Mark& mark : row.marks)
      marks.push_back({{"column", mark.column},
                       {"width", mark.width},
                       {"lanes", array_of(mark.lanes)},
                       {"wasteful", mark.wasteful}});
    rows.push_back({{"label", row.label}, {"marks", std::move(marks)}});
  }
  return {{"title", view.title},
          {"verdict", view.verdict},
          {"sectors", view.sectors},
          {"columns", view.columns},
          {"rows", std::move(rows)}};
}

// Of a long file, only the lines around those that made code.
json::object file_json(const Code& code, std::uint32_t file) {
  const auto count = static_cast<std::uint32_t>(code.sources[file].size());
  std::set<std::uint32_t> numbers;
  for (const sass::SourceLine& line : code.program.lines) {
    if (line.file != file || line.line == 0) continue;
    if (!numbers.empty() && count <= kWholeFileLines && line.line <= count) continue;
    const std::uint32_t reach = count <= kWholeFileLines ? count : kContextLines;
    numbers.insert(line.line);
    for (std::uint32_t near = std::max(line.line, reach + 1) - reach; near <= std::min(line.line + reach, count);
         ++near)
      numbers.insert(near);
  }
  json::object lines;
  for (const std::uint32_t number : numbers)
    lines[std::to_string(number)] = number <= count ? code.sources[file][number - 1] : "";
  return {{"path", printable(code.program.files[file])}, {"found", count != 0}, {"lines", std::move(lines)}};
}

json::object program_json(const Code& code, int banks) {
  json::array instructions;
  for (std::uint32_t index = 0; index < code.ops.size(); ++index) {
    const sass::Instruction& instruction = code.program.code[index];
    json::array lines;
    for (const sass::SourceLine& line : code.lines_of(index)) lines.push_back({line.file, line.line});
    instructions.push_back({{"text", printable(instruction.text)},
                            {"control", sass::has_control_bits(code.program) ? control_text(instruction.control) : ""},
                            {"banks", register_banks(code.ops[index], banks)},
                            {"lines", std::move(lines)}});
  }
  json::array files;
  for (std::uint32_t file = 0; file < code.sources.size(); ++file) files.push_back(file_json(code, file));
  return {{"files", std::move(files)}, {"code", std::move(instructions)}};
}

json::object rollup_json(const Rollup& rollup, json::object row = {}) {
  json::object stalls;
  for (std::size_t reason = 0; reason < rollup.stalls.size(); ++reason) {
    if (rollup.stalls[reason] != 0) stalls[kStallNames[reason]] = rollup.stalls[reason];
  }
  row["cycles"] = rollup.cycles;
  row["executed"] = rollup.executed;
  row["stalls"] = std::move(stalls);
  row["hottest"] = index_or_null(rollup.hottest);
  return row;
}

class Document {
 public:
  explicit Document(const Results& results) : results_(results) {}

  json::object head() const {
    const GpuConfig& gpu = results_.gpu;
    json::object object = head_json(results_.gpu, results_.settings);
    object["sm_count"] = gpu.sm_count;
    object["sub_cores"] = gpu.sm.sub_cores;
    object["dram_bytes_per_second"] = 2e6 * gpu.memory.dram.clock_mhz * gpu.memory.dram.bus_bits / 8;
    object["reasons"] = array_of(kStallNames);
    return object;
  }

  json::object kernel(const Results::Entry& entry, bool recorded) {
    json::object object = kernel_json(entry);
    if (!entry.error.empty()) {
      object["error"] = printable(entry.error);
      return object;
    }
    const Explanation& seen = *entry.kernel.explanation;
    causes_ = {};
    object["program"] = programs_(seen.code.get());
    object["heading"] = heading_of(entry.kernel, results_);
    object["bottleneck"] = bottleneck(entry.kernel, results_.gpu);
    if (seen.fixes) object["fixes"] = fixes(*seen.fixes);
    add_rollups(seen, object);
    object["instructions"] = instructions(seen);
    json::array bins;
    for (const Activity::Bin& bin : seen.activity.bins) bins.push_back(array_of(bin));
    object["activity"] = {{"width", seen.activity.width},
                          {"end", seen.end},
                          {"units", array_of(Activity::kUnitNames)},
                          {"bins", std::move(bins)}};
    if (recorded) object["recording"] = recording(seen);
    object["causes"] = causes();
    return object;
  }

  // These two once the kernels have named them.
  std::vector<json::object> programs() const {
    std::vector<json::object> all;
    for (const Code* const* code : programs_.keys())
      all.push_back(program_json(**code, results_.gpu.sm.register_file.banks));
    return all;
  }
  json::array views() const {
    json::array all;
    for (const AccessView* view : views_.keys()) all.push_back(view_json(*view));
    return all;
  }

 private:
  static json::array fixes(const std::vector<Fix>& all) {
    json::array list;
    for (const Fix& fix : all) {
      list.push_back({{"kind", fix.kind},
                      {"saved_cycles", fix.saved},
                      {"bound", fix.bound},
                      {"title", fix.title},
                      {"evidence", fix.evidence},
                      {"advice", fix.advice},
                      {"instructions", array_of(fix.instructions)}});
    }
    return list;
  }

  void add_rollups(const Explanation& seen, json::object& object) const {
    json::array waits, loops, lines, arithmetic;
    for (const Finding& finding : largest_waits(seen)) {
      if (waits.size() == kMostFindings) break;
      waits.push_back({{"reason", kStallNames[static_cast<int>(finding.cause.reason)]},
                       {"cycles", finding.cycles},
                       {"text", describe(seen, finding)},
                       {"instruction", finding.waiter}});
    }
    for (const Loop& loop : seen.code->loops) {
      if (const std::uint64_t trips = seen.instructions[loop.head].executed; trips != 0)
        loops.push_back(
            rollup_json(roll_up(seen, loop.head, loop.tail),
                        {{"head", loop.head}, {"tail", loop.tail}, {"depth", loop.depth}, {"trips", trips}}));
    }
    for (const auto& [line, depth, total] : roll_up_lines(seen))
      lines.push_back(rollup_json(total, {{"file", line.file}, {"line", line.line}, {"depth", depth}}));
    for (const Arithmetic& kind : count_arithmetic(seen, results_.gpu.sm))
      arithmetic.push_back({{"kind", kind.kind}, {"operations", kind.operations}, {"peak", kind.peak}});
    object["total"] = rollup_json(roll_up(seen));
    object["waits"] = std::move(waits);
    object["loops"] = std::move(loops);
    object["lines"] = std::move(lines);
    object["arithmetic"] = std::move(arithmetic);
  }

  // A cause's source stands beside its number, so that unrolled code shares the causes.
  std::size_t number_of(const Explanation& seen, Cause cause) {
    std::string text = phrase(seen, cause);
    cause.source = kNowhere;
    return causes_({cause, std::move(text)});
  }

  json::array causes() const {
    json::array list;
    for (const auto* key : causes_.keys()) {
      list.push_back({{"reason", kStallNames[static_cast<int>(key->first.reason)]},
                      {"cause", kWhyNames[static_cast<int>(key->first.why)]},
                      {"text", key->second}});
    }
    return list;
  }

  json::array instructions(const Explanation& seen) {
    constexpr std::array<const char*, kSpaces> kSpaceNames{"global", "shared", "local", "constant"};
    json::array list;
    for (std::uint32_t index = 0; index < seen.instructions.size(); ++index) {
      const InstructionCosts& costs = seen.instructions[index];
      if (costs.cycles == 0) continue;
      json::array waits, accesses, views;
      for (const auto& [cause, cycles] : costs.charges)
        waits.push_back({number_of(seen, cause), index_or_null(cause.source), cycles});
      for (const SpaceUse& use : costs.spaces)
        accesses.push_back({{"space", kSpaceNames[static_cast<int>(use.space)]},
                            {"requests", use.requests},
                            {"cost", use.cost},
                            {"ideal", use.ideal}});
      for (const AccessView& view : access_views(seen, index, results_.gpu.sm.lsu.banks)) views.push_back(views_(view));
      json::object row{
          {"index", index}, {"executed", costs.executed}, {"cycles", costs.cycles}, {"waits", std::move(waits)}};
      if (const auto remarks = remarks_on(costs); !remarks.empty()) row["remarks"] = array_of(remarks);
      if (!accesses.empty()) row["accesses"] = std::move(accesses);
      if (!views.empty()) row["views"] = std::move(views);
      list.push_back(std::move(row));
    }
    return list;
  }

  // Only the page reads this. A span is six numbers: the gap before it, its length, its instruction, its cause, that
  // one's source or -1, and the latency of an issue.
  json::object recording(const Explanation& seen) {
    const Recording& recording = seen.recording;
    std::map<Track, std::pair<json::array, json::array>> rows;
    std::map<Cause, std::size_t> known;
    Cycle end = 0;
    for (const Recording::Span& span : recording.spans) {
      json::array& spans = rows[span.track].first;
      if (spans.empty()) end = 0;
      const auto [cause, fresh] = known.try_emplace(span.cause);
      if (fresh) cause->second = number_of(seen, span.cause);
      for (const Cycle number :
           {span.from - std::exchange(end, span.until), span.until - span.from, Cycle{span.instruction},
            static_cast<Cycle>(cause->second), Cycle{static_cast<std::int32_t>(span.cause.source)},
            std::max<Cycle>(span.done - span.from, 0)})
        spans.push_back(number);
    }
    for (const Recording::Stay& stay : recording.stays)
      rows[stay.track].second.push_back({stay.from, stay.until, stay.block, stay.warp});
    json::array tracks, arrows;
    std::map<Track, std::size_t> places;
    for (auto& [track, row] : rows) {
      places[track] = tracks.size();
      tracks.push_back({{"sm", track.sm},
                        {"name", track_name(track)},
                        {"unit", track.is_unit()},
                        {"spans", std::move(row.first)},
                        {"stays", std::move(row.second)}});
    }
    for (const Recording::Arrow& arrow : recording.arrows)
      arrows.push_back({places[arrow.from_track], arrow.from, places[arrow.to_track], arrow.to});
    return {{"from", recording.window.from},
            {"until", recording.window.until},
            {"cut_short", recording.cut_short},
            {"tracks", std::move(tracks)},
            {"arrows", std::move(arrows)}};
  }

  const Results& results_;
  Numbered<const Code*> programs_;
  Numbered<AccessView> views_;
  Numbered<std::pair<Cause, std::string>> causes_;  // of the current kernel
};

// The browser leaves it unparsed until the script asks for it. With no `<` in it, nothing can end the element early.
std::string data_element(const std::string& id, const json::value& value) {
  return fmt::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id,
                     boost::replace_all_copy(printable(json::serialize(value)), "<", "\\u003c"));
}

}  // namespace

std::string explanation_json(const Results& results) {
  Document document(results);
  json::object root = document.head();
  json::array kernels;
  for (const Results::Entry& entry : results.kernels) kernels.push_back(document.kernel(entry, false));
  root["kernels"] = std::move(kernels);
  root["programs"] = array_of(document.programs());
  root["views"] = document.views();
  return json_text(root);
}

std::string explanation_page(const Results& results) {
  Document document(results);
  std::string body;
  for (const BuiltinConfig& style : explain_styles()) body += fmt::format("<style>\n{}</style>\n", style.text);
  body += "<main id=\"report\"><noscript>This page draws itself with JavaScript.</noscript></main>\n";
  json::array launches;
  for (const Results::Entry& entry : results.kernels) {
    const KernelResult& kernel = entry.kernel;
    body += data_element(fmt::format("kernel-{}", launches.size()), document.kernel(entry, true));
    const bool ran = entry.error.empty();
    launches.push_back(
        {{"index", entry.index},
         {"name", short_name(kernel.name)},
         {"cycles", ran ? kernel.metrics.at("sm__cycles_active.max") : 0},
         {"unit", ran ? fmt::format("{}, {:.0f}%", kernel.units[0].unit, 100 * kernel.units[0].busy) : "failed"}});
  }
  std::size_t number = 0;
  for (json::object& program : document.programs())
    body += data_element(fmt::format("program-{}", number++), std::move(program));
  json::object head = document.head();
  head["basis"] = results.gpu.basis();
  head["launches"] = std::move(launches);
  body += data_element("views", document.views()) + data_element("head", head) + "<script>\n\"use strict\";\n";
  for (const BuiltinConfig& script : explain_scripts()) body += script.text;
  const std::string subject = results.kernels.size() == 1 ? short_name(results.kernels[0].kernel.name)
                                                          : counted(results.kernels.size(), "launch", "es");
  return html_page(printable(fmt::format("smsim: {} on {}", subject, results.gpu.name)),
                   body + "showReport();\n</script>\n");
}

}  // namespace smsim::explain
