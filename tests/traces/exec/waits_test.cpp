#include <gmock/gmock.h>

#include "traces/exec/execution.h"

namespace smsim::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::uint64_t> words(const Step& step, NoteKind kind) {
  const Note* note = step.find(kind);
  return note == nullptr ? std::vector<std::uint64_t>{} : note->words;
}

// One thread of each of four blocks counts itself in, then waits for all.
constexpr const char* kGridBarrier = R"(
    MOV R6, 0x1
    REDG.E.ADD.STRONG.GPU [R2.64], R6
    spin:
    YIELD
    LDG.E.STRONG.GPU R6, [R2.64]
    ISETP.NE.AND P0, PT, R6, 0x4, PT
    @P0 BRA spin)";

TEST(Waits, AreRecordedOnceWhetherOrNotTheFirstTrySucceeds) {
  const Execution run(assemble(kGridBarrier, 1, 4));
  for (int block = 0; block < 4; ++block) {
    const std::vector<Step> loads = run.steps("LDG", block);
    ASSERT_EQ(loads.size(), 1);
    EXPECT_THAT(words(loads[0], NoteKind::kGlobalWait), ElementsAre(kOut, 4));
    EXPECT_THAT(words(run.steps("REDG", block).at(0), NoteKind::kGlobalSignal), ElementsAre(kOut));
  }
}

TEST(Waits, NeedTheirBlocksToBeResident) {
  EXPECT_THAT(fault_of(assemble(kGridBarrier, 1, 4), {.resident_blocks = 3}), HasSubstr("deadlock"));
}

TEST(Waits, APeeledFirstTryWaitsForTheSameWrites) {
  const Execution run(assemble(R"(
      ISETP.EQ.AND P0, PT, R0, RZ, PT
      @P0 STS [RZ+0x400], R3
      @P0 EXIT
      LDS R6, [RZ+0x400]
      ISETP.NE.AND P0, PT, R6, RZ, PT
      @P0 EXIT
      spin:
      LDS R6, [RZ+0x400]
      ISETP.EQ.AND P0, PT, R6, RZ, PT
      @P0 BRA spin)",
                               64));
  const std::vector<Step> loads = run.steps("LDS", 0, 1);
  ASSERT_EQ(loads.size(), 1);
  EXPECT_THAT(words(loads[0], NoteKind::kSharedWait), ElementsAre(0x400, 1));
  EXPECT_THAT(words(run.steps("STS").at(0), NoteKind::kSharedSignal), ElementsAre(0x400));
}

TEST(Waits, LanesOfOneWarpPassALockAround) {
  const Execution run(assemble(R"(
      MOV R7, 0x1
      MOV R6, RZ
      BSSY B0, held
      spin:
      YIELD
      ATOMG.E.CAS.STRONG.GPU PT, R8, [R2], R6, R7
      ISETP.NE.AND P0, PT, R8, RZ, PT
      @P0 BRA spin
      BSYNC B0
      held:
      LDG.E R8, [R2.64+0x4]
      IADD3 R8, R8, 0x1, RZ
      STG.E [R2.64+0x4], R8
      ATOMG.E.EXCH.STRONG.GPU PT, RZ, [R2.64], RZ)",
                               32, 3));
  EXPECT_EQ(run.out()[1], 96);
  EXPECT_EQ(run.steps("ATOMG", 1).size(), 2 * 32);  // only the passes in which a lane won, and the releases
}

TEST(Waits, AContendedCompareAndSwapKeepsEveryPass) {
  const Execution run(assemble(R"(
      MOV R6, RZ
      again:
      IADD3 R7, R6, 0x1, RZ
      ATOMG.E.CAS.STRONG.GPU PT, R8, [R2], R6, R7
      ISETP.NE.AND P0, PT, R8, R6, PT
      MOV R6, R8
      @P0 BRA again)",
                               1, 2));
  const std::vector<Step> swaps = run.steps("ATOMG", 1);
  ASSERT_EQ(swaps.size(), 2);
  EXPECT_EQ(swaps[0].note_count + swaps[1].note_count, 0);
}

TEST(Waits, ALoopThatGivesUpAfterSoManyTriesIsWork) {
  const Execution run(assemble(R"(
      again:
      LDG.E.STRONG.GPU R6, [R2.64]
      IADD3 R1, R1, 0x1, RZ
      ISETP.EQ.AND P0, PT, R6, RZ, PT
      ISETP.LT.AND P0, PT, R1, 0x9, P0
      @P0 BRA again)"));
  EXPECT_EQ(run.steps("LDG").size(), 9);
}

TEST(Waits, ASpinWithALimitLetsTheWriterRunAndWaitsForIt) {
  const Execution run(assemble(R"(
      S2R R9, SR_CTAID.X
      ISETP.EQ.AND P0, PT, R9, 0x1, PT
      @P0 STG.E.STRONG.GPU [R2.64], R9
      again:
      LDG.E.STRONG.GPU R6, [R2.64]
      IADD3 R1, R1, 0x1, RZ
      ISETP.EQ.AND P0, PT, R6, RZ, PT
      ISETP.LT.AND P0, PT, R1, 0x100000, P0
      @P0 BRA again)",
                               1, 2));
  const std::vector<Step> loads = run.steps("LDG");
  ASSERT_EQ(loads.size(), 2);
  EXPECT_THAT(words(loads[1], NoteKind::kGlobalWait), ElementsAre(kOut, 1));
}

TEST(Scheduling, BlocksShareAQueueOfWork) {
  const Execution run(assemble(R"(
      MOV R7, 0x1
      IMAD.WIDE R8, R1, 0x4, R2
      next:
      ATOMG.E.ADD.STRONG.GPU PT, R6, [R2.64+0x100], R7
      ISETP.GE.AND P0, PT, R6, 0x28, PT
      @P0 EXIT
      REDG.E.ADD.STRONG.GPU [R8.64], R7
      BRA next)",
                               1, 4));
  const std::vector<std::uint32_t> out = run.out();
  EXPECT_THAT(std::vector(out.begin(), out.begin() + 4), Each(10));
}

TEST(Scheduling, ALongBlockGivesItsStreamInPieces) {
  const Execution run(assemble(
      "again:\nLDG.E R6, [R4.64]\nIADD3 R1, R1, 0x1, RZ\nISETP.LT.AND P0, PT, R1, 0x20000, PT\n@P0 BRA again"));
  EXPECT_GT(run.frames, 3);
  EXPECT_EQ(run.instructions(), 5 + 4 * 0x20000);
}

constexpr const char* kTimed =
    "CS2R R6, SR_CLOCKLO\nNOP\nCS2R R8, SR_GLOBALTIMERLO\nSTG.E [R2.64], R6\nSTG.E [R2.64+0x4], R8";

TEST(Clocks, FirstCountTheWarpsStalls) {
  const std::vector<std::uint32_t> out = Execution(assemble(kTimed)).out();
  EXPECT_EQ(out[0], 4 * 2);
  EXPECT_EQ(out[1], 6 * 2);
}

TEST(Clocks, ThenGiveWhatTheTimingModelLogged) {
  const ClockLog log{2000, {{{0, 0}, {{4, 4, 700}, {6, 6, 9000}}}}};
  const Execution run(assemble(kTimed), {.clocks = &log});
  EXPECT_EQ(run.out()[0], 700);
  EXPECT_EQ(run.out()[1], 4500);
  EXPECT_EQ(run.departure, std::nullopt);
}

TEST(Clocks, SayWhereAWarpLeftTheLoggedPath) {
  const ClockLog log{2000, {{{0, 0}, {{4, 4, 700}, {6, 9, 9000}}}}};
  EXPECT_THAT(Execution(assemble(kTimed), {.clocks = &log}).departure.value_or(""),
              HasSubstr("block 0, warp 0 reads the clock at 0x0060 `CS2R R8, SR_GLOBALTIMERLO` after 6 instructions"));
}

}  // namespace
}  // namespace smsim::testing
