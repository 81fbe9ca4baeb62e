// The figures are from validate/measured/memory-h100.json and memory-h200.json.
#include <gtest/gtest.h>

#include "models/memory/bench.h"

namespace smsim {
namespace {

using enum RequestKind;

// Of DRAM's traffic in both directions, leaving out the first reply's latency.
double gigabytes_a_second(Bench& bench, const Traffic& traffic) {
  const auto cycles = static_cast<double>(bench.run(traffic) - 650);
  return (bench.dram_sectors("read") + bench.dram_sectors("write")) * kSectorBytes / cycles * Bench::kSmMhz / 1000;
}

TEST(DramChannel, AStreamOfReadsNearlyReachesThePeak) {
  Bench h100;
  EXPECT_NEAR(gigabytes_a_second(h100, {.stream = lines(kRead), .rounds = 6}), 3200, 120);
  EXPECT_EQ(std::ranges::max(h100.loads, {}, &UnitLoad::busy).unit, "DRAM");
  Bench h200("h200");
  EXPECT_NEAR(gigabytes_a_second(h200, {.stream = lines(kRead), .rounds = 6}), 4600, 200);
}

TEST(DramChannel, TurningTheBusRoundSlowsACopy) {
  Bench bench;
  bench.run({.stream = [](std::uint64_t i) { return lines(kWrite)(i + (1 << 26)); }, .rounds = 3});
  EXPECT_NEAR(gigabytes_a_second(bench, {.stream = lines(kRead), .burst = 4, .rounds = 24, .copy = true}), 2880, 150);
}

TEST(DramChannel, OpeningRowsLimitsScatteredReads) {
  Bench bench;
  EXPECT_NEAR(gigabytes_a_second(bench, {.stream = scattered(kRead, 2, 1 << 23), .rounds = 4}), 2023, 150);
}

TEST(DramChannel, LatencyGrowsWithLoad) {
  const auto round_trip = [](int warps) {
    Bench bench;
    bench.run({.stream = lines(kRead), .warps = warps, .burst = 4, .rounds = 20, .pause = 122});
    const auto total = static_cast<double>(std::reduce(bench.ends.begin(), bench.ends.end()));
    return (total / 132 + 122) / 20;
  };
  EXPECT_NEAR(round_trip(1), 791, 55);
  EXPECT_NEAR(round_trip(12), 874, 80);
  EXPECT_NEAR(round_trip(32), 1448, 100);
}

TEST(DramChannel, ATenthOfTheReadsMeetARefresh) {
  DramChannel channel(load_gpu("h100").memory.dram, 0, 80, Bench::kSmMhz);
  int late = 0;
  for (int i = 0; i < 2000; ++i) {
    const Tick now = to_ticks(i * Cycle{977});
    late += to_cycle(channel.read(now, i, 2) - now) > 320 ? 1 : 0;
  }
  EXPECT_NEAR(late, 200, 50);
}

}  // namespace
}  // namespace smsim
