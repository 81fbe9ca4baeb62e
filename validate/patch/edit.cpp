#include "validate/patch/edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <optional>
#include <sstream>

#include "traces/support/encoding.h"
#include "traces/support/error.h"
#include "traces/support/lanes.h"
#include "traces/support/text.h"

namespace smsim::patch {
namespace {

constexpr Field kStall{105, 4};
constexpr Field kNoYield{109, 1};
constexpr Field kWriteCounter{110, 3};
constexpr Field kReadCounter{113, 3};
constexpr Field kWaitMask{116, 6};
constexpr Field kReuse{122, 4};
constexpr std::string_view kCounterNames = "012345";
constexpr std::string_view kSourceNames = "abcd";

std::optional<int> number(std::string_view text, int most, int base = 10) {
  int value = -1;
  const char* end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, value, base).ptr == end;
  return whole && value >= 0 && value <= most ? std::optional(value) : std::nullopt;
}

int require(std::optional<int> value, const std::string& word, std::string_view wanted) {
  if (!value) throw InputError(fmt::format("`{}`: expected {}", word, wanted));
  return *value;
}

std::optional<int> register_number(std::string_view text) {
  if (text == "rz") return sass::kZeroRegister;
  return text.starts_with('r') ? number(text.substr(1), sass::kZeroRegister - 1) : std::nullopt;
}

// "0,2" or "none".
std::optional<int> mask(const std::string& text, std::string_view names) {
  if (text == "none") return 0;
  std::vector<std::string> members;
  int bits = 0;
  for (const std::string& member : boost::split(members, text, boost::is_any_of(","))) {
    if (member.size() != 1 || names.find(member) == std::string_view::npos) return std::nullopt;
    bits |= 1 << names.find(member);
  }
  return bits;
}

std::string spell_mask(unsigned bits, std::string_view names) {
  std::vector<char> members;
  for_each_bit(bits, [&](int bit) { members.push_back(names[bit]); });
  return members.empty() ? "none" : fmt::format("{}", fmt::join(members, ","));
}

std::string spell_counter(int counter) { return counter == sass::kNoCounter ? "none" : std::to_string(counter); }

void add_setting(const std::string& word, Edit& edit) {
  const std::string key = lowercase(word.substr(0, word.find('=')));
  const std::string value = lowercase(word.substr(key.size() + 1));
  const auto new_register = [&] { return require(register_number(value), word, "R0 to R254, or RZ"); };
  if (key == "stall") {
    edit.control.emplace_back(kStall, require(number(value, 15), word, "0 to 15 cycles"));
  } else if (key == "yield") {
    edit.control.emplace_back(kNoYield, 1 - require(number(value, 1), word, "0 or 1"));
  } else if (key == "write" || key == "read") {
    const int counter =
        value == "none" ? sass::kNoCounter
                        : require(number(value, sass::kDependenceCounters - 1), word, "a counter from 0 to 5, or none");
    edit.control.emplace_back(key == "write" ? kWriteCounter : kReadCounter, counter);
  } else if (key == "wait") {
    edit.control.emplace_back(kWaitMask, require(mask(value, kCounterNames), word, "counters such as 0,2, or none"));
  } else if (key == "reuse") {
    edit.control.emplace_back(kReuse, require(mask(value, kSourceNames), word, "sources such as a,c, or none"));
  } else if (const auto operand = key.starts_with("op") ? number(key.substr(2), 99) : std::nullopt) {
    edit.operands[*operand] = new_register();
  } else if (const auto old = register_number(key); old && old != sass::kZeroRegister) {
    edit.renames[*old] = new_register();
  } else {
    throw InputError(fmt::format("there is no setting `{}`{}", key,
                                 suggestion(key, {"stall", "yield", "write", "read", "wait", "reuse", "op0", "R0"})));
  }
}

std::size_t index_at(const std::string& address, const std::string& word) {
  const std::optional<int> bytes = address.starts_with("0x") ? number(address.substr(2), INT32_MAX, 16) : std::nullopt;
  const bool aligned = bytes.value_or(0) % sass::kInstructionBytes == 0;
  return require(aligned ? bytes : std::nullopt, word,
                 "an instruction's address such as 0x1a0, or a range such as 0x1a0-0x200") /
         sass::kInstructionBytes;
}

void add_selector(const std::string& word, Edit& edit) {
  const std::string lower = lowercase(word);
  if (lower == "all") return;
  if (!boost::is_digit()(word[0])) return edit.opcodes.push_back(lower);
  const std::size_t dash = lower.find('-');
  const std::size_t first = index_at(lower.substr(0, dash), word);
  const std::size_t last = dash == std::string::npos ? first : index_at(lower.substr(dash + 1), word);
  if (last < first) throw InputError(fmt::format("`{}` ends before it starts", word));
  edit.ranges.emplace_back(first, last);
}

// Nothing for a line with only a comment.
std::optional<Edit> parse_line(const std::string& line) {
  Edit edit;
  int selectors = 0;
  int settings = 0;
  std::istringstream words(line.substr(0, line.find('#')));
  for (std::string word; words >> word;) {
    const bool setting = word.find('=') != std::string::npos;
    if (!setting && settings > 0)
      throw InputError(fmt::format("`{}` is no setting; write key=value, with no spaces", word));
    ++(setting ? settings : selectors);
    (setting ? add_setting : add_selector)(word, edit);
  }
  if (selectors + settings == 0) return std::nullopt;
  if (selectors == 0 || settings == 0)
    throw InputError("an edit says where and then what, as in '0x1a0 stall=2' or 'all reuse=none'");
  return edit;
}

bool names_opcode(const std::string& wanted, const sass::Instruction& instruction) {
  std::vector<std::string> parts;
  boost::split(parts, wanted, boost::is_any_of("."));
  return boost::iequals(parts[0], instruction.opcode) &&
         std::all_of(parts.begin() + 1, parts.end(), [&](const std::string& part) {
           return std::ranges::find(instruction.modifiers, part, lowercase) != instruction.modifiers.end();
         });
}

}  // namespace

bool Edit::selects(std::size_t index, const sass::Instruction& instruction) const {
  const auto holds = [&](const auto& range) { return range.first <= index && index <= range.second; };
  const auto names = [&](const std::string& opcode) { return names_opcode(opcode, instruction); };
  return (ranges.empty() || std::ranges::any_of(ranges, holds)) &&
         (opcodes.empty() || std::ranges::any_of(opcodes, names));
}

std::vector<Edit> parse_edits(std::string_view text, const std::string& name) {
  text = as_utf8(text, name);
  std::vector<Edit> edits;
  std::istringstream lines{std::string(text)};
  std::string line;
  for (int count = 1; std::getline(lines, line); ++count) {
    const std::string place = name.empty() ? fmt::format("'{}'", line) : fmt::format("{}:{}", name, count);
    try {
      if (std::optional<Edit> edit = parse_line(line)) edits.emplace_back(std::move(*edit)).place = place;
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", place, error.what()));
    }
  }
  return edits;
}

std::string listing(const std::vector<sass::Instruction>& code) {
  std::string text;
  for (std::size_t index = 0; index < code.size(); ++index) {
    const sass::Control& control = code[index].control;
    text +=
        fmt::format("{:#06x} stall={:<2} yield={:d} write={:4} read={:4} wait={:5} reuse={:4} # {}\n",
                    index * sass::kInstructionBytes, control.stall, control.yield, spell_counter(control.write_counter),
                    spell_counter(control.read_counter), spell_mask(control.wait_mask, kCounterNames),
                    spell_mask(control.reuse, kSourceNames), code[index].text);
  }
  return text;
}

}  // namespace smsim::patch
