#include "traces/sass/source_lines.h"

#include <elfutils/libdw.h>

#include <algorithm>
#include <map>
#include <memory>

namespace smsim::sass {
namespace {

using LinesByIndex = std::map<std::uint32_t, SourceLine>;

void add_row(Dwarf_Line* row, Program& program, LinesByIndex& lines) {
  Dwarf_Addr address = 0;
  int number = 0;
  bool ends_sequence = false;
  dwarf_lineaddr(row, &address);
  dwarf_lineno(row, &number);
  dwarf_lineendsequence(row, &ends_sequence);
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  if (file == nullptr || address / kInstructionBytes >= program.code.size()) return;

  const auto known = static_cast<std::uint32_t>(std::ranges::find(program.files, file) - program.files.begin());
  if (known == program.files.size()) program.files.emplace_back(file);
  const auto first = static_cast<std::uint32_t>(address / kInstructionBytes);
  if (ends_sequence) {
    lines.try_emplace(first, SourceLine{first, known, 0});
  } else {
    lines[first] = {first, known, static_cast<std::uint32_t>(number)};
  }
}

}  // namespace

void read_source_lines(std::string image, Program& program) {
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(image.data(), image.size()), elf_end);
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr),
                                                           dwarf_end);
  LinesByIndex lines;
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  for (Dwarf_Off at = 0; dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &rows, &count) == 0;) {
    for (std::size_t row = 0; row < count; ++row) add_row(dwarf_onesrcline(rows, row), program, lines);
  }
  for (const auto& entry : lines) program.lines.push_back(entry.second);
}

}  // namespace smsim::sass
