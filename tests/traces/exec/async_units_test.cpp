// What streams say of mbarriers, TMA, wgmma and setmaxnreg, and what their misuse is called.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scratch.h"
#include "traces/exec/execution.h"
#include "traces/format/async_notes.h"

namespace smsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

template <class Fields>
std::vector<Fields> notes_of(const Execution& execution, std::string_view opcode, int warp = 0) {
  std::vector<Fields> found;
  for (const Step& step : execution.steps(opcode, 0, warp)) {
    notes::for_each<Fields>(step, [&](const Fields& fields) { found.push_back(fields); });
  }
  return found;
}

// An mbarrier at UR4 = 0x7f8. Afterwards P0 holds in all but the first warp, and P1 in the first thread.
std::string with_barrier(int arrivals, const std::string& rest) {
  return fmt::format(R"(UMOV UR4, 0x7f8
    UMOV UR6, {:#x}
    UMOV UR7, {:#x}
    SYNCS.EXCH.64 URZ, [UR4], UR6
    BAR.SYNC 0x0
    ISETP.GE.AND P0, PT, R0, 0x20, PT
    ISETP.EQ.AND P1, PT, R0, RZ, PT
    {})",
                     (0x100000 - arrivals) << 1, (0x100000 - arrivals) << 11, rest);
}

// The first warp tries before the second has arrived.
std::string consumer_and_producer(const std::string& between) {
  return with_barrier(32, fmt::format(R"(@P0 BRA producer
    SYNCS.PHASECHK.TRANS64.TRYWAIT P2, [UR4], RZ
    {}
    @!P2 BRA again
    EXIT
    again:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P2, [UR4], RZ
    @!P2 BRA again
    EXIT
    producer:
    NANOSLEEP 0x10
    NANOSLEEP 0x10
    SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ)",
                                      between));
}

TEST(Mbarriers, AWaitIsOneSuccessfulTryThatNamesItsPhase) {
  const Execution execution(assemble(consumer_and_producer("NOP"), 64));
  EXPECT_THAT(execution.steps("SYNCS"), SizeIs(2));
  EXPECT_THAT(notes_of<notes::MbarrierInit>(execution, "SYNCS"), ElementsAre(FieldsAre(0x7f8, 32)));
  EXPECT_THAT(notes_of<notes::MbarrierWait>(execution, "SYNCS"), ElementsAre(FieldsAre(0x7f8, 1)));
  EXPECT_THAT(notes_of<notes::MbarrierArrival>(execution, "SYNCS", 1), ElementsAre(FieldsAre(0x7f8, 32, 0, 0, 0)));
}

TEST(Mbarriers, APeekAheadOfOtherWorkLeavesTheWaitingToItsLoop) {
  const std::vector<Step> steps = Execution(assemble(consumer_and_producer("STG.E [R4.64], R0"), 64)).steps("SYNCS");
  ASSERT_THAT(steps, SizeIs(3));
  EXPECT_THAT(steps[1].notes(), IsEmpty());
  EXPECT_NE(steps[2].find(NoteKind::kMbarrierWait), nullptr);
}

TEST(Mbarriers, ALoopThatBacksOffIsAWaitUnlessItCanGiveUp) {
  const auto tries = [](const std::string& on_timeout) {
    return Execution(assemble(with_barrier(64, fmt::format(R"(SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ
      MOV R6, RZ
      again:
      SYNCS.PHASECHK.TRANS64.TRYWAIT P2, [UR4], RZ
      @P2 EXIT
      IADD3 R6, R6, 0x1, RZ
      NANOSLEEP R6
      ISETP.LT.AND P3, PT, R6, 0x100, PT
      @P3 BRA again
      {})",
                                                           on_timeout)),
                              64));
  };
  for (int warp = 0; warp < 2; ++warp) EXPECT_THAT(tries("BPT.TRAP 0x1").steps("NANOSLEEP", 0, warp), IsEmpty());
  const Execution giving_up = tries("STG.E [R4.64], R6");
  EXPECT_EQ(giving_up.steps("NANOSLEEP", 0, 0).size() + giving_up.steps("NANOSLEEP", 0, 1).size(), 1);
}

TEST(Mbarriers, PhasesAreCountedBeyondTheirParity) {
  const Execution execution(assemble(with_barrier(8, R"(MOV R6, 0x80000000
    SYNCS.PHASECHK.TRANS64 P2, [UR4], R6
    SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ
    SYNCS.PHASECHK.TRANS64 P2, [UR4], R6
    SYNCS.PHASECHK.TRANS64 P2, [UR4], RZ)")));
  EXPECT_THAT(notes_of<notes::MbarrierWait>(execution, "SYNCS"), ElementsAre(FieldsAre(0x7f8, 0), FieldsAre(0x7f8, 4)));
}

TEST(Mbarriers, LanesThatWaitLetAnotherOfTheirWarpArrive) {
  const Execution execution(assemble(with_barrier(1, R"(@!P1 BRA wait
    NANOSLEEP 0x10
    SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ
    EXIT
    wait:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P2, [UR4], RZ
    @P2 BRA done
    again:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P2, [UR4], RZ
    @!P2 BRA again
    done:
    STG.E [R4.64], R0)")));
  EXPECT_EQ(execution.out()[31], 31);
  EXPECT_THAT(execution.steps("SYNCS"), SizeIs(3));
}

TEST(Mbarriers, MisuseIsAFaultThatNamesTheBarrier) {
  EXPECT_THAT(fault_of(assemble(consumer_and_producer("NOP"))),
              AllOf(HasSubstr("deadlock"), HasSubstr("PHASECHK"), HasSubstr("0x7f8")));
  EXPECT_THAT(fault_of(assemble("SYNCS.ARRIVE.TRANS64.A1T0 RZ, [URZ+0x400], RZ")),
              HasSubstr("no mbarrier was initialised at shared address 0x400"));
  EXPECT_THAT(fault_of(assemble(with_barrier(2, "MOV R6, 0x3\nSYNCS.ARRIVE.TRANS64.ART0 RZ, [UR4], R6"))),
              HasSubstr("3 arrivals at the mbarrier at shared address 0x7f8, whose phase expects 2 more"));
}

struct Box {
  std::string copy = "UTMALDG.2D [UR8], [UR12]";
  std::uint32_t shared = 0x400;
  int x = 8;
  int y = -1;
  std::uint32_t format = 1 << 4 | 2 << 7;
};

// `out` holds a map of its own first 6 rows of 10 words, 64 bytes apart. The box is 4 words by 8 rows.
Launch copying(const Box& box) {
  const bool loads = box.copy.starts_with("UTMALDG");
  Launch launch =
      assemble(with_barrier(1, fmt::format(R"(UMOV UR8, {:#x}
    UMOV UR9, UR4
    UMOV UR{}, {:#x}
    UMOV UR{}, {:#x}
    UMOV UR12, 0x200
    UMOV UR13, 0x7f00
    UMOV UR14, 0x30000
    {})",
                                           box.shared, loads ? 10 : 9, box.x, loads ? 11 : 10, box.y, box.copy)));
  const std::array<std::uint32_t, 16> map{0, 0x7f00, box.format, 4, 0, 0, 0, 0, 9, 5, 0, 0, 0, 3 << 24, 7};
  std::memcpy(&launch.allocations[0].bytes[0x200], map.data(), sizeof map);
  return launch;
}

TEST(Tma, ANoteGivesRunsOfRowsWithThoseOutsideTheTensorMarked) {
  const notes::Copy copy = notes_of<notes::Copy>(Execution(copying({})), "UTMALDG").at(0);
  EXPECT_EQ(std::tuple(copy.tensor_map, copy.destination, copy.barrier, copy.bytes, copy.row_bytes),
            std::tuple(kOut + 0x200, 0x400, 0x7f8, 128, 16));
  EXPECT_THAT(copy.rows, ElementsAre(FieldsAre(0, 0, 0, 1), FieldsAre(kOut + 32, 8, 64, 6), FieldsAre(0, 0, 0, 1)));
}

TEST(Tma, MisuseIsAFaultThatSaysWhy) {
  const std::vector<std::pair<Box, std::string>> cases{
      {{.shared = 0x440}, "a box in shared memory at 0x440 is not aligned to 128 bytes"},
      {{.shared = 0x800}, "128 bytes at shared address 0x800"},
      {{.x = 1}, "starts at element 1 of its row, which is not aligned"},
      {{.format = 1 << 4 | 15 << 7}, "bad tensor map: its element type is number 15"},
      {{.format = 2 << 4 | 2 << 7}, "the tensor map is tiled and of rank 3"},
      {{.copy = "UTMASTG.2D [UR8], [UR12]"}, "negative coordinate -1"},
      {{.copy = "UTMALDG.2D.MULTICAST [UR8], [UR12], UR14"}, "multicast mask 0x3 in a cluster of 1 blocks"},
      {{.copy = "UMOV UR14, 0x30\nUBLKCP.G.S [UR12], [UR8], UR14"}, "out-of-bounds write of 768 bytes"},
  };
  for (const auto& [box, message] : cases) EXPECT_THAT(fault_of(copying(box)), HasSubstr(message));
}

TEST(Wgmma, NoWarpFinishesAWaitBeforeItsWholeGroupHasReadTheOperands) {
  // A and B are both the chunk at 0x400. The first warp clears it after its wait, while the others still sleep.
  const Execution execution(assemble(R"(MOV R6, 0x3c00
    STS [RZ+0x400], R6
    UMOV UR4, 0x40
    UMOV UR5, URZ
    UMOV UR6, UR4
    UMOV UR7, URZ
    BAR.SYNC 0x0
    ISETP.GE.AND P0, PT, R0, 0x20, PT
    @P0 NANOSLEEP 0x10
    @P0 NANOSLEEP 0x10
    HGMMA.64x8x16.F32 R8, gdesc[UR4], RZ, !UPT, gsb0
    WARPGROUP.DEPBAR.LE gsb0, 0x0
    @!P0 STS [RZ+0x400], RZ
    STG.E [R4.64], R8)",
                                     128));
  EXPECT_EQ(execution.out()[96], 0x40000000);
  const notes::Mma note = notes_of<notes::Mma>(execution, "HGMMA", 3).at(0);
  EXPECT_EQ(std::tuple(note.m, note.n, note.k, note.a_bytes, note.b_bytes, note.accumulates),
            std::tuple(64, 8, 16, 2048, 256, false));
}

TEST(Wgmma, MisuseIsAFaultThatSaysWhy) {
  const std::string listing = "UMOV UR6, 0x80\nHGMMA.64x8x16.F32 R8, R12, gdesc[UR4], RZ, !UPT";
  EXPECT_THAT(fault_of(assemble(listing, 128)), HasSubstr("a matrix descriptor reaches shared address 0x800"));
  EXPECT_THAT(fault_of(assemble(listing, 64)), HasSubstr("a whole warpgroup"));
  EXPECT_THAT(complaint([] { Execution(assemble("HGMMA.128x8x16.F32 R8, gdesc[UR4], R8")); }),
              HasSubstr("no such shape"));
}

Launch trading_registers(int wanted) {
  Launch launch = assemble(fmt::format(R"(ISETP.GE.AND P0, PT, R0, 0x20, PT
    @P0 BRA giver
    again:
    USETMAXREG.TRY_ALLOC.CTAPOOL UP0, {:#x}
    PLOP3.LUT P1, PT, PT, PT, UP0, 0x80, 0x0
    @!P1 BRA again
    EXIT
    giver:
    USETMAXREG.DEALLOC.CTAPOOL 0x18)",
                                       wanted),
                           64);
  launch.kernel.registers = 61;
  return launch;
}

TEST(Setmaxnreg, AnIncreaseWaitsForWhatItsOwnBlockGivesUp) {
  EXPECT_THAT(notes_of<notes::RegisterLimit>(Execution(trading_registers(104)), "USETMAXREG"),
              ElementsAre(FieldsAre(104, 64)));
  EXPECT_THAT(fault_of(trading_registers(112)), HasSubstr("waits for registers that no warp of its block gives up"));
  EXPECT_THAT(fault_of(trading_registers(56)), HasSubstr("setmaxnreg.inc to 56 registers in a warp that has 64"));
}

}  // namespace
}  // namespace smsim::testing
