#include "traces/exec/decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "traces/exec/floats.h"
#include "traces/exec/vector.h"

namespace smsim::exec {
namespace {

using sass::Operand;
using Kind = sass::OperandKind;

constexpr int kRegisters = 255;
constexpr int kUniformRegisters = 80;  // 63 before Blackwell

std::optional<int> use_first(std::vector<std::string>& words, Decoder::Names names) {
  const auto word = std::ranges::find_first_of(words, names);
  if (word == words.end()) return std::nullopt;
  const auto position = static_cast<int>(std::ranges::find(names, *word) - names.begin());
  words.erase(word);
  return position;
}

bool is_register(const Operand& operand) {
  return operand.kind == Kind::kRegister || operand.kind == Kind::kUniformRegister;
}

Staged modified(Staged value, const Operand& operand, Number number) {
  const Word signs = number == Number::kFloat ? 0x8000'0000 : 0x8000'8000;
  if (number == Number::kInteger ? operand.absolute : operand.invert) throw Unsupported("an operand's sign is unknown");
  if (number == Number::kInteger) {
    if (operand.negate || operand.invert) value.flip = ~value.flip;
    value.add = operand.negate ? 1 : 0;
    return value;
  }
  if (operand.absolute) {
    value.keep &= ~signs;
    value.flip &= ~signs;
  }
  if (operand.negate) value.flip ^= signs;
  return value;
}

}  // namespace

Decoder::Decoder(const sass::Instruction& instruction, std::uint32_t index, Lowering& lowering)
    : instruction_(instruction),
      index_(index),
      lowering_(lowering),
      modifiers_(instruction.modifiers),
      operands_(instruction.operands) {
  const sass::Guard guard = instruction.guard;
  op.guard = {static_cast<std::uint8_t>(guard.predicate + (guard.uniform ? kFirstUniformPredicate : 0)), guard.invert};
  op.stall = instruction.control.stall;
  op.first_staged = static_cast<std::uint32_t>(lowering.staged.size());
  if (guard.predicate != kTrue) facts.guard.set(Facts::kFirstPredicate + op.guard.index);
}

bool Decoder::flag(std::string_view name) { return choice({name}).has_value(); }

std::optional<int> Decoder::choice(Names names) { return use_first(modifiers_, names); }

int Decoder::required_choice(Names names) {
  if (const auto position = choice(names)) return *position;
  if (!modifiers_.empty()) throw Unsupported(fmt::format("unknown modifier in .{}", fmt::join(modifiers_, ".")));
  throw Unsupported(fmt::format("it needs one of .{}", fmt::join(names, " .")));
}

void Decoder::accept(Names names) {
  while (choice(names)) {
  }
}

bool Decoder::next_is(Kind kind, int ahead) const {
  return ahead < operands_left() && operands_[next_ + ahead].kind == kind;
}

bool Decoder::next_is_predicate(int ahead) const {
  return next_is(Kind::kPredicate, ahead) || next_is(Kind::kUniformPredicate, ahead);
}

Operand& Decoder::peek() {
  if (operands_left() == 0) throw Unsupported("too few operands");
  return operands_[next_];
}

Operand Decoder::pop() {
  if (!peek().suffixes.empty()) throw Unsupported("unknown suffix ." + peek().suffixes.front());
  return operands_[next_++];
}

void Decoder::refuse_operand(std::string_view expected) const {
  throw Unsupported(fmt::format("operand {} is not {}", next_ + 1, expected));
}

std::optional<int> Decoder::suffix(Names names) { return use_first(peek().suffixes, names); }

bool Decoder::take_negation() { return std::exchange(peek().negate, false); }

bool Decoder::take_inversion() { return std::exchange(peek().invert, false); }

bool Decoder::take_magnitude() { return std::exchange(peek().absolute, false); }

bool Decoder::split_negation() {
  if (!take_negation()) return false;
  return peek().invert = true;
}

Operand Decoder::take(Kind kind) {
  if (peek().kind != kind) refuse_operand("of a kind that this opcode takes there");
  return pop();
}

Row Decoder::rows_of(std::uint8_t number, bool uniform, int count, Facts::Registers& use) {
  if (number + count > (uniform ? kUniformRegisters : kRegisters)) throw Unsupported("it runs past the last register");
  for (int i = 0; i < count; ++i) use.set((uniform ? Facts::kFirstUniform : 0) + number + i);
  const auto row = static_cast<Row>((uniform ? lowering_.first_uniform_row : kFirstRegisterRow) + number);
  if (!uniform && row + count > lowering_.first_uniform_row) throw Unsupported("the kernel has fewer registers");
  lowering_.rows = std::max(lowering_.rows, static_cast<Row>(row + count));
  return row;
}

Row Decoder::read_rows(std::uint8_t number, bool uniform, int count) {
  return number == sass::kZeroRegister ? kZeroRow : rows_of(number, uniform, count, facts.reads);
}

void Decoder::output(int rows) {
  if (!is_register(peek())) refuse_operand("a register");
  const Operand operand = pop();
  if (operand.reg == sass::kZeroRegister && rows > kWidestOperand) throw Unsupported("its result is too wide for RZ");
  if (operand.reg == sass::kZeroRegister) return;
  op.out = rows_of(operand.reg, operand.kind == Kind::kUniformRegister, rows, facts.writes);
}

void Decoder::push_input(const Staged& value) {
  Row& row = op.in.at(inputs_++);
  row = value.row;
  if (value.flip == 0 && value.add == 0 && (value.keep == ~Word{0} || row == kZeroRow)) return;
  row = kStagingRow + op.staged_count++;
  lowering_.staged.push_back(value);
}

// The bits of an operand that is the same for the whole launch. A pair of halves takes up two operands.
std::uint64_t Decoder::immediate(const Operand& operand, Number number, bool wide) {
  if (operand.kind == Kind::kInteger) return static_cast<std::uint64_t>(operand.value);
  if (operand.kind == Kind::kConstant) {
    if (operand.reg != sass::kZeroRegister || operand.uniform != sass::kZeroRegister ||
        operand.descriptor != sass::kZeroRegister) {
      throw Unsupported("only a load takes a constant whose address is in a register");
    }
    return lowering_.constants.read(operand.bank * kConstantBankBytes + (operand.value & 0xffff), wide ? 8 : 4);
  }
  if (operand.kind != Kind::kFloat || number == Number::kInteger) {
    --next_;
    refuse_operand("a register, a constant or an immediate of this opcode's type");
  }
  const bool packed = number != Number::kFloat;
  const double low = packed && next_is(Kind::kFloat) ? pop().real : operand.real;
  const Word field = high_word(instruction_.encoding[0]);
  if ((std::isnan(operand.real) || std::isnan(low)) && field != 0) return wide ? join(0, field) : field;
  if (wide) return std::bit_cast<std::uint64_t>(operand.real);
  if (!packed) return std::bit_cast<Word>(static_cast<float>(operand.real));
  const auto narrow = number == Number::kHalves ? Half::from : Bfloat::from;
  return narrow(static_cast<float>(operand.real)) << 16 | narrow(static_cast<float>(low));
}

void Decoder::input(Number number) {
  const Operand operand = pop();
  Staged value;
  if (is_register(operand)) {
    value.row = read_rows(operand.reg, operand.kind == Kind::kUniformRegister, 1);
  } else {
    value.flip = low_word(immediate(operand, number, false));
  }
  push_input(modified(value, operand, number));
}

void Decoder::wide_input(Number number) {
  const Operand operand = pop();
  if (number == Number::kInteger && operand.negate) throw Unsupported("a 64-bit operand is negated");
  Staged low;
  Staged high;
  if (is_register(operand)) {
    low.row = read_rows(operand.reg, operand.kind == Kind::kUniformRegister, 2);
    high.row = low.row + 1;
  } else {
    const std::uint64_t bits = immediate(operand, number, true);
    low.flip = low_word(bits);
    high.flip = high_word(bits);
  }
  push_input(number == Number::kInteger ? modified(low, operand, number) : low);
  push_input(modified(high, operand, number));
}

void Decoder::vector_input(int rows) {
  if (!is_register(peek()) || peek().negate || peek().absolute || peek().invert) refuse_operand("a plain register");
  const Operand operand = pop();
  if (operand.reg == sass::kZeroRegister && rows > kWidestOperand) throw Unsupported("an operand is too wide for RZ");
  op.in.at(inputs_++) = read_rows(operand.reg, operand.kind == Kind::kUniformRegister, rows);
}

void Decoder::implied_input(Word value) { push_input({.flip = value}); }

Predicate Decoder::predicate() {
  peek();
  if (!next_is_predicate()) refuse_operand("a predicate");
  const Operand operand = pop();
  const bool uniform = operand.kind == Kind::kUniformPredicate && operand.reg != kTrue;
  return {static_cast<std::uint8_t>(operand.reg + (uniform ? kFirstUniformPredicate : 0)), operand.invert};
}

void Decoder::condition() {
  const Predicate read = predicate();
  if (read.index != kTrue) facts.reads.set(Facts::kFirstPredicate + read.index);
  implied_condition(read);
}

void Decoder::condition_or(Predicate absent) {
  if (next_is_predicate()) return condition();
  implied_condition(absent);
}

void Decoder::verdict() {
  const std::uint8_t index = predicate().index;
  if (index != kTrue) facts.writes.set(Facts::kFirstPredicate + index);
  op.verdicts.at(verdicts_++) = index == kTrue ? kSinkPredicate : index;
}

bool Decoder::optional_verdict() {
  if (!next_is_predicate()) return false;
  verdict();
  return true;
}

std::int64_t Decoder::integer() { return take(Kind::kInteger).value; }

std::uint32_t Decoder::target() {
  const auto address = static_cast<std::uint64_t>(integer());
  if (address % sass::kInstructionBytes != 0 || address / sass::kInstructionBytes > lowering_.instructions) {
    throw Unsupported("its target is not an instruction of this kernel");
  }
  return static_cast<std::uint32_t>(address / sass::kInstructionBytes);
}

AddressOperand Decoder::address(bool wide) {
  AddressOperand address;
  const bool narrow_base = suffix({"U32"}).has_value();
  address.wide_base = suffix({"64"}).has_value() || (wide && !narrow_base);
  address.wide_uniform = wide;
  if (const auto scale = suffix({"X4", "X8", "X16"})) address.shift = static_cast<std::uint8_t>(*scale + 2);
  const Operand operand = take(Kind::kAddress);
  address.offset = static_cast<std::int32_t>(operand.value);
  address.base = read_rows(operand.reg, false, address.wide_base ? 2 : 1);
  address.uniform = read_rows(operand.uniform, true, address.wide_uniform ? 2 : 1);
  return address;
}

void Decoder::finish() {
  if (!modifiers_.empty()) throw Unsupported(fmt::format("unknown modifier .{}", fmt::join(modifiers_, " .")));
  if (operands_left() != 0) throw Unsupported("too many operands");
}

}  // namespace smsim::exec
