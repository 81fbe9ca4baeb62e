#include "validate/replay/listing.h"

#include <fmt/core.h>

#include <map>
#include <regex>

#include "traces/support/error.h"

namespace smsim {
namespace {

sass::Instruction parse_line(const std::string& line, std::size_t index) {
  static const std::regex kLine(R"((\d+)(Y?)(?: w(\d))?(?: r(\d))?(?: b(\d+))?: ([^`]*)(?:`(.*)`)?)");
  std::smatch parts;
  if (!std::regex_match(line, parts, kLine)) throw InputError("not a line of a listing: " + line);
  std::string text = parts[6];
  if (parts[7].matched) text += fmt::format("{:#x}", (index + std::stoi(parts[7])) * sass::kInstructionBytes);
  const auto counter = [&](int part) { return parts[part].matched ? std::stoi(parts[part]) : sass::kNoCounter; };
  std::uint64_t control = std::stoi(parts[1]) | int{parts[2].length() == 0} << 4 | counter(3) << 5 | counter(4) << 8;
  for (const char digit : parts[5].str()) control |= 1U << (11 + digit - '0');
  return sass::parse_instruction(text, {0, control << 41});
}

}  // namespace

sass::Program parse_listing(std::span<const std::string> lines) {
  sass::Program program;
  program.name = "listing";
  program.architecture = 90;
  std::map<std::string, std::size_t> seen;
  for (const std::string& line : lines) {
    const auto [first, fresh] = seen.try_emplace(line, program.code.size());
    const bool parsed = !fresh && line.back() != '`';
    program.code.push_back(parsed ? program.code[first->second] : parse_line(line, program.code.size()));
  }
  return program;
}

}  // namespace smsim
