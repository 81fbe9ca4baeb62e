#include "traces/sass/instruction.h"

#include <gmock/gmock.h>

#include <cmath>

#include "traces/sass/program.h"
#include "traces/support/error.h"

namespace smsim::sass {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

Operand operand(const std::string& text) { return parse_instruction("OP " + text).operands.at(0); }

TEST(Instruction, HasAGuardAnOpcodeModifiersAndOperands) {
  const Instruction instruction = parse_instruction("  @!UP1 IMAD.WIDE.U32 R2, R0.reuse, 0x4, UR4 ");
  EXPECT_EQ(instruction.text, "@!UP1 IMAD.WIDE.U32 R2, R0.reuse, 0x4, UR4");
  EXPECT_EQ(instruction.guard.predicate, 1);
  EXPECT_TRUE(instruction.guard.uniform && instruction.guard.invert);
  EXPECT_EQ(instruction.opcode, "IMAD");
  EXPECT_THAT(instruction.modifiers, ElementsAre("WIDE", "U32"));
  EXPECT_THAT(instruction.operands,
              ElementsAre(Field(&Operand::reg, 2), Field(&Operand::reuse, true), Field(&Operand::value, 4),
                          Field(&Operand::kind, OperandKind::kUniformRegister)));
}

TEST(Instruction, TakesItsControlBitsFromTheEncoding) {
  // LDC R1, c[0x0][0x28], as the compiler emits it at the start of a kernel.
  const Control control = parse_instruction("NOP", {0x00000a00ff017b82, 0x000e220000000800}).control;
  EXPECT_EQ(control, (Control{.stall = 1, .yield = false, .write_counter = 0, .read_counter = kNoCounter}));
}

TEST(Instruction, ABlankSeparatesARegisterFromItsDisplacement) {
  EXPECT_THAT(parse_instruction("BRX R10 -0x8a0 (*\"BRANCH_TARGETS .L_x_1\"*)").operands,
              ElementsAre(Field(&Operand::reg, 10), Field(&Operand::value, -0x8a0)));
}

TEST(Operand, SignsBarsAndSuffixesCombine) {
  for (const char* text : {"-|R4|.reuse.H0_H0", "-|R4.H0_H0|.reuse"}) {
    const Operand half = operand(text);
    EXPECT_TRUE(half.negate && half.absolute && half.reuse) << text;
    EXPECT_THAT(half.suffixes, ElementsAre("H0_H0"));
  }
  EXPECT_TRUE(operand("~URZ").invert);
  EXPECT_EQ(operand("~URZ").reg, kZeroRegister);
  EXPECT_EQ(operand("!PT").reg, kTruePredicate);
}

TEST(Operand, DecimalsAreFloatsAndKeepTheirSign) {
  EXPECT_EQ(operand("-1").kind, OperandKind::kFloat);
  EXPECT_EQ(operand("1.175494350822287508e-38").real, 0x1p-126);
  EXPECT_TRUE(std::signbit(operand("-0.0").real));
  EXPECT_EQ(operand("+INF ").real, INFINITY);
  EXPECT_TRUE(std::isnan(operand("-QNAN").real) && std::signbit(operand("-QNAN").real));
  EXPECT_EQ(operand("0xffffffffffffffff").value, -1);
}

TEST(Operand, AnAddressHasARegisterAUniformAnOffsetAndADescriptor) {
  const Operand address = operand("desc[UR6][R2.64+UR4+-0x10]");
  EXPECT_EQ(address.kind, OperandKind::kAddress);
  EXPECT_EQ(std::tuple(address.descriptor, address.reg, address.uniform, address.value), std::tuple(6, 2, 4, -16));
  EXPECT_TRUE(address.has("64"));
  EXPECT_EQ(operand("[UR4]").reg, kZeroRegister);
}

TEST(Operand, AConstantHasABankOrADescriptor) {
  const Operand constant = operand("-c[0x3] [R4+0x10].H1_H1");
  EXPECT_EQ(constant.kind, OperandKind::kConstant);
  EXPECT_EQ(std::tuple(constant.bank, constant.reg, constant.value, constant.negate), std::tuple(3, 4, 16, true));
  EXPECT_EQ(operand("cx[UR4][0x8]").descriptor, 4);
  EXPECT_EQ(operand("cx[UR4][0x8]").uniform, kZeroRegister);
}

TEST(Operand, OtherKinds) {
  const Operand matrix = operand("gdesc[UR8].tnspB");
  EXPECT_EQ(std::tuple(matrix.kind, matrix.name, matrix.uniform), std::tuple(OperandKind::kDescriptor, "gdesc", 8));
  EXPECT_TRUE(matrix.has("tnspB"));
  EXPECT_EQ(operand("desc[UR8]").kind, OperandKind::kDescriptor);
  EXPECT_EQ(operand("B12").kind, OperandKind::kConvergenceBarrier);
  EXPECT_EQ(operand("SB5").kind, OperandKind::kCounter);
  EXPECT_EQ(operand("{4,3}").value, 0b11000);
  for (const char* name : {"SR_TID.X", "SRZ", "PR", "UPR", "gsb0", "2D"}) EXPECT_EQ(operand(name).name, name);
}

TEST(Instruction, TextThatIsNotSassIsRefused) {
  for (const char* text : {"", "@R0 NOP", "mov r1", "MOV R1,", "MOV R256, R0", "MOV R1, [R2", "MOV |R1", "MOV 0xg",
                           "MOV P7", "DEPBAR {6}", "BRA `(.L_x_1)", "MOV,R1"}) {
    EXPECT_THROW(parse_instruction(text), InputError) << text;
  }
}

TEST(Program, DescribesAnInstructionWithItsLine) {
  const Program program{"k", 90, {parse_instruction("NOP"), parse_instruction("EXIT")}, {"/src/k.cu"}, {{1, 0, 7}}};
  EXPECT_EQ(program.describe(0), "0x0000 `NOP`");
  EXPECT_EQ(program.describe(1), "0x0010 `EXIT` (k.cu:7)");
}

}  // namespace
}  // namespace smsim::sass
