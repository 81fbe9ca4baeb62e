#include <gmock/gmock.h>

#include "support/scratch.h"
#include "traces/exec/execution.h"

namespace smsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Refusals, NameEveryUnknownOpcodeModifierAndSuffixAtOnce) {
  const std::string message = complaint([] {
    Execution(assemble("FROB R5\nIADD3.ODD R5, R0, R0, RZ\nHADD2 R5, R0.H2_H2, R0\nS2R R5, SR_MOOD\nMOV R5\nFROB R6"));
  });
  EXPECT_THAT(message, AllOf(HasSubstr("0x0040 `FROB R5`: unknown opcode FROB (and 1 more like it)"),
                             HasSubstr("0x0050 `IADD3.ODD R5, R0, R0, RZ`: unknown modifier .ODD"),
                             HasSubstr("unknown suffix .H2_H2"), HasSubstr("unknown special register SR_MOOD"),
                             HasSubstr("too few operands")));
}

TEST(Refusals, CoverCodeThatWouldReachOutsideItsRegistersOrProgram) {
  EXPECT_THAT(complaint([] { Execution(assemble("LDG.E.128 R253, [R2.64]")); }), HasSubstr("past the last register"));
  EXPECT_THAT(complaint([] { Execution(assemble("BRA 0x4000")); }), HasSubstr("not an instruction of this kernel"));
}

TEST(Faults, AnAccessPastABufferNamesKernelBlockWarpLaneAddressAndInstruction) {
  EXPECT_EQ(fault_of(assemble("STG.E [R4.64+0x304], R0", 64)),
            "kernel `probe`, block (0, 0, 0), warp 1 at 0x0040 `STG.E [R4.64+0x304], R0`: lane 31: out-of-bounds write "
            "of 4 bytes at global address 0x7f0000000400: byte 1024 of `out`, which has 1024");
}

TEST(Faults, EverySpaceIsCheckedForBoundsAndAlignment) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"LDG.E R6, [R4.64+-0x4]", "lane 0: out-of-bounds read"},
      {"CS2R R6, SRZ\nLDG.E R6, [R6.64]", "near no buffer"},
      {"LDG.E.64 R6, [R4.64]", "lane 1: misaligned access of 8 bytes at global"},
      {"ATOMG.E.ADD PT, R6, [R4.64+0x400], R0", "out-of-bounds write"},
      {"LDS R6, [RZ+0x800]",
       "at shared address 0x800: a block's memory ends at 0x800, with 0 bytes of dynamic shared memory"},
      {"STS [R0], R0", "lane 1: misaligned access of 4 bytes at shared"},
      {"LDGSTS.E.128 [RZ+0x800], [R2.64]", "at shared address 0x800"},
      {"STL [RZ+0x10], R0", "at local address 0x10"},
      {"LDC R6, c[0x3][R0]", "lane 1: misaligned access of 4 bytes at constant"},
      {"LDC.64 R6, c[0x0][0x198]\nST.E [R6.64], R0", "which is in constant memory"},
      {"MOV R6, 0x8\nMOV R7, RZ\nRET.REL.NODEC R6 0x0", "jumps to 0x8, which is no instruction"},
      {"ISETP.EQ.AND P0, PT, R0, 0x5, PT\n@P0 BPT.TRAP 0x1", "lane 5 traps"},
  };
  for (const auto& [listing, message] : cases) EXPECT_THAT(fault_of(assemble(listing)), HasSubstr(message)) << listing;
}

TEST(Faults, LanesThatTakeNoPartMayHoldAnyAddress) {
  const Execution run(
      assemble("ISETP.EQ.AND P0, PT, R0, RZ, PT\nIMAD.WIDE R6, R0, 0x7fffffff, R2\n@P0 STG.E [R6.64], R3"));
  EXPECT_EQ(run.out()[0], kOut >> 32);
}

TEST(Faults, ADeadlockSaysWhatEachWarpWaitsFor) {
  const std::string message = fault_of(assemble(R"(
      ISETP.LT.AND P0, PT, R0, 0x20, PT
      @P0 BAR.SYNC 0x3
      spin:
      LDG.E.STRONG.GPU R6, [R2.64+0x8]
      ISETP.EQ.AND P0, PT, R6, RZ, PT
      @P0 BRA spin)",
                                                64, 3));
  EXPECT_THAT(message,
              AllOf(HasSubstr("warp 0 at 0x0050 `@P0 BAR.SYNC 0x3` waits for the other warps at barrier 3"),
                    HasSubstr("warp 1 at 0x0060 `LDG.E.STRONG.GPU R6, [R2.64+0x8]` spins on address 0x7f0000000008"),
                    HasSubstr("2 blocks cannot start, since the GPU holds 1 at a time")));
}

TEST(Faults, LanesThatWaitForEachOtherInDifferentWaysAreADeadlock) {
  EXPECT_THAT(fault_of(assemble(R"(
      ISETP.LT.AND P0, PT, R0, 0x8, PT
      BSSY B0, meet
      @P0 BRA meet
      WARPSYNC.ALL
      meet:
      BSYNC B0)")),
              HasSubstr("lanes 0x000000ff wait at 0x0080 for lanes 0xffffff00"));
}

TEST(Faults, AnEndlessKernelHitsTheInstructionLimit) {
  EXPECT_THAT(fault_of(assemble("again:\nBRA again"), {.instruction_limit = 10'000}),
              HasSubstr("still running after the limit of"));
}

}  // namespace
}  // namespace smsim::testing
