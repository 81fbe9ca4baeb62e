// What the views know of a kernel's code before it runs: its loops, and its source lines with their text.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "models/core/micro_op.h"
#include "traces/sass/program.h"
#include "traces/support/text.h"

namespace smsim::explain {

inline constexpr std::uint32_t kNowhere = ~0U;  // in place of an instruction's index

struct Loop {
  std::uint32_t head = 0;
  std::uint32_t tail = 0;  // the last branch back to it
  int depth = 0;           // of the loops around it
  bool retries = false;    // it only polls, or repeats an instruction for each active lane
  bool innermost = true;   // but for those that only retry

  std::uint32_t size() const { return tail - head + 1; }
};

// In the order of their heads.
std::vector<Loop> find_loops(const sass::Program& program);
// kNowhere for anything but a direct branch within the code.
std::uint32_t branch_target(const sass::Program& program, std::uint32_t index);
// Whether some lane may get past it.
bool falls_through(const sass::Instruction& instruction);

std::string address_of(std::uint32_t index);
// "LDG.E.128".
std::string mnemonic(const sass::Instruction& instruction);
// "4Y w0 r1 b02": the stall count, the yield flag, the counters that it holds and those that it waits for.
std::string control_text(const sass::Control& control);

class Code {
 public:
  // Source files are looked for in `folders`, where the compiler saw them, and in the current folder.
  Code(sass::Program given, std::span<const std::filesystem::path> folders);

  // The outermost caller first. Empty where the line is not known.
  std::span<const sass::SourceLine> lines_of(std::uint32_t index) const;
  // "gemm.cu:41".
  std::string name_of(const sass::SourceLine& line) const;
  // Without its indentation. Empty where the file is not at hand.
  std::string_view text_of(const sass::SourceLine& line) const;
  // The innermost line in the kernel's own file, or nothing.
  const sass::SourceLine* own_line(std::uint32_t index) const;
  // "LDG.E at 0x01a0 (gemm.cu:41)".
  std::string place(std::uint32_t index) const;

  sass::Program program;
  std::vector<MicroOp> ops;  // as the timing model lowered it
  std::vector<Loop> loops;
  std::vector<std::vector<std::string>> sources;  // the lines of each of the program's files
};

}  // namespace smsim::explain
