#include "traces/sass/program.h"

#include <fmt/core.h>

#include <algorithm>

namespace smsim::sass {

std::string Program::describe(std::uint32_t index) const {
  std::string text = fmt::format("{:#06x}", std::uint64_t{index} * kInstructionBytes);
  if (index >= code.size()) return text + " (past the end of the code)";
  text += fmt::format(" `{}`", code[index].text);
  const auto next = std::ranges::upper_bound(lines, index, {}, &SourceLine::first);
  if (next == lines.begin() || next[-1].line == 0) return text;
  const std::string& file = files.at(next[-1].file);
  return fmt::format("{} ({}:{})", text, file.substr(file.find_last_of('/') + 1), next[-1].line);
}

}  // namespace smsim::sass
