#include <gmock/gmock.h>

#include <cstring>

#include "models/lsu/address_divergence_unit.h"
#include "models/lsu/coalescer.h"
#include "models/lsu/data_stage.h"
#include "models/lsu/fence_rounds.h"
#include "models/lsu/mio_queue.h"
#include "models/lsu/tag_stage.h"
#include "sim/config/load.h"

namespace smsim {
namespace {

const SmConfig& h100() {
  static const SmConfig config = load_gpu("h100").sm;
  return config;
}

// An access whose lane l has the address `address(l)`.
class Lanes {
 public:
  template <class Address>
  Lanes(int bytes, Address address, LaneMask lanes = kAllLanes) {
    for (int lane = 0; lane < kLanes; ++lane) offsets_[lane] = address(lane);
    access_ = {Space::kGlobal,
               Pattern::kOffsets32,
               static_cast<std::uint8_t>(bytes),
               lanes,
               0,
               reinterpret_cast<const std::uint8_t*>(offsets_.data())};
  }

  const Access& access() const { return access_; }
  int wavefronts(Sharing sharing = Sharing::kFreeInPairs) const {
    return DataBanks(h100().lsu.banks).wavefronts(access_, sharing).count;
  }
  std::vector<LineAccess> lines(LsuKind kind = LsuKind::kLoad) const {
    std::vector<LineAccess> lines;
    coalesce_global(access_, kind, lines);
    return lines;
  }
  int tag_wavefronts() const { return TagStage(h100().lsu.l1.tags).wavefronts(lines()); }

 private:
  PerLane<std::int32_t> offsets_{};
  Access access_;
};

auto stride(int bytes) {
  return [bytes](int lane) { return lane * bytes; };
}

TEST(DataBanks, WordsConflictOverTheWholeWarp) {
  for (const auto& [words, wavefronts] : {std::pair{0, 1}, {1, 1}, {2, 2}, {4, 4}, {16, 16}, {32, 32}, {33, 1}}) {
    EXPECT_EQ(Lanes(4, stride(4 * words)).wavefronts(), wavefronts) << words;
  }
  EXPECT_EQ(Lanes(1, stride(1)).wavefronts(), 1);
}

TEST(DataBanks, WiderAccessesConflictWithinSixteenOrEightLanes) {
  EXPECT_EQ(Lanes(8, stride(8)).wavefronts(), 2);
  EXPECT_EQ(Lanes(16, stride(16)).wavefronts(), 4);
  EXPECT_EQ(Lanes(16, stride(128)).wavefronts(), 32);
  // Over the whole warp these would spread evenly, but each group meets in half or a quarter of the banks.
  EXPECT_EQ(Lanes(8, [](int lane) { return lane % 8 * 8 + lane / 16 * 64 + lane / 8 % 2 * 128; }).wavefronts(), 4);
  EXPECT_EQ(Lanes(16, [](int lane) { return lane % 2 * 16 + lane / 8 * 32 + lane / 2 % 4 * 128; }).wavefronts(), 16);
  EXPECT_EQ(Lanes(16, stride(16), 0xffff0000).wavefronts(), 2);
}

TEST(DataBanks, LoadsMergeWhereNeighboursShareAndStoresNever) {
  EXPECT_EQ(Lanes(16, stride(0)).wavefronts(), 2);
  EXPECT_EQ(Lanes(8, [](int lane) { return lane / 2 * 8; }).wavefronts(), 1);
  EXPECT_EQ(Lanes(8, [](int lane) { return lane % 2 * 8; }).wavefronts(), 1);
  EXPECT_EQ(Lanes(8, [](int lane) { return lane % 4 * 8; }).wavefronts(), 2);
  EXPECT_EQ(Lanes(16, stride(0)).wavefronts(Sharing::kFree), 4);
}

TEST(DataBanks, AtomicsOnOneWordTakeTurns) {
  EXPECT_EQ(Lanes(4, [](int lane) { return lane / 4 * 4; }).wavefronts(Sharing::kSerial), 4);
}

TEST(BypassingCopy, FetchesASectorOnceForEachSectorThatItLandsIn) {
  const auto requests_and_sectors = [](auto target) {
    std::vector<LineAccess> lines;
    coalesce_bypassing_copy(Lanes(16, stride(16)).access(), Lanes(16, target).access(), lines);
    int sectors = 0;
    for (const LineAccess& line : lines) sectors += std::popcount(line.sectors);
    return std::pair(static_cast<int>(lines.size()), sectors);
  };
  const auto padded = [](int lanes, int pad) { return [=](int lane) { return 16 * lane + lane / lanes * pad; }; };
  EXPECT_EQ(requests_and_sectors(stride(16)), std::pair(4, 16));
  EXPECT_EQ(requests_and_sectors([](int lane) { return 16 * (lane ^ lane / 8); }), std::pair(4, 16));
  EXPECT_EQ(requests_and_sectors(padded(8, 32)), std::pair(7, 16));
  EXPECT_EQ(requests_and_sectors(padded(8, 16)), std::pair(10, 24));
  EXPECT_EQ(requests_and_sectors([](int lane) { return 16 * lane + 16; }), std::pair(12, 32));
}

TEST(TagStage, LooksUpFourHashedTagsACycle) {
  EXPECT_EQ(Lanes(16, stride(16)).tag_wavefronts(), 1);
  for (const int pitch : {128, 256, 1024, 65536}) EXPECT_EQ(Lanes(4, stride(pitch)).tag_wavefronts(), 8) << pitch;
  // Lines apart, and the cycles that an H100 takes.
  for (const auto& [lines, cycles] :
       {std::pair{3, 11}, {5, 10}, {7, 14}, {10, 10}, {15, 10}, {17, 9}, {31, 16}, {33, 16}})
    EXPECT_EQ(Lanes(4, stride(128 * lines)).tag_wavefronts(), cycles) << lines;
}

TEST(Coalescer, FindsTheSectorsAndThoseThatAStoreLeavesPartial) {
  const std::vector<LineAccess> lines = Lanes(4, [](int lane) { return 8 + 4 * lane; }).lines(LsuKind::kStore);
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_EQ(lines[0].sectors, 0xf);
  EXPECT_EQ(lines[0].partial, 1);
  EXPECT_EQ(lines[1].sectors, 1);
  EXPECT_EQ(lines[1].partial, 1);
}

TEST(DataStage, OneSubCoreGetsHalfItsRate) {
  const auto last_of_eight = [](int sub_cores) {
    DataStage stage(h100().lsu.data_stage, 4);
    Cycle last = 0;
    for (int each = 0; each < 8; ++each) {
      last = stage.accept(DataClient::kShared, each % sub_cores, 4, 1, stage.free_at(DataClient::kShared));
    }
    return last;
  };
  EXPECT_EQ(last_of_eight(1), 62);
  EXPECT_EQ(last_of_eight(2), 34);
}

TEST(MioQueue, ReadsARegisterEveryTwoCyclesAndHoldsTen) {
  MioQueue queue(h100().lsu.mio);
  std::vector<LsuRequest> stores(10);
  for (LsuRequest& store : stores) {
    EXPECT_EQ(queue.free_at(), 0);
    store.instruction = {.kind = LsuKind::kStore, .operands = 5, .has_data = true};
    queue.push(store);
  }
  EXPECT_EQ(queue.free_at(), kNever);
  EXPECT_EQ(queue.head_ready_at(), 10);
  queue.pop(10);
  EXPECT_EQ(queue.free_at(), 17);
  EXPECT_EQ(queue.head_ready_at(), 20);
}

TEST(FenceRounds, ALateFenceWaitsForTheOneUnderWay) {
  const FenceConfig config{.gpu_latency = 590, .system_latency = 1300, .window = 24, .overlap = 130};
  FenceRounds fences(config);
  EXPECT_EQ(fences.join(100, false), 690);
  EXPECT_EQ(fences.join(124, false), 690);
  EXPECT_EQ(fences.join(125, false), 1150);
  EXPECT_EQ(fences.join(500, false), 1150);
  EXPECT_EQ(fences.join(2000, true), 3300);
}

TEST(ConstantLoad, MissesOnceAndIsReplayedForEachAddress) {
  GpcLink link(h100().gpc_cache);
  Completions completions;
  AddressDivergenceUnit adu(h100().adu, h100().constant_cache, 4, link, completions);
  const Lanes eight(4, [](int lane) { return lane % 8 * 4; });
  adu.load_constant({}, 0, nullptr, 25, 0);
  EXPECT_EQ(completions.back().kind, Completion::Kind::kSourcesRead);
  adu.fill(0, 54);
  EXPECT_EQ(completions.back().time, 89);
  adu.load_constant({}, 0, &eight.access(), 25, 100);
  EXPECT_EQ(completions.back().time, 100 + 25 + 7 * 11);
  EXPECT_EQ(adu.counters().busy_cycles, 2U + 16);
}

}  // namespace
}  // namespace smsim
