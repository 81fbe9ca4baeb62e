#include <gmock/gmock.h>

#include "sim/block_dispatcher.h"
#include "support/constructed_trace.h"
#include "traces/support/error.h"

namespace smsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const std::string kClock = "2: CS2R.32 R4, SR_CLOCKLO";

std::string occupancy(int warps, int registers, int shared) {
  Kernel kernel = kernel_of({"1: NOP"}, warps);
  kernel.registers = registers;
  kernel.dynamic_shared = shared;
  const Occupancy result = occupancy_of(kernel, load_gpu("h100").sm);
  return std::to_string(result.blocks) + " by " + result.limit + ", " + std::to_string(result.carve_out_bytes / 1024) +
         " KiB";
}

// As Nsight Compute reports them for the reference kernels of these shapes.
TEST(Occupancy, FollowsTheScarcestResource) {
  EXPECT_EQ(occupancy(16, 17, 0), "4 by warps, 16 KiB");
  EXPECT_EQ(occupancy(1, 32, 4224), "32 by blocks, 164 KiB");
  EXPECT_EQ(occupancy(4, 41, 0), "10 by registers, 32 KiB");
  EXPECT_EQ(occupancy(8, 111, 8192), "2 by registers, 64 KiB");
  EXPECT_EQ(occupancy(8, 24, 4224), "8 by warps, 100 KiB");
  EXPECT_EQ(occupancy(2, 18, 17224), "12 by shared memory, 228 KiB");
}

TEST(Occupancy, SaysWhatABlockThatDoesNotFitNeeds) {
  EXPECT_THAT([] { occupancy(32, 128, 0); }, ThrowsMessage<InputError>(HasSubstr("needs 131072 registers")));
  EXPECT_THAT([] { occupancy(1, 32, 300000); }, ThrowsMessage<InputError>(HasSubstr("bytes of shared memory")));
}

TEST(Dispatch, DealsGpcByGpcAndASmallGridToSeparateTpcs) {
  EXPECT_THAT(dealing_order({8, 2}, 100), ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
  EXPECT_THAT(dealing_order({8, 2}, 3), ElementsAre(0, 4, 2));
}

TEST(Dispatch, ASuccessorStartsOneTurnaroundAfterABlockEnds) {
  Kernel kernel = kernel_of({kClock, "5: EXIT"}, 1, 3);
  kernel.dynamic_shared = 200000;
  const auto period = [&](const std::string& turnaround) {
    const Timed timed = run_trace(straight_trace(kernel), {"sm_count=1", "launch.turnaround=" + turnaround});
    return timed.clocks(0, 2)[0] - timed.clocks(0, 1)[0];
  };
  EXPECT_EQ(period("1000") - period("300"), 700);
}

// Block 1 polls a word that block 0 writes after a chain of special functions.
MemoryTrace handshake(int writer_block) {
  const Listing listing =
      repeat(40, {"2 w0 b0: MUFU.EX2 R1, R1"}) + Listing{"2 b0: STG.E.STRONG.GPU [R2.64], R1", kClock};
  const Kernel kernel = [&] {
    Kernel shape = kernel_of(Listing{"2 w0: LDG.E.STRONG.GPU R1, [R2.64]", "2 b0: NOP", kClock} + listing, 1, 2);
    shape.dynamic_shared = 200000;
    return shape;
  }();
  return straight_trace(kernel, [&](const Place& place, StreamWriter& writer) {
    const bool writes = static_cast<int>(place.block) == writer_block;
    if (place.index == 0 || place.index == 43) writer.access(Space::kGlobal, 4, kAllLanes, strided(4096, 0));
    if (place.index == 0 && !writes) writer.note(NoteKind::kGlobalWait, {4096, 1});
    if (place.index == 43 && writes) writer.note(NoteKind::kGlobalSignal, {4096});
  });
}

TEST(Wait, LastsAsLongAsTheWriterTakes) {
  for (const char* latency : {"xu.latency=17", "xu.latency=500"}) {
    const Timed timed = run_trace(handshake(0), {latency});
    const Cycle written = timed.clocks(0, 0)[1];
    EXPECT_THAT(timed.clocks(0, 1)[0] - written, AllOf(::testing::Gt(300), ::testing::Lt(900)));
    EXPECT_EQ(run_trace(handshake(0), {latency}, true).result, timed.result);
  }
}

TEST(Wait, ForABlockThatCannotStartIsADeadlockThatSaysWhy) {
  EXPECT_THAT([] { run_trace(handshake(1), {"sm_count=1"}); },
              ThrowsMessage<KernelFault>(AllOf(HasSubstr("block (0, 0, 0), warp 0, at 0x0000 `LDG"),
                                               HasSubstr("that it polls"), HasSubstr("made with 2 blocks resident"))));
}

}  // namespace
}  // namespace smsim::testing
