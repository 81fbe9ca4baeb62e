// What an opcode's lowering reads an instruction with: modifiers one by one, operands from left to right.
#pragma once

#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "traces/exec/op.h"
#include "traces/exec/spaces.h"
#include "traces/format/step.h"
#include "traces/sass/instruction.h"

namespace smsim::exec {

// Says what about an instruction cannot be executed.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What finding waits needs to know of an instruction.
struct Facts {
  // R0 to R254, UR0 to UR79 from 256, predicates from 336.
  using Registers = std::bitset<352>;
  static constexpr int kFirstUniform = 256;
  static constexpr int kFirstPredicate = 336;

  Registers reads;
  Registers writes;
  Registers guard;
  std::optional<std::uint32_t> target;  // of a direct branch
  bool ends_path = false;               // the next instruction does not follow
  bool may_exit = false;
  bool acts = false;  // it changes what others see, so no failed pass of a wait may run it
  bool reads_clock = false;
  bool polls = false;                  // what it reads may change at any time
  std::bitset<kSpaces> polled_spaces;  // where writes must then be counted as signals
};

// How negation and magnitude apply to an operand, and how its immediate is spelled.
enum class Number : std::uint8_t { kInteger, kFloat, kHalves, kBfloats };

// [R2.64+UR4+0x10]: the sum of a row, a uniform row and an offset, in 32 or 64 bits.
struct AddressOperand {
  std::int32_t offset = 0;
  Row base = kZeroRow;
  Row uniform = kZeroRow;
  bool wide_base = false;
  bool wide_uniform = false;
  std::uint8_t shift = 0;  // of the base, for .X4, .X8 and .X16
};

// What the instructions of one program share while they are lowered.
struct Lowering {
  const ConstantBanks& constants;
  std::size_t instructions = 0;
  Row first_uniform_row = kFirstRegisterRow;
  Row rows = kFirstRegisterRow;  // that a warp needs
  std::vector<Staged> staged;
  int architecture = 0;
};

class Decoder {
 public:
  using Names = std::initializer_list<std::string_view>;

  Decoder(const sass::Instruction& instruction, std::uint32_t index, Lowering& lowering);

  // Modifiers. Each call uses up the first one that matches.
  bool flag(std::string_view name);
  // The position in `names` of the next modifier that is among them.
  std::optional<int> choice(Names names);
  int required_choice(Names names);
  // Modifiers that leave values as they are.
  void accept(Names names);

  // Operands. Each call but the first three moves on to the next.
  int operands_left() const { return static_cast<int>(operands_.size() - next_); }
  bool next_is(sass::OperandKind kind, int ahead = 0) const;
  bool next_is_predicate(int ahead = 0) const;
  // Uses up a suffix of the next operand.
  std::optional<int> suffix(Names names);
  // Removes the next operand's minus sign, tilde or bars, and says whether it had one.
  bool take_negation();
  bool take_inversion();
  bool take_magnitude();
  // Turns the next operand's -x into ~x. True if the handler must add the 1, whose carry counts.
  bool split_negation();

  void output(int rows = 1);
  void input(Number number = Number::kInteger);
  void inputs(int count, Number number = Number::kInteger) {
    for (int i = 0; i < count; ++i) input(number);
  }
  void wide_input(Number number = Number::kInteger);
  // Consecutive registers, as one entry of Op::in.
  void vector_input(int rows);
  // Takes a place in Op::in for an operand that this form lacks.
  void implied_input(Word value = 0);
  void condition();
  void implied_condition(Predicate value) { op.conditions.at(conditions_++) = value; }
  void condition_or(Predicate absent);
  void verdict();
  bool optional_verdict();
  std::int64_t integer();
  std::uint32_t target();
  AddressOperand address(bool wide);
  // Any other operand, as it is written.
  sass::Operand take(sass::OperandKind kind);
  // The first of `count` rows, from a register or uniform register that the instruction reads.
  Row read_rows(std::uint8_t number, bool uniform, int count);

  template <class Details>
  void details(const Details& value) {
    static_assert(sizeof value <= Op::kDetailBytes && std::is_trivially_copyable_v<Details>);
    std::memcpy(op.detail_bytes.data(), &value, sizeof value);
  }
  // Throws Unsupported if a modifier, operand or suffix has not been used.
  void finish();

  const sass::Instruction& instruction() const { return instruction_; }
  std::uint32_t index() const { return index_; }
  int architecture() const { return lowering_.architecture; }
  // True if the next operand is RZ or URZ.
  bool next_is_zero() { return peek().reg == sass::kZeroRegister; }
  const ConstantBanks& constants() const { return lowering_.constants; }

  Op op;
  Facts facts;

 private:
  sass::Operand& peek();
  sass::Operand pop();
  [[noreturn]] void refuse_operand(std::string_view expected) const;
  Row rows_of(std::uint8_t number, bool uniform, int count, Facts::Registers& use);
  std::uint64_t immediate(const sass::Operand& operand, Number number, bool wide);
  void push_input(const Staged& value);
  Predicate predicate();

  const sass::Instruction& instruction_;
  std::uint32_t index_;
  Lowering& lowering_;
  std::vector<std::string> modifiers_;
  std::vector<sass::Operand> operands_;
  std::size_t next_ = 0;
  std::size_t inputs_ = 0;
  std::size_t conditions_ = 0;
  std::size_t verdicts_ = 0;
};

}  // namespace smsim::exec
