// The figures are an H100's, from validate/measured/memory-h100.json. Latencies leave out the L1's own and its queue's.
#include <gtest/gtest.h>

#include "models/memory/bench.h"

namespace smsim {
namespace {

using enum RequestKind;

constexpr int kOtherGpc = 2;  // an SM of the other partition
constexpr const char* kSectorsRead = "lts__t_sectors_srcunit_tex_op_read.sum";
constexpr const char* kHits = "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum";
constexpr const char* kFabric = "lts__t_sectors_srcunit_ltcfabric.sum";

// The mean time of one request after another, each to a page of its own.
double mean_latency(Bench& bench, RequestKind kind, int sm) {
  constexpr int kRounds = 512;
  const auto stream = [=](std::uint64_t index) {
    return MemoryRequest{.line = index * 33, .kind = kind, .sectors = 1};
  };
  const Cycle end = bench.run({.stream = stream, .sms = {sm}, .warps = 1, .burst = 1, .rounds = kRounds, .pause = 0});
  return static_cast<double>(end) / kRounds;
}

TEST(L2Cache, LatencyGrowsFromNearHitsThroughFarHitsToMisses) {
  Bench bench;
  EXPECT_NEAR(mean_latency(bench, kRead, 0), 633, 30);
  EXPECT_NEAR(mean_latency(bench, kRead, 0), 233, 8);
  EXPECT_NEAR(mean_latency(bench, kRead, kOtherGpc), 323, 12) << "half of the lines are far";
  EXPECT_NEAR(mean_latency(bench, kRead, kOtherGpc), 233, 8) << "the near partition has kept copies";
  EXPECT_NEAR(mean_latency(bench, kAtomic, 0), 330, 12) << "an atomic goes to the line's home";
}

TEST(L2Cache, AMissFetchesSixtyFourBytes) {
  Bench bench;
  bench.latency({.sectors = 0b0010});
  EXPECT_EQ(bench.dram_sectors("read"), 2);
  bench.latency({.sectors = 0b0101});
  EXPECT_EQ(bench.metrics.at(kHits), 1);
  EXPECT_EQ(bench.dram_sectors("read"), 2);
}

TEST(L2Cache, AReadOfASectorOnItsWayCountsAsAHitButWaits) {
  Bench bench;
  bench.run({.stream = lines(kRead), .sms = {0, 4}, .warps = 1, .burst = 1, .rounds = 1, .shared = true});
  EXPECT_EQ(bench.metrics.at(kHits), 4);
  EXPECT_GT(bench.ends[1], 480);
}

TEST(L2Cache, AWholeSectorWrittenIsAHitAndAPartOfOneIsNot) {
  Bench bench;
  bench.latency({.kind = kWrite, .sectors = 0b0101, .partial = 0b0100});
  EXPECT_EQ(bench.dram_sectors("read"), 0);
  EXPECT_LT(bench.latency({.sectors = 0b0001}), 300);
  EXPECT_GT(bench.latency({.sectors = 0b0100}), 480);
}

TEST(L2Cache, OnlyAColdStartEmptiesIt) {
  Bench bench;
  bench.latency({.sectors = 1});
  EXPECT_LT(bench.latency({.sectors = 1}), 300);
  bench.memory().begin_kernel(Bench::kSmMhz, true);
  EXPECT_GT(bench.latency({.sectors = 1}), 480);
}

TEST(L2Cache, KeepsSevenSixteenthsOfItselfDirty) {
  Bench bench;
  bench.run({.stream = lines(kWrite), .rounds = 4});
  EXPECT_NEAR(bench.dram_sectors("write"), 364504, 10000);
  EXPECT_NEAR(bench.metrics.at(kFabric), 1081344.0 / 2, 1000);
}

TEST(L2Cache, TheFabricLimitsACopyThatStaysInL2) {
  Bench bench;
  const Cycle end = bench.run({.stream = lines(kRead), .burst = 4, .rounds = 8, .copy = true});
  EXPECT_NEAR(static_cast<double>(end), 18539 - 1100, 1750) << "less the kernel's start";
  EXPECT_EQ(std::ranges::max(bench.loads, {}, &UnitLoad::busy).unit, "L2 fabric");
}

TEST(L2Cache, CopiesInTheNearPartitionCostAThirdOfItsCapacity) {
  const auto read_twice = [](int rounds) {
    Bench bench;
    bench.run({.stream = lines(kRead), .rounds = rounds});
    bench.run({.stream = lines(kRead), .rounds = rounds});
    return bench.metrics.at(kHits) / bench.metrics.at(kSectorsRead);
  };
  EXPECT_GT(read_twice(3), 0.99) << "26 MB";
  EXPECT_LT(read_twice(5), 0.4) << "43 MB";
}

TEST(L2Cache, PartlyWrittenSectorsAreReadBeforeTheyAreWrittenBack) {
  Bench bench;
  const auto words = [sectors = scattered(kWrite, 1, 1 << 20)](std::uint64_t index) {
    MemoryRequest request = sectors(index);
    request.partial = request.sectors;
    return request;
  };
  bench.run({.stream = words, .rounds = 6});
  EXPECT_GT(bench.dram_sectors("write"), 150000);
  EXPECT_GE(bench.dram_sectors("read"), bench.dram_sectors("write"));
}

TEST(L2Cache, AtomicsOnOneWordTakeTurns) {
  const auto cycles_each = [](MemoryRequest request) {
    Bench bench;
    request.kind = kReduction;
    const Cycle end = bench.run({.stream = [=](std::uint64_t) { return request; }, .burst = 1, .rounds = 4});
    return static_cast<double>(end) / (132 * 32 * 4);
  };
  EXPECT_NEAR(cycles_each({.sectors = 1, .depth = 32, .one_word = true}), 46.5, 1);
  EXPECT_NEAR(cycles_each({.sectors = 1, .depth = 32, .one_word = true, .floating = true}), 111.6, 2);
  EXPECT_NEAR(cycles_each({.sectors = 0xf, .floating = true}), 4.8, 0.2);
  EXPECT_NEAR(cycles_each({.sectors = 0xf, .half_rate = true}), 9.6, 0.3);
}

double sectors_read_by(const std::vector<int>& sms, const std::vector<std::string>& settings = {}) {
  Bench bench("h100", settings);
  bench.run({.stream = lines(kRead), .sms = sms, .warps = 1, .burst = 1, .rounds = 1, .shared = true});
  return bench.metrics.at(kSectorsRead);
}

TEST(RequestCoalescer, UpToFourSmsOfAGpcShareARead) {
  EXPECT_EQ(sectors_read_by({0, 1, 16, 17}), 4);
  EXPECT_EQ(sectors_read_by({0, 1, 16, 17, 32}), 8);
  EXPECT_EQ(sectors_read_by({0, 4}), 8) << "two GPCs";
  EXPECT_EQ(sectors_read_by({0, 1}, {"l2.coalescer.readers=1"}), 8);
}

}  // namespace
}  // namespace smsim
