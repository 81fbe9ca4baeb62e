// One static SASS instruction as the disassembler spells it. The executor and the timing model each lower it once into
// a compact record of their own, so no string here is touched per dynamic instruction.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace smsim::sass {

inline constexpr int kInstructionBytes = 16;
inline constexpr std::uint8_t kZeroRegister = 255;  // RZ and URZ
inline constexpr std::uint8_t kTruePredicate = 7;   // PT and UPT
inline constexpr int kDependenceCounters = 6;
inline constexpr std::uint8_t kNoCounter = 7;

// The scheduling bits that the compiler puts in every instruction.
struct Control {
  std::uint8_t stall = 1;                   // cycles until the warp's next instruction may issue
  bool yield = false;                       // the warp gives up the next cycle (the raw bit is 0)
  std::uint8_t write_counter = kNoCounter;  // held until the result is written
  std::uint8_t read_counter = kNoCounter;   // held until the sources are read
  std::uint8_t wait_mask = 0;               // counters that must be zero before issue
  std::uint8_t reuse = 0;                   // a bit for each source position

  static Control decode(std::uint64_t high_word) {
    const auto field = [high_word](int first, int bits) {
      return static_cast<std::uint8_t>(high_word >> (first - 64) & ((1U << bits) - 1));
    };
    return {field(105, 4), field(109, 1) == 0, field(110, 3), field(113, 3), field(116, 6), field(122, 4)};
  }
  bool operator==(const Control&) const = default;
};

enum class OperandKind : std::uint8_t {
  kRegister,            // R4, RZ: `reg`
  kUniformRegister,     // UR4, URZ: `reg`
  kPredicate,           // P0, PT: `reg`
  kUniformPredicate,    // UP0, UPT: `reg`
  kInteger,             // 0x10, -0x8a0: `value`, signed. A code address is in bytes from the program's start
  kFloat,               // 0.5, -1, +INF, -QNAN: `real`, signed. Only the encoding has a NaN's payload
  kConstant,            // c[0x3][R4+0x10], c[0x0][UR4]: `bank`, `reg`, `uniform`, `value`; cx[UR4][0x0]: `descriptor`
  kAddress,             // [R2.64+UR4+0x10]: `reg`, `uniform`, `value`; desc[UR6][...] adds `descriptor`
  kDescriptor,          // gdesc[UR8], tmem[UR4+0x10], idesc[UR5]: `name`, `uniform`, `value`
  kConvergenceBarrier,  // B0: `reg`
  kCounter,             // SB0: `reg`
  kCounterSet,          // {4,3}: `value`, a bit for each
  kName,                // SR_TID.X, SRZ, PR, UPR, gsb0 and any other bare word: `name`, whole
};

struct Operand {
  OperandKind kind = OperandKind::kRegister;
  std::uint8_t reg = kZeroRegister;
  std::uint8_t uniform = kZeroRegister;
  std::uint8_t descriptor = kZeroRegister;
  std::uint8_t bank = 0;
  bool negate = false;    // -R4
  bool absolute = false;  // |R4|
  bool invert = false;    // ~R4, !P0
  bool reuse = false;
  std::int64_t value = 0;
  double real = 0;
  std::string name;
  std::vector<std::string> suffixes;  // all but .reuse: H0_H0, B3, ROW, tnspB; in an address, 64, U32 or X4

  bool has(std::string_view suffix) const { return std::ranges::find(suffixes, suffix) != suffixes.end(); }
};

struct Guard {
  std::uint8_t predicate = kTruePredicate;
  bool uniform = false;
  bool invert = false;

  bool always() const { return predicate == kTruePredicate && !invert; }
};

struct Instruction {
  std::string text;  // "@P0 IADD3 R1, R2, 0x4, RZ"; with `encoding`, all that a trace needs to store
  std::array<std::uint64_t, 2> encoding{};
  Control control;
  Guard guard;
  std::string opcode;                  // "IMAD"
  std::vector<std::string> modifiers;  // "WIDE", "U32"
  std::vector<Operand> operands;

  bool has(std::string_view modifier) const { return std::ranges::find(modifiers, modifier) != modifiers.end(); }
};

// Parses one line of disassembly, with no address or semicolon, and takes the control bits from `encoding`.
// Throws InputError on text that is not SASS.
Instruction parse_instruction(std::string_view text, std::array<std::uint64_t, 2> encoding = {});

}  // namespace smsim::sass
