// The reference sequences of Huerta et al. (MICRO 2025), and what an H100 adds to them.
#include <gmock/gmock.h>

#include "models/core/timing.h"
#include "traces/support/error.h"

namespace smsim::testing {
namespace {

Listing two_ffmas(const std::string& sources) { return {"1: FFMA R11, R10, R12, R14", "1: FFMA R13, R16, " + sources}; }

TEST(Issue, EachFurtherReadOfABusyBankCostsACycle) {
  EXPECT_EQ(timed(two_ffmas("R19, R21") + Listing{"1: NOP"}), 5);
  EXPECT_EQ(timed(two_ffmas("R18, R21") + Listing{"1: NOP"}), 6);
  EXPECT_EQ(timed(two_ffmas("R18, R20") + Listing{"1: NOP"}), 7);
}

TEST(Issue, AConflictIsFoundTooLateToDelayTheNextInstruction) {
  for (const char* sources : {"R19, R21", "R18, R21", "R18, R20"}) EXPECT_EQ(timed(two_ffmas(sources)), 4);
}

TEST(Issue, OnlyTheStallCountSeparatesDependentInstructions) {
  EXPECT_EQ(timed({"1: FADD R1, R2, R3", "1: FFMA R5, R1, R1, R1", "1: NOP"}), 5);
  EXPECT_EQ(timed({"4: FADD R1, R2, R3", "1: FFMA R5, R1, R1, R1", "1: NOP"}), 8);
  EXPECT_EQ(interval({"4: MOV R1, R1"}), 4);
  EXPECT_EQ(timed({"5: MOV R2, R4", "1: LDG.E R6, desc[UR4][R2.64]"}), 8);
}

const std::string kScoreboard = "dependences.tracking=scoreboard";

TEST(Scoreboard, AFixedLatencySeparatesOnlyDependentInstructions) {
  EXPECT_EQ(interval({"9: FADD R1, R2, R3"}, {kScoreboard}), 1);
  EXPECT_EQ(interval({"1: FADD R1, R1, R2"}, {kScoreboard}), 4);
  EXPECT_EQ(interval({"4: FADD R1, R1, R2"}, {kScoreboard, "dependences.latency.fma=7"}), 7);
  EXPECT_EQ(interval({"1: FADD R1, R1, R2", "1: MOV R1, R1"}, {kScoreboard}), 5 + 5);
  EXPECT_EQ(interval({"1: DADD R2, R2, R4"}, {kScoreboard}), 8);
  EXPECT_EQ(interval({"1: HMMA.16816.F32 R4, R8, R12, R4"}, {kScoreboard}), 24);
  EXPECT_EQ(interval({"1: ISETP.NE.AND P0, PT, R1, RZ, PT", "1: @P0 MOV R1, R2"}, {kScoreboard}), 13 + 4);
}

TEST(Scoreboard, ItWaitsForALoadAsLongAsItsCounterWould) {
  const auto load_then = [](const std::string& next) {
    return timed({"1: LDS.64 R2, [R8]", "1: " + next}, {kScoreboard});
  };
  const Cycle result = timed({"1 w0: LDS.64 R2, [R8]", "1 b0: MOV R4, R3"});
  const Cycle address = timed({"1 r0: LDS.64 R2, [R8]", "1 b0: MOV R8, R4"});
  EXPECT_EQ(load_then("MOV R4, R3"), result);
  EXPECT_EQ(load_then("MOV R3, R4"), result);
  EXPECT_EQ(load_then("MOV R8, R4"), address);
  EXPECT_EQ(load_then("MOV R4, R8"), timed({"1: NOP", "1: MOV R4, R8"}));
}

TEST(Scoreboard, DerivedStallsKeepTheCompilersCounters) {
  const Listing shared_counter{"1 w0: LDS R2, [R8]", "1 b0: MOV R4, R5"};
  EXPECT_EQ(timed(shared_counter, {"dependences.tracking=derived_stalls"}), timed(shared_counter));
  EXPECT_EQ(timed(shared_counter, {kScoreboard}), timed({"1: NOP", "1: MOV R4, R5"}));
}

TEST(Issue, AYieldCostsALoneWarpACycle) {
  EXPECT_EQ(interval({"1: NOP"}), 1);
  EXPECT_EQ(interval({"1Y: NOP"}), 2);
  EXPECT_EQ(interval({"2Y: NOP"}), 2);
}

TEST(Issue, ASecondPortOrTwoMoreBanksEndAConflict) {
  const Listing ffma{"1: FFMA R1, R8, R10, R13"};
  EXPECT_EQ(interval(ffma), 2);
  EXPECT_EQ(interval(ffma, {"register_file.read_ports=2"}), 1);
  EXPECT_EQ(interval(ffma, {"register_file.banks=4"}), 1);
}

TEST(Issue, ReuseFlagsSpareTheBanks) {
  const Listing ffma{"1: FFMA R1, R8.reuse, R10.reuse, R12"};
  EXPECT_EQ(interval(ffma), 1);
  EXPECT_EQ(interval(ffma, {"register_file.reuse=false"}), 3);
}

TEST(Issue, ABanksBypassCarriesOneRecentResult) {
  const auto after_two_results = [](const char* first_stall, const char* sources) {
    return timed({first_stall + std::string(": MOV R16, R8"), "4: MOV R18, R8", std::string("1: IADD3 R1, ") + sources,
                  "1: NOP", "1: NOP"});
  };
  const Cycle unrelated = after_two_results("2", "R10, R12, RZ");
  EXPECT_EQ(after_two_results("2", "R10, R18, RZ"), unrelated);
  EXPECT_EQ(after_two_results("2", "R16, R18, RZ"), unrelated + 2);
  EXPECT_EQ(after_two_results("3", "R16, R18, RZ"), unrelated + 1);
}

TEST(Issue, AReuseFlagKeepsNothingThatCameBeforeItsWrite) {
  const auto reusing = [](const std::string& stall) {
    return timed({stall + ": FADD R8, R3, R5", "1: FFMA R1, R8.reuse, R11, R13", "1: FFMA R7, R8, R10, R12", "1: NOP",
                  "1: NOP"}) -
           std::stoi(stall);
  };
  EXPECT_GT(reusing("4"), reusing("8"));
}

TEST(Pipes, HalfRatePipesFillTheIssueSlotTogether) {
  const std::string iadd = "1: IADD3 R1, R8, R9, RZ";
  const std::string imad = "1: IMAD R2, R8, R9, RZ";
  const std::string ffma = "1: FFMA R3, R8, R9, RZ";
  EXPECT_EQ(interval({iadd}), 2);
  EXPECT_EQ(interval({imad}), 2);
  EXPECT_EQ(interval({ffma}), 1);
  EXPECT_EQ(interval({ffma}, {"pipes.fma_lite=false"}), 2);
  EXPECT_EQ(interval({iadd, imad}), 2);
  EXPECT_EQ(interval({ffma, imad}), 2);
  EXPECT_EQ(interval({ffma, "1: HMUL2 R4, R8, R9"}), 4);
}

TEST(Pipes, AWideMultiplyFreezesTheSubCoreAndCannotUseTheBypass) {
  EXPECT_EQ(interval({"5Y: IMAD.WIDE R2, R8, R9, RZ", "5Y: LOP3.LUT R11, R2, R3, RZ, 0x96, !PT"}), 12);
  EXPECT_EQ(interval({"5Y: IMAD.WIDE R2, R8, R9, RZ", "5Y: LOP3.LUT R9, R2, R3, RZ, 0x96, !PT"}), 14);
}

TEST(Pipes, AShortResultWaitsForTheTurnThatFp64Booked) {
  EXPECT_EQ(interval({"2: DMUL R2, RZ, RZ", "11: FADD R4, RZ, RZ"}), 14);
  EXPECT_EQ(interval({"3: DMUL R2, RZ, RZ", "11: FADD R4, RZ, RZ"}), 14);
}

TEST(Pipes, TheSpecialFunctionUnitHasItsOwnRateAndLatency) {
  EXPECT_EQ(interval({"1 w0: MUFU.EX2 R1, R2"}), 8);
  EXPECT_EQ(interval({"2 w0 b0: MUFU.EX2 R1, R1"}), 17);
  EXPECT_EQ(interval({"2 w0 b0: MUFU.EX2 R1, R1"}, {"xu.latency=40"}), 40);
}

TEST(DependenceCounters, DepbarWaitsUntilFewEnoughAreOutstanding) {
  const Listing three = repeat(3, {"8 w0: MUFU.EX2 R1, R2"});
  const std::vector<std::string> slow{"xu.latency=100"};
  const Cycle all = timed(three + Listing{"4: DEPBAR.LE SB0, 0x0"}, slow);
  EXPECT_EQ(timed(three + Listing{"4: DEPBAR.LE SB0, 0x1"}, slow), all - 8);
  EXPECT_EQ(timed(three + Listing{"4: DEPBAR.LE SB0, 0x2"}, slow), all - 16);
  EXPECT_EQ(timed(three + Listing{"4: DEPBAR.LE SB0, 0x3"}, slow), 2 + 24 + 4);
}

std::string issue_order(const std::string& second_control, int warps = 4, int blocks = 1) {
  return issues_of(second_control, warps, blocks, {}).order;
}

TEST(Scheduler, StaysOnAWarpWhileItCanIssueAndStartsWithTheYoungest) { EXPECT_EQ(issue_order("1"), "D32 C32 B32 A32"); }

TEST(Scheduler, AStallPassesTheSlotToTheWarpThatHasIssuedLeast) {
  EXPECT_EQ(issue_order("4"), "D2 C2 B2 A2 D30 C30 B30 A30");
}

// B comes before D as the counts do not yet show its two instructions.
TEST(Scheduler, AYieldPassesItOnToo) { EXPECT_EQ(issue_order("1Y"), "D2 C2 B2 A2 B30 D30 C30 A30"); }

TEST(Scheduler, AnOlderBlockComesFirstWhateverItYields) {
  EXPECT_EQ(issue_order("1Y", 2, 2), "B2 A2 B30 A30 D2 C2 D30 C30");
}

TEST(Barrier, HoldsAccessesBackButNotArithmetic) {
  const auto early_warp = [](const std::string& after) {
    const Listing listing =
        kSettle + Listing{"1 w0: LDS R1, [R2]", "1 b0: NOP", "6: BAR.SYNC.DEFER_BLOCKING 0x0", after, kClock};
    const Decorate second_warp_is_slow = [](const Place& place, StreamWriter& writer) {
      if (place.index == kSettle.size())
        writer.access(Space::kShared, 4, kAllLanes, strided(0, place.warp == 0 ? 4 : 128));
    };
    const Timed timed = run_trace(straight_trace(kernel_of(listing, 2), second_warp_is_slow));
    return timed.clocks(1)[0] - timed.clocks(0)[0];
  };
  EXPECT_GT(early_warp("1: FADD R4, R5, R6"), 20);
  EXPECT_EQ(early_warp("1: MUFU.EX2 R4, R5"), 0);
}

TEST(Lowering, RefusesACounterThatNoGpuHas) {
  for (const char* line : {"1 w6: LDS R1, [R2]", "1 r6: STS [R2], R1"})
    EXPECT_THAT([&] { timed({line}); }, ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("holds counter 6")));
}

TEST(Lowering, NamesEveryOpcodeThatHasNoUnit) {
  EXPECT_THAT(
      [] {
        timed({"1: FROB R1", "1: NOP", "1: TWIDDLE R2"});
      },
      ::testing::ThrowsMessage<InputError>(::testing::ContainsRegex("FROB, first at 0x0060.*\n.*TWIDDLE")));
}

}  // namespace
}  // namespace smsim::testing
