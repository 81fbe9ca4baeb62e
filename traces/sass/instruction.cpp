#include "traces/sass/instruction.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "traces/support/error.h"

namespace smsim::sass {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

struct RegisterFile {
  std::string_view prefix;
  std::string_view constant;  // the name of the register that always reads the same
  std::uint8_t constant_number;
  int count;
  OperandKind kind;
};

constexpr std::array<RegisterFile, 6> kRegisterFiles{{
    {"R", "RZ", kZeroRegister, 255, OperandKind::kRegister},
    {"UR", "URZ", kZeroRegister, 255, OperandKind::kUniformRegister},
    {"P", "PT", kTruePredicate, 7, OperandKind::kPredicate},
    {"UP", "UPT", kTruePredicate, 7, OperandKind::kUniformPredicate},
    {"B", "B0", 0, 16, OperandKind::kConvergenceBarrier},
    {"SB", "SB0", 0, kDependenceCounters, OperandKind::kCounter},
}};

// The number that is the whole of `text`.
template <class T, class... Base>
std::optional<T> number(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  void parse(Instruction& instruction) {
    if (take("@")) instruction.guard = guard();
    skip_blanks();
    instruction.opcode = word();
    if (std::isupper(static_cast<unsigned char>(instruction.opcode[0])) == 0) fail();
    while (take(".")) instruction.modifiers.emplace_back(word());
    // A register and its displacement have only a blank between them: RET R20 0x0.
    for (bool blank = skip_blanks(); !rest_.empty() && !rest_.starts_with("(*"); blank = skip_blanks()) {
      if (!instruction.operands.empty() && take(",")) {
        skip_blanks();
      } else if (!blank) {
        fail();
      }
      instruction.operands.push_back(operand());
    }
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(fmt::format("`{}` is not SASS: see column {}", text_, text_.size() - rest_.size() + 1));
  }

  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  void expect(std::string_view prefix) {
    if (!take(prefix)) fail();
  }

  bool skip_blanks() {
    const std::size_t blanks = std::min(rest_.find_first_not_of(kBlanks), rest_.size());
    rest_.remove_prefix(blanks);
    return blanks != 0;
  }

  std::string_view word() {
    const auto* end = std::ranges::find_if(rest_, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    const std::string_view taken(rest_.begin(), end);
    if (taken.empty()) fail();
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Guard guard() {
    const Operand predicate = operand();
    const bool uniform = predicate.kind == OperandKind::kUniformPredicate;
    if (!uniform && predicate.kind != OperandKind::kPredicate) fail();
    return {predicate.reg, uniform, predicate.invert};
  }

  std::optional<std::int64_t> integer() {
    const bool negative = take("-0x");
    if (!negative && !take("0x")) return std::nullopt;
    const auto magnitude = number<std::uint64_t>(word(), 16);
    if (!magnitude) fail();
    return static_cast<std::int64_t>(negative ? 0 - *magnitude : *magnitude);
  }

  std::optional<double> real() {
    const std::string_view token = rest_.substr(0, rest_.find_first_of(", \t\r\n"));
    const std::string_view magnitude = token.substr(token.starts_with('-') || token.starts_with('+') ? 1 : 0);
    const bool nan = magnitude == "QNAN" || magnitude == "SNAN";
    const auto value = nan ? std::numeric_limits<double>::quiet_NaN() : number<double>(magnitude);
    if (!value) return std::nullopt;
    rest_.remove_prefix(token.size());
    return std::copysign(*value, token.starts_with('-') ? -1.0 : 1.0);
  }

  // Sets the kind and number where `name` is a register of some file.
  bool as_register(std::string_view name, Operand& operand) const {
    for (const RegisterFile& file : kRegisterFiles) {
      if (!name.starts_with(file.prefix)) continue;
      const auto index = number<int>(name.substr(file.prefix.size()));
      if (!index && name != file.constant) continue;
      if (index >= file.count) fail();
      operand.kind = file.kind;
      operand.reg = static_cast<std::uint8_t>(index.value_or(file.constant_number));
      return true;
    }
    return false;
  }

  void suffixes(Operand& operand) {
    while (take(".")) {
      const std::string_view suffix = word();
      if (suffix == "reuse") {
        operand.reuse = true;
      } else {
        operand.suffixes.emplace_back(suffix);
      }
    }
  }

  // [R2.64+UR4+0x10], any of the three left out.
  void address(Operand& operand) {
    expect("[");
    do {
      Operand term;
      if (const auto offset = integer()) {
        operand.value = *offset;
      } else if (as_register(word(), term) && term.kind <= OperandKind::kUniformRegister) {
        (term.kind == OperandKind::kRegister ? operand.reg : operand.uniform) = term.reg;
        suffixes(operand);
      } else {
        fail();
      }
    } while (take("+"));
    expect("]");
  }

  // c[0x3][R4], cx[UR4][0x0], desc[UR4][R2.64] or gdesc[UR8].
  void indexed(std::string_view name, Operand& operand) {
    address(operand);
    if (name == "c" || name == "cx") {
      operand.kind = OperandKind::kConstant;
      skip_blanks();
    } else if (name == "desc" && rest_.starts_with('[')) {
      operand.kind = OperandKind::kAddress;
    } else {
      operand.kind = OperandKind::kDescriptor;
      operand.name = name;
      return;
    }
    operand.bank = static_cast<std::uint8_t>(std::exchange(operand.value, 0));
    operand.descriptor = std::exchange(operand.uniform, kZeroRegister);
    address(operand);
  }

  void counter_set(Operand& operand) {
    operand.kind = OperandKind::kCounterSet;
    do {
      skip_blanks();
      const auto counter = number<int>(word());
      if (!counter || *counter >= kDependenceCounters) fail();
      operand.value |= 1 << *counter;
    } while (take(","));
    expect("}");
  }

  void named(Operand& operand) {
    const std::string_view name = word();
    if (rest_.starts_with('[')) return indexed(name, operand);
    if (as_register(name, operand)) return;
    operand.kind = OperandKind::kName;
    while (take(".")) word();
    operand.name.assign(name.begin(), rest_.begin());
  }

  Operand operand() {
    Operand operand;
    if (const auto value = integer()) {
      operand.kind = OperandKind::kInteger;
      operand.value = *value;
    } else if (const auto fraction = real()) {
      operand.kind = OperandKind::kFloat;
      operand.real = *fraction;
    } else if (take("{")) {
      counter_set(operand);
    } else if (rest_.starts_with('[')) {
      operand.kind = OperandKind::kAddress;
      address(operand);
    } else {
      operand.invert = take("!") || take("~");
      operand.negate = take("-");
      operand.absolute = take("|");
      named(operand);
      suffixes(operand);
      if (operand.absolute) expect("|");
    }
    suffixes(operand);
    return operand;
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Instruction parse_instruction(std::string_view text, std::array<std::uint64_t, 2> encoding) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  Instruction instruction;
  instruction.text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  instruction.encoding = encoding;
  instruction.control = Control::decode(encoding[1]);
  Parser(instruction.text).parse(instruction);
  return instruction;
}

}  // namespace smsim::sass
