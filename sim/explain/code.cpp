#include "sim/explain/code.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "traces/support/encoding.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/lanes.h"

namespace smsim::explain {
namespace {

namespace fs = std::filesystem;

// The retries of a wait lie after the kernel's end and branch back into it, which makes no loop.
bool leads_to(const sass::Program& program, std::uint32_t head, std::uint32_t tail) {
  std::vector<bool> reached(tail - head + 1);
  reached[0] = true;
  for (std::uint32_t index = head; index < tail; ++index) {
    if (!reached[index - head]) continue;
    if (falls_through(program.code[index])) reached[index - head + 1] = true;
    if (const std::uint32_t target = branch_target(program, index); target > index && target <= tail)
      reached[target - head] = true;
  }
  return reached.back();
}

// Empty where it cannot be read. The views then give only the lines' numbers.
std::vector<std::string> lines_in(const fs::path& path) try {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return {};
  const std::string text = read_file(path, Limit::kText);
  std::istringstream stream{std::string(as_utf8(text))};
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    line = printable(line);
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
} catch (const InputError&) {
  return {};
}

// People keep a copy of their folder and then edit the original, so for the kernel's `own` files a copy comes first.
std::vector<std::string> read_source(const fs::path& recorded, bool own, std::span<const fs::path> folders) {
  std::vector<std::string> original = recorded.is_absolute() ? lines_in(recorded) : std::vector<std::string>{};
  if (!own && !original.empty()) return original;
  for (const fs::path& folder : folders) {
    for (const fs::path& path : {folder / recorded.relative_path(), folder / recorded.filename()}) {
      std::vector<std::string> lines = lines_in(path);
      if (lines.empty()) continue;
      if (!original.empty() && lines != original)
        warn(fmt::format("source lines are those of {}, and {} differs", path.string(), printable(recorded.string())));
      return lines;
    }
  }
  return original.empty() ? lines_in(recorded.filename()) : original;
}

}  // namespace

std::uint32_t branch_target(const sass::Program& program, std::uint32_t index) {
  const sass::Instruction& instruction = program.code[index];
  if (instruction.opcode != "BRA" || instruction.operands.empty()) return kNowhere;
  const sass::Operand& last = instruction.operands.back();
  const auto target = static_cast<std::uint64_t>(last.value) / sass::kInstructionBytes;
  return last.kind == sass::OperandKind::kInteger && target < program.code.size() ? target : kNowhere;
}

bool falls_through(const sass::Instruction& instruction) {
  if (!instruction.guard.always()) return true;
  if (instruction.opcode == "BRA") return instruction.operands.size() > 1;
  return instruction.opcode != "RET" && (instruction.opcode != "EXIT" || !instruction.operands.empty());
}

std::vector<Loop> find_loops(const sass::Program& program) {
  std::map<std::uint32_t, std::uint32_t> tails;
  for (std::uint32_t index = 0; index < program.code.size(); ++index) {
    const std::uint32_t head = branch_target(program, index);
    if (head < index && leads_to(program, head, index)) tails[head] = index;
  }
  std::vector<Loop> loops;
  for (const auto& [head, tail] : tails) {
    Loop loop{head, tail};
    constexpr std::uint32_t kLongestPoll = 4;
    loop.retries =
        program.code[tail].has("ANY") || (loop.size() <= kLongestPoll && program.code[head].opcode == "SYNCS");
    for (Loop& outer : loops) {
      if (outer.tail < tail) continue;
      outer.innermost = outer.innermost && loop.retries;
      ++loop.depth;
    }
    loops.push_back(loop);
  }
  return loops;
}

std::string address_of(std::uint32_t index) {
  return fmt::format("{:#06x}", std::uint64_t{index} * sass::kInstructionBytes);
}

std::string mnemonic(const sass::Instruction& instruction) {
  std::string text = instruction.opcode;
  for (const std::string& modifier : instruction.modifiers) text += "." + modifier;
  return text;
}

std::string control_text(const sass::Control& control) {
  std::string text = fmt::format("{}{}", control.stall, control.yield ? "Y" : "");
  if (control.write_counter != sass::kNoCounter) text += fmt::format(" w{}", control.write_counter);
  if (control.read_counter != sass::kNoCounter) text += fmt::format(" r{}", control.read_counter);
  if (control.wait_mask != 0) text += " b";
  for_each_bit(unsigned{control.wait_mask}, [&](int counter) { text += static_cast<char>('0' + counter); });
  return text;
}

Code::Code(sass::Program given, std::span<const fs::path> folders)
    : program(std::move(given)), loops(find_loops(program)) {
  const auto home = [&](std::uint32_t file) { return fs::path(program.files.at(file)).parent_path(); };
  for (std::uint32_t file = 0; file < program.files.size(); ++file) {
    const bool own = !program.lines.empty() && home(file) == home(program.lines[0].file);
    sources.push_back(read_source(program.files[file], own, folders));
  }
}

std::span<const sass::SourceLine> Code::lines_of(std::uint32_t index) const {
  const auto end = std::ranges::upper_bound(program.lines, index, {}, &sass::SourceLine::first);
  if (end == program.lines.begin() || end[-1].line == 0) return {};
  return {std::ranges::lower_bound(program.lines, end[-1].first, {}, &sass::SourceLine::first), end};
}

std::string Code::name_of(const sass::SourceLine& line) const {
  const std::string& file = program.files.at(line.file);
  return fmt::format("{}:{}", printable(file.substr(file.find_last_of("/\\") + 1)), line.line);
}

std::string_view Code::text_of(const sass::SourceLine& line) const {
  if (line.line == 0 || line.line > sources.at(line.file).size()) return {};
  const std::string_view text = sources[line.file][line.line - 1];
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

const sass::SourceLine* Code::own_line(std::uint32_t index) const {
  const sass::SourceLine* own = nullptr;
  for (const sass::SourceLine& line : lines_of(index)) {
    if (own == nullptr || line.file == own->file) own = &line;
  }
  return own;
}

std::string Code::place(std::uint32_t index) const {
  const std::string text = fmt::format("{} at {}", mnemonic(program.code.at(index)), address_of(index));
  const sass::SourceLine* const line = own_line(index);
  return line == nullptr ? text : fmt::format("{} ({})", text, name_of(*line));
}

}  // namespace smsim::explain
