#include "sim/cli/view_flags.h"

#include <fmt/core.h>

#include <charconv>

#include "sim/explain/views.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

// Of all kernels together: the first may take half, the next half of the rest, and so on.
constexpr std::size_t kSpansByDefault = 200'000;
constexpr std::size_t kSpansInChosenWindow = 2'000'000;

std::optional<std::int64_t> whole_word(std::string_view text, int base) {
  std::int64_t value = -1;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, value, base).ptr == end && value >= 0 ? std::optional(value) : std::nullopt;
}

// "3", "3-7" or "3-".
std::pair<std::int64_t, std::int64_t> range_of(const CommandLine& line, const char* flag, std::int64_t most) {
  const std::string text = *line.value(flag);
  const std::size_t dash = text.find('-');
  const auto first = whole_word(text.substr(0, dash), 10);
  const auto last = dash == std::string::npos ? first
                    : dash + 1 == text.size() ? most
                                              : whole_word(text.substr(dash + 1), 10);
  if (!first || !last || *first > *last || *last > most)
    line.fail(fmt::format("--{} takes a range such as 0-3, or 100- for all from there, and not `{}`", flag, text));
  return {*first, *last};
}

}  // namespace

void declare_source(CommandLine& line) {
  line.add_repeated("source", "DIR", "also look here for source files that have moved; may be repeated");
}

void declare_views(CommandLine& line) {
  line.add_value("html", "FILE", "write a page that explains every kernel");
  line.add_value("timeline", "FILE", "write a trace of warps and units, for ui.perfetto.dev");
  line.add_value("sms", "FIRST-LAST", "the SMs in the timeline and the page's pipeline (default: 0)");
  line.add_value("cycles", "FIRST-LAST", "their cycles (default: from 0, as many as keep the file small)");
  declare_source(line);
}

explain::ExplainOptions explain_options_of(const CommandLine& line) {
  explain::ExplainOptions options;
  for (const std::string& folder : line.repeated("source")) {
    if (!std::filesystem::is_directory(folder)) line.fail(fmt::format("--source {} is no folder", folder));
    options.source_folders.emplace_back(folder);
  }
  for (const std::string& input : line.operands())
    options.source_folders.push_back(std::filesystem::path(input).parent_path());
  for (const char* flag : {"html", "timeline"}) {
    if (line.value(flag) == "-") line.fail(fmt::format("--{} needs a file", flag));
  }
  explain::Window& window = options.window;
  if (line.has("html") || line.has("timeline")) {
    window.most_spans = line.has("cycles") ? kSpansInChosenWindow : kSpansByDefault;
  } else if (line.has("sms") || line.has("cycles")) {
    line.fail("--sms and --cycles are for --html or --timeline");
  }
  if (line.has("sms")) std::tie(window.first_sm, window.last_sm) = range_of(line, "sms", INT16_MAX);
  if (line.has("cycles")) {
    std::tie(window.from, window.until) = range_of(line, "cycles", kNever - 1);
    ++window.until;
  }
  return options;
}

void write_views(const CommandLine& line, const Results& results) {
  if (const auto name = line.value("html")) write_file(*name, explain::explanation_page(results));
  const auto name = line.value("timeline");
  if (!name) return;
  write_file(*name, explain::timeline_json(results));
  for (const Results::Entry& entry : results.kernels) {
    if (!entry.error.empty()) continue;
    const explain::Explanation& seen = *entry.kernel.explanation;
    if (seen.recording.spans.empty())
      return warn(
          fmt::format("kernel {} does nothing in the timeline's window; its cycles are 0-{}", entry.index, seen.end));
    if (seen.recording.cut_short) {
      return warn(
          fmt::format("the timeline of kernel {} stops at cycle {} of {}, to stay small; --cycles and --kernel choose "
                      "what it holds",
                      entry.index, seen.recording.window.until, seen.end));
    }
  }
}

std::uint32_t instruction_at(const CommandLine& line, const std::string& address) {
  const auto value = whole_word(address.substr(lowercase(address).starts_with("0x") ? 2 : 0), 16);
  if (!value || *value % sass::kInstructionBytes != 0 || *value > INT32_MAX)
    line.fail(fmt::format("--at takes an instruction's address, such as 0x1a0, and not `{}`", address));
  return static_cast<std::uint32_t>(*value / sass::kInstructionBytes);
}

}  // namespace smsim
