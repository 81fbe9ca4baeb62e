// What streams say of mbarriers, TMA, wgmma and setmaxnreg, and what their misuse is called.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scratch.h"
#include "traces/exec/async/swizzle.h"
#include "traces/exec/execution.h"
#include "traces/format/async_notes.h"
#include "traces/launch/tensor_map.h"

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

TEST(Mbarriers, ATryAheadOfOtherWorkLingersAndSoSparesItsWait) {
  const std::vector<Step> steps = Execution(assemble(consumer_and_producer("STG.E [R4.64], R0"), 64)).steps("SYNCS");
  ASSERT_THAT(steps, SizeIs(2));
  EXPECT_NE(steps[1].find(NoteKind::kMbarrierWait), nullptr);
}

// Peeks at the barrier at UR4. If that fails it waits on `awaited` and writes 99. The barrier at 0x7f0 has ended a
// phase.
std::uint32_t after_peek(const std::string& peek, const std::string& between, const std::string& awaited) {
  return Execution(assemble(with_barrier(32, fmt::format(R"(SYNCS.EXCH.64 URZ, [URZ+0x7f0], UR6
    SYNCS.ARRIVE.TRANS64.A1T0 RZ, [URZ+0x7f0], RZ
    MOV R6, 0x80000000
    MOV R7, 0x63
    {} P2, [UR4], RZ
    {}
    @P2 BRA done
    again:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P3, {}
    @!P3 BRA again
    STG.E [R4.64], R7
    done:)",
                                                         peek, between, awaited))))
      .out()[0];
}

TEST(Mbarriers, APeekTellsTheTruthWhateverFollowsIt) {
  const std::string arrive = "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ\n";
  for (const std::string peek : {"SYNCS.PHASECHK.TRANS64", "SYNCS.PHASECHK.TRANS64.TRYWAIT"}) {
    EXPECT_EQ(after_peek(peek, "NOP", "[URZ+0x7f0], RZ"), 99) << "another barrier";
    EXPECT_EQ(after_peek(peek, "NOP", "[UR4], R6"), 99) << "another phase";
    EXPECT_EQ(after_peek(peek, "UMOV UR4, 0x7f0", "[UR4], RZ"), 99) << "another barrier by the same register";
    EXPECT_EQ(after_peek(peek, arrive, "[UR4], RZ"), 99) << "a phase that the warp itself ends";
    EXPECT_EQ(after_peek(peek, "@!P0 EXIT", "[UR4], RZ"), 0) << "a wait that never comes";
    for (const char* awaited : {"[URZ+0x7f0], R6", "[UR4], RZ"})
      EXPECT_EQ(after_peek(arrive + peek, "STG.E [R4.64+0x80], R7", awaited), 0) << "a phase that has ended";
  }
}

TEST(Mbarriers, AWarpThatOnlyWatchesSeesEveryPhase) {
  const Execution execution(assemble(with_barrier(1, R"(MOV R6, RZ
    MOV R7, RZ
    next:
    @P1 SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ
    again:
    SYNCS.PHASECHK.TRANS64.TRYWAIT P2, [UR4], R6
    @!P2 BRA again
    IADD3 R7, R7, 0x1, RZ
    SHF.L.U32 R6, R7, 0x1f, RZ
    ISETP.LT.AND P3, PT, R7, 0x4, PT
    @P3 BRA next)"),
                                     64));
  const std::vector<notes::MbarrierWait> waits = notes_of<notes::MbarrierWait>(execution, "SYNCS", 1);
  EXPECT_THAT(waits, ElementsAre(FieldsAre(0x7f8, 1), FieldsAre(0x7f8, 2), FieldsAre(0x7f8, 3), FieldsAre(0x7f8, 4)));
}

TEST(Mbarriers, ALoopThatBacksOffIsAWaitUnlessItCanGiveUp) {
  const auto tries = [](const std::string& on_timeout) {
    return Execution(assemble(with_barrier(64, fmt::format(R"(SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ
      MOV R6, RZ
      again:
      SYNCS.PHASECHK.TRANS64 P2, [UR4], RZ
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

TEST(Mbarriers, ASleepThatTheBarrierEndsHasNoLengthOfItsOwn) {
  const std::vector<Step> steps = Execution(assemble("NANOSLEEP.SYNCS 0xc350\nNANOSLEEP 0xc350")).steps("NANOSLEEP");
  EXPECT_EQ(steps.at(0).find(NoteKind::kSleep), nullptr);
  EXPECT_NE(steps.at(1).find(NoteKind::kSleep), nullptr);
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
    UMOV UR16, UR12
    UMOV UR17, UR13
    {})",
                                           box.shared, loads ? 10 : 9, box.x, loads ? 11 : 10, box.y, box.copy)));
  const std::array<std::uint32_t, 16> map{0, 0x7f00, box.format, 4, 0, 0, 0, 0, 9, 5, 0, 0, 0, 3 << 24, 7};
  std::memcpy(&launch.allocations[0].bytes[0x200], map.data(), sizeof map);
  return launch;
}

TEST(Tma, AMulticastToNoBlockLandsNowhere) {
  const Execution execution(copying({.copy = "UTMALDG.2D.MULTICAST [UR8], [UR12], URZ", .x = 8, .y = 0}));
  EXPECT_EQ(notes_of<notes::Copy>(execution, "UTMALDG").at(0).route, notes::Route::kGlobalToL2);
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
      {{.copy = "UTMALDG.2D.GATHER4 [UR8], [UR16]"}, "need a box of one row, not 8"},
      {{.copy = "UMOV UR14, 0x30\nUBLKCP.G.S [UR12], [UR8], UR14"}, "out-of-bounds write of 768 bytes"},
  };
  for (const auto& [box, message] : cases) EXPECT_THAT(fault_of(copying(box)), HasSubstr(message));
}

// Runs `listing` with a map of `keys` at UR20, and `arguments` from UR8 on. The tensor is `out`, whose word i holds i.
// Afterwards its last 32 words hold the first of each 16 bytes of shared memory from 0x400.
std::vector<std::uint32_t> through_map(const std::string& keys, const std::vector<int>& arguments,
                                       const std::string& listing, const char* type = "u32") {
  std::string setup = "UMOV UR20, 0x400\nUMOV UR21, 0x7f00\n";
  for (std::size_t i = 0; i < arguments.size(); ++i) setup += fmt::format("UMOV UR{}, {:#x}\n", 8 + i, arguments[i]);
  Launch launch = assemble(with_barrier(1, setup + listing + "\nLDS R6, [R0.X16+0x400]\nSTG.E [R4.64+0x380], R6"));
  const toml::table table = toml_file::parse("name = 'out'\ntype = 'u32'\ncount = 256\nfill = 'iota'", "buffer");
  Buffer buffer(table);
  buffer.address = kOut;
  std::vector<std::byte>& bytes = launch.allocations[0].bytes;
  buffer.fill(bytes, {});
  const toml::table viewed{{"name", "out"}, {"type", type}, {"count", 256}};
  buffer.type = Buffer(viewed).type;
  const auto map = encode_tensor_map(toml_file::parse(keys, "map"), buffer);
  bytes.insert(bytes.end(), std::as_bytes(std::span(map)).begin(), std::as_bytes(std::span(map)).end());
  return Execution(std::move(launch)).out();
}

// The first word of each of the box's first rows.
std::vector<std::uint32_t> loaded(const std::string& keys, std::vector<int> at, const std::string& listing, int rows,
                                  int swizzle = 16) {
  at.insert(at.begin(), {0x400, 0x7f8});
  const std::vector<std::uint32_t> out = through_map(keys, at, listing);
  std::vector<std::uint32_t> firsts(rows);
  for (int row = 0; row < rows; ++row) firsts[row] = out[224 + (exec::swizzled(row * swizzle, swizzle) >> 4)];
  return firsts;
}

TEST(Tma, Gather4AndScatter4MoveTheRowsThatTheyName) {
  const std::string map = "dims = [8, 20]\nstrides = [32]\nbox = [4, 1]";
  const std::string gather = "UTMALDG.2D.GATHER4 [UR8], [UR20]";
  EXPECT_THAT(loaded(map, {4, 5, 20, 9, 1}, gather, 4), ElementsAre(44, 0, 76, 12));
  const std::vector<std::uint32_t> out = through_map(map, {0x400, 0x7f8, 4, 5, 6, 9, 1}, gather + R"(
    UMOV UR9, URZ
    UMOV UR10, 0x3
    UMOV UR11, 0x2
    UMOV UR12, 0x14
    UMOV UR13, URZ
    UTMASTG.2D.SCATTER4 [UR8], [UR20])");
  EXPECT_THAT((std::array{out[24], out[27], out[28], out[16], out[160], out[0]}), ElementsAre(44, 47, 28, 52, 160, 12));
}

TEST(Tma, WideAtomsSwizzleWhole) {
  const auto second_row = [](int atom) {
    const auto out = through_map(
        fmt::format("dims = [32, 4]\nstrides = [128]\nbox = [32, 2]\nswizzle = 128\nswizzle_atom = {}", atom),
        {0x400, 0x7f8, 0, 0}, "UTMALDG.2D [UR8], [UR20]");
    return std::vector(&out[232], &out[240]);
  };
  EXPECT_THAT(second_row(16), ElementsAre(36, 32, 44, 40, 52, 48, 60, 56));
  EXPECT_THAT(second_row(32), ElementsAre(40, 44, 32, 36, 56, 60, 48, 52));
  EXPECT_THAT(second_row(64), ElementsAre(48, 52, 56, 60, 32, 36, 40, 44));
}

TEST(Tma, NarrowElementsArePackedOrPaddedToSixteenBytes) {
  const auto chunks = [](const std::string& packing) {
    const auto out = through_map("dims = [256, 2]\nstrides = [192]\nbox = [128, 1]\npacked = '" + packing + "'",
                                 {0x400, 0x7f8, 128, 1}, "UTMALDG.2D [UR8], [UR20]", "u8");
    return std::vector(&out[224], &out[227]);
  };
  EXPECT_THAT(chunks("b4x16"), ElementsAre(64, 68, 72));
  EXPECT_THAT(chunks("b4x16_p64"), ElementsAre(64, 66, 68));
  EXPECT_THAT(chunks("b6x16_p32"), ElementsAre(72, 75, 78));
}

TEST(Tma, AStorePacksTheLowSixBitsOfEachByte) {
  const auto stored = [](const std::string& packing) {
    return through_map("dims = [128, 2]\nstrides = [96]\nbox = [128, 1]\npacked = '" + packing + "'", {0x400, 0, 1},
                       "MOV R6, 0x7fc30241\nSTS [R0.X4+0x400], R6\nUTMASTG.2D [UR8], [UR20]", "u8");
  };
  const auto out = stored("b6x16_p32");  // 1, 2, 3 and 63 are 0xfc3081
  EXPECT_THAT((std::array{out[23], out[24], out[25], out[47], out[48]}),
              ElementsAre(23, 0x81fc3081, 0x3081fc30, 0xfc3081fc, 48));
  EXPECT_THAT([&] { stored("b4x16_p64"); }, ::testing::ThrowsMessage<KernelFault>(HasSubstr("can only be loaded")));
}

TEST(Tma, ALaunchFilesOffsetAndElementStridesChooseTheRows) {
  EXPECT_THAT(loaded("offset = 16\ndims = [4, 9]\nstrides = [32]\nbox = [4, 5]\nelement_strides = [1, 2]", {0, 1},
                     "UTMALDG.2D [UR8], [UR20]", 4),
              ElementsAre(12, 28, 44, 0));
}

TEST(Tma, Im2colWalksItsBoundingBoxWhereverTheChannelsLie) {
  // Two images of 3 x 2 pixels, with a filter of 3 x 1 and its padding.
  const std::string box = "im2col = { lower = [-1, 0], upper = [-1, 0], channels = 4, pixels = 6 }\n";
  EXPECT_THAT(loaded(box + "dims = [4, 3, 2, 2]\nstrides = [16, 48, 96]", {0, 0, 1, 0, 0x2},
                     "UTMALDG.4D.IM2COL [UR8], [UR20], UR14", 6),
              ElementsAre(20, 0, 28, 32, 0, 40));
  EXPECT_THAT(loaded(box + "dims = [3, 2, 2, 2]\nstrides = [48, 96, 192]\ninterleave = 16", {0, 1, 1, 0, 0x2},
                     "UTMALDG.4D.IM2COL [UR8], [UR20], UR14", 6),
              ElementsAre(44, 0, 76, 80, 0, 88));
}

TEST(Tma, Im2colWStaysInOneRowOfEachImageAndAddsItsHalo) {
  const std::string map = R"(dims = [4, 4, 2, 3]
    strides = [16, 64, 128]
    element_strides = [1, 2, 1, 1]
    swizzle = 64
    im2col = { lower = [-1], upper = [0], channels = 4, pixels = 4, wide = true })";
  const std::string copy = "UTMALDG.4D.W [UR8], [UR20], UR14";
  EXPECT_THAT(loaded(map, {0, 1, 1, 0, 1}, copy, 6, 64), ElementsAre(20, 28, 0, 52, 60, 0));
  EXPECT_THAT(loaded(map, {0, 1, 1, 0, 1 << 11}, copy, 5, 64), ElementsAre(24, 0, 48, 56, 0));
  const auto fixed = [&](int halo) {
    return loaded(map, {0, 1, 1, 0, halo}, "UTMALDG.4D.W128 [UR8], [UR20], UR14", 1);
  };
  EXPECT_THAT([&] { fixed(0); }, ::testing::ThrowsMessage<KernelFault>(HasSubstr("8192 bytes at shared address")));
  EXPECT_THAT([&] { fixed(2); }, ::testing::ThrowsMessage<KernelFault>(HasSubstr("puts a halo")));
}

TEST(Wgmma, ArriveAndWaitAreABarrierAmongTheFourWarps) {
  // The first warp reads what the last one stores after a sleep.
  const Execution execution(assemble(R"(ISETP.GE.AND P0, PT, R0, 0x60, PT
    @P0 NANOSLEEP 0x10
    @P0 NANOSLEEP 0x10
    MOV R6, 0x7
    @P0 STS [RZ+0x400], R6
    WARPGROUP.ARRIVE
    WARPGROUP.WAIT
    LDS R8, [RZ+0x400]
    STG.E [R4.64], R8)",
                                     128));
  EXPECT_EQ(execution.out()[0], 7);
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

Launch trading_registers(int wanted, int takers = 128) {
  Launch launch = assemble(fmt::format(R"(ISETP.GE.AND P0, PT, R0, 0x80, PT
    @P0 BRA giver
    ISETP.GE.AND P0, PT, R0, {1:#x}, PT
    @P0 EXIT
    again:
    USETMAXREG.TRY_ALLOC.CTAPOOL UP0, {0:#x}
    PLOP3.LUT P1, PT, PT, PT, UP0, 0x80, 0x0
    @!P1 BRA again
    EXIT
    giver:
    USETMAXREG.DEALLOC.CTAPOOL 0x18)",
                                       wanted, takers),
                           256);
  launch.kernel.registers = 61;
  return launch;
}

TEST(Setmaxnreg, AnIncreaseWaitsForWhatItsOwnBlockGivesUp) {
  EXPECT_THAT(notes_of<notes::RegisterLimit>(Execution(trading_registers(104)), "USETMAXREG"),
              ElementsAre(FieldsAre(104, 64)));
  EXPECT_THAT(fault_of(trading_registers(112)), HasSubstr("waits for registers that no warp of its block gives up"));
  EXPECT_THAT(fault_of(trading_registers(56)), HasSubstr("setmaxnreg.inc to 56 registers in a warp that has 64"));
  EXPECT_THAT(fault_of(trading_registers(104, 64)),
              HasSubstr("needs a whole warpgroup, but warp 0 ran 1 and warp 2 ran 0"));
}

}  // namespace
}  // namespace smsim::testing
