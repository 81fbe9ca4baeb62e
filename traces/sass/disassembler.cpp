#include "traces/sass/disassembler.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <sstream>

#include "traces/sass/nvdisasm.h"
#include "traces/support/compression.h"
#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim::sass {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> cache_entry(std::string_view code, const std::string& target) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool chosen = cache != nullptr && *cache == '/';
  if (!chosen && home == nullptr) return std::nullopt;
  const XXH128_hash_t hash = XXH3_128bits(code.data(), code.size());
  return (chosen ? fs::path(cache) : fs::path(home) / ".cache") / "smsim" / "sass-1" /
         fmt::format("{}-{:016x}{:016x}.zst", target, hash.high64, hash.low64);
}

// Lines of the form "/*01a0*/  FADD R0, R1, R2 ;", one for each instruction of `code`.
std::vector<Instruction> parse_listing(const std::string& listing, std::string_view code) {
  const std::size_t count = code.size() / kInstructionBytes;
  std::vector<Instruction> instructions;
  instructions.reserve(count);
  std::istringstream lines(listing);
  for (std::string line; instructions.size() < count && std::getline(lines, line);) {
    const std::size_t offset = instructions.size() * kInstructionBytes;
    const std::string label = fmt::format("/*{:04x}*/", offset);
    const std::size_t start = line.find(label);
    if (start == std::string::npos) continue;
    const std::string_view text = std::string_view(line).substr(start + label.size());
    std::array<std::uint64_t, 2> encoding{};
    std::memcpy(encoding.data(), code.data() + offset, kInstructionBytes);
    instructions.push_back(parse_instruction(text.substr(0, text.rfind(';')), encoding));
  }
  if (instructions.size() < count) {
    throw InputError(
        fmt::format("nvdisasm gave no instruction for address {:#06x}; the cubin is damaged, or newer than it",
                    instructions.size() * kInstructionBytes));
  }
  return instructions;
}

}  // namespace

std::vector<Instruction> disassemble(std::string_view code, int architecture) {
  // From sm_90 on, the `a` target has every instruction of the plain one, and more.
  const std::string target = fmt::format("SM{}{}", architecture, architecture >= 90 ? "a" : "");
  const auto entry = cache_entry(code, target);
  try {
    if (const auto kept = entry ? decompress(read_file(*entry)) : std::nullopt) return parse_listing(*kept, code);
  } catch (const InputError&) {
    // An entry that is missing or damaged is made again.
  }
  const std::string listing = run_nvdisasm(code, target);
  std::vector<Instruction> instructions = parse_listing(listing, code);
  try {
    if (entry) {
      make_folder(entry->parent_path());
      write_file(*entry, compress(listing));
    }
  } catch (const std::runtime_error&) {
    // A cache that cannot be written costs only time.
  }
  return instructions;
}

}  // namespace smsim::sass
