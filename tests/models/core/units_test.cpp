#include <gmock/gmock.h>

#include "models/core/instruction_cache.h"
#include "models/core/lowering.h"
#include "models/core/passed_warps.h"
#include "models/core/register_file.h"
#include "models/core/stall_wheel.h"
#include "models/core/wake_wheel.h"
#include "sim/config/load.h"
#include "traces/sass/register_use.h"
#include "validate/replay/listing.h"

namespace smsim {
namespace {

using ::testing::ElementsAre;

const SmConfig& h100() {
  static const SmConfig config = load_gpu("base/h100").sm;
  return config;
}

// How many operands of each instruction come from the reuse cache, after a first that keeps R2.
std::vector<std::uint64_t> reuse_hits(const std::string& second, int second_warp = 0) {
  const std::vector<std::string> listing{"1: IADD3 R1, R2.reuse, R3, R4", "1: " + second, "1: FFMA R9, R2, RZ, RZ"};
  RegisterFile registers(h100().register_file);
  std::vector<std::uint64_t> hits;
  Cycle now = 0;
  for (const MicroOp& op : lower(parse_listing(listing), h100()).ops) {
    const std::uint64_t before = registers.counters().reuse_hits;
    registers.read(op, hits.size() == 1 ? second_warp : 0, now += 10);
    hits.push_back(registers.counters().reuse_hits - before);
  }
  return hits;
}

TEST(ReuseCache, AHitEmptiesTheSlotUnlessItIsFlaggedAgain) {
  EXPECT_THAT(reuse_hits("FFMA R5, R2, R7, R8"), ElementsAre(0, 1, 0));
  EXPECT_THAT(reuse_hits("FFMA R5, R2.reuse, R7, R8"), ElementsAre(0, 1, 1));
}

TEST(ReuseCache, AHitNeedsTheSamePositionAndWarp) {
  EXPECT_THAT(reuse_hits("FFMA R5, R7, R2, R8"), ElementsAre(0, 0, 1));
  EXPECT_THAT(reuse_hits("FFMA R5, R2.reuse, R7, R8", 1), ElementsAre(0, 0, 0));
}

TEST(ReuseCache, AnotherRegisterOfTheBankTakesTheSlot) {
  EXPECT_THAT(reuse_hits("FFMA R5, R4, R7, R8"), ElementsAre(0, 0, 0));
}

std::string use_of(const char* text) {
  const sass::RegisterUse use = sass::register_use(sass::parse_instruction(text));
  std::string words;
  for (const auto& spans : {use.results, use.sources}) {
    for (const sass::RegisterSpan& span : spans)
      words += "R" + std::to_string(span.first) + "x" + std::to_string(span.count) + " ";
    words += "| ";
  }
  return words;
}

TEST(RegisterUse, KnowsHowWideEachOperandIs) {
  EXPECT_EQ(use_of("IMAD.WIDE R2, R4, R5, R6"), "R2x2 | R4x1 R5x1 R6x2 | ");
  EXPECT_EQ(use_of("LOP3.LUT P0, R6, R2, 0x3, RZ, 0xc0, !PT"), "R6x1 | R2x1 | ");
  EXPECT_EQ(use_of("DSETP.GE.AND P1, PT, R12, R8, P0"), "| R12x2 R8x2 | ");
  EXPECT_EQ(use_of("F2F.F32.F64 R1, R2"), "R1x1 | R2x2 | ");
  EXPECT_EQ(use_of("STG.E.128 desc[UR4][R2.64], R8"), "| R2x2 R8x4 | ");
  EXPECT_EQ(use_of("HMMA.16816.F32 R4, R8, R12, R4"), "R4x4 | R8x4 R12x2 R4x4 | ");
  EXPECT_EQ(use_of("HMMA.1688.F16 R4, R8, R12, R4"), "R4x2 | R8x2 R12x1 R4x2 | ");
}

TEST(LineCache, ReplacesTheLeastRecentlyUsedLineOfTheSet) {
  LineCache cache({2, 2});
  for (const std::uint32_t address : {0, 1, 2}) cache.insert({address});
  cache.use(0);
  cache.insert({4});
  EXPECT_NE(cache.peek(0), nullptr);
  EXPECT_NE(cache.peek(1), nullptr);
  EXPECT_EQ(cache.peek(2), nullptr);
}

class Fetch : public ::testing::Test {
 protected:
  Fetch() {
    gpc_.connect(link_);
    gpc_.preload(std::size_t{kLines} * kLineBytes);
    while (!port_.requests.empty()) {
      for (const MemoryRequest& request : std::exchange(port_.requests, {}))
        port_.replies.push_back({0, request.token});
      gpc_.advance(1);
    }
  }

  // Lets the prefetcher and the GPC's cache work, and returns when the lines arrived.
  std::vector<Cycle> arrivals() {
    while (cache_.next_prefetch() < kNever) cache_.prefetch(cache_.next_prefetch());
    gpc_.advance(10000);
    std::vector<Cycle> times;
    while (link_.next_reply() < kNever) {
      times.push_back(link_.next_reply());
      cache_.fill(link_.take_reply() / kLineBytes, times.back());
    }
    return times;
  }

  static constexpr std::uint32_t kLines = 2000;
  MemoryPort port_;
  GpcCache gpc_{h100().gpc_cache, port_};
  GpcLink link_{h100().gpc_cache};
  SmInstructionCache cache_{h100().fetch, link_, kLines};
};

TEST_F(Fetch, AMissStartsAStreamAndEachUseExtendsIt) {
  EXPECT_EQ(cache_.read(0, 0, 0), kNever);
  EXPECT_THAT(arrivals(), ElementsAre(54, 70, 86, 102, 118));
  EXPECT_EQ(cache_.read(1, 200, 200), 210);
  EXPECT_EQ(arrivals().size(), 1U);
  EXPECT_TRUE(port_.requests.empty());
}

TEST_F(Fetch, CodePastWhatTheLaunchLoadedComesFromL2) {
  cache_.read(1000, 0, 0);
  EXPECT_TRUE(arrivals().empty());
  port_.replies.push_back({300, port_.requests.at(0).token});
  EXPECT_THAT(arrivals(), ElementsAre(354));
}

TEST(GpcCache, ALaunchAsksForAnotherLineAsEachArrives) {
  MemoryPort port;
  GpcCache cache(h100().gpc_cache, port);
  GpcLink link(h100().gpc_cache);
  cache.connect(link);
  cache.preload(std::size_t{200} * kLineBytes);
  const auto in_flight = static_cast<std::uint32_t>(h100().gpc_cache.launch_prefetch_lines);
  EXPECT_EQ(std::ranges::count(std::exchange(port.requests, {}), 0, &MemoryRequest::time), in_flight);
  port.replies.push_back({700, 0});
  cache.advance(1000);
  ASSERT_EQ(port.requests.size(), 1);
  EXPECT_EQ(std::pair(port.requests[0].time, port.requests[0].token), std::pair(Cycle{700}, in_flight));
}

// latency/match_distinct takes 341 cycles more a step than latency/match_same, and rate/match_distinct 64 in all.
TEST(AddressDivergenceUnit, AMatchIsReplayedForEachValue) {
  GpcLink link(h100().gpc_cache);
  Completions completions;
  AddressDivergenceUnit adu(h100().adu, h100().constant_cache, 4, link, completions);
  adu.request({}, 28, 0, 32);
  EXPECT_EQ(completions.back().time, 28 + 341);
  EXPECT_EQ(adu.reserve(1, 1, 0), 64);
}

TEST(WakeWheel, GivesAFarWarpEarlyRatherThanLate) {
  WakeWheel wheel;
  wheel.add(3, 1000, 100);
  wheel.add(1, 105, 100);
  EXPECT_EQ(wheel.next(100), 105);
  EXPECT_EQ(wheel.take(105), 2U);
  EXPECT_EQ(wheel.next(106), 163);
}

TEST(StallWheel, GivesACyclesWarpsTogetherWithTheirPorts) {
  StallWheel wheel;
  wheel.add({1, 4}, 100 + StallWheel::kLongest);
  wheel.add({2, 4}, 105);
  wheel.add({8, 1}, 105);
  EXPECT_EQ(wheel.wait(101), 4);
  const WarpSet due = wheel.take(105);
  EXPECT_EQ(due.warps, 10U);
  EXPECT_EQ(due.ports, 5U);
  EXPECT_EQ(wheel.warps(), 1U);
  EXPECT_EQ(106 + wheel.wait(106), 100 + StallWheel::kLongest);
}

TEST(PassedWarps, NoReasonsSumSpillsIntoAnother) {
  PassedWarps passed;
  Cycle now = 0;
  for (const Cycle span : {1, 2046, 1, 2047, 2048, 1000, 1000, 1000, 1 << 30, 7}) {
    passed.add(PassedWarps::counts<Stall::kDispatch>(kMostWarpsPerSubCore) +
               PassedWarps::counts<Stall::kTexThrottle>(1));
    passed.step(now += span);
    for (std::size_t index = 0; index < PassedWarps::kReasons.size(); ++index) {
      const Stall reason = PassedWarps::kReasons.at(index);
      const int warps = reason == Stall::kDispatch ? kMostWarpsPerSubCore : int{reason == Stall::kTexThrottle};
      EXPECT_EQ(passed.cycles(index), warps * now);
    }
  }
}

}  // namespace
}  // namespace smsim
