#include "sim/explain/terminal.h"

#include <fmt/core.h>

namespace smsim::explain {

std::string hanging(std::string_view lead, std::string_view text) {
  constexpr std::size_t kColumns = 116;
  const std::size_t room = kColumns - lead.size();
  std::string lines(lead);
  while (text.size() > room) {
    const std::size_t space = text.rfind(' ', room);
    if (space == std::string_view::npos) break;
    lines += fmt::format("{}\n{:{}}", text.substr(0, space), "", lead.size());
    text.remove_prefix(space + 1);
  }
  return fmt::format("{}{}\n", lines, text);
}

}  // namespace smsim::explain
