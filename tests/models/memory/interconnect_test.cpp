// The figures are an H100's, from validate/measured/memory-h100.json.
#include <gtest/gtest.h>

#include "models/memory/bench.h"

namespace smsim {
namespace {

using enum RequestKind;

constexpr std::uint64_t kLines = 1 << 14;

// With the data in L2, leaving out the first reply's latency.
double requests_a_cycle(const Traffic::Stream& stream, const std::vector<int>& sms, int rounds = 8) {
  Bench bench;
  bench.run({.stream = lines(kRead), .sms = {0, 2}, .rounds = kLines / 512, .shared = true});
  const Cycle end = bench.run({.stream = stream, .sms = sms, .rounds = rounds});
  return static_cast<double>(bench.ends.size()) * 512 * rounds / static_cast<double>(end - 233);
}

std::vector<int> first_gpc() {
  std::vector<int> sms;
  for (int sm = 0; sm < 132; sm += 16) sms.insert(sms.end(), {sm, sm + 1});
  return sms;
}

TEST(Interconnect, AnSmReadsALineAndWritesASectorEachCycle) {
  EXPECT_NEAR(requests_a_cycle(lines(kRead, kLines), {0}), 1, 0.07);
  EXPECT_NEAR(requests_a_cycle(scattered(kRead, 1, kLines), {0}), 1, 0.03);
  EXPECT_NEAR(requests_a_cycle(lines(kWrite, kLines), {0}), 0.25, 0.01);
}

TEST(Interconnect, AByteMaskTakesACycleOfItsOwn) {
  const auto words = [](std::uint64_t line) {
    return MemoryRequest{.line = line, .kind = kWrite, .sectors = 1, .partial = 1};
  };
  EXPECT_NEAR(requests_a_cycle(words, {0}), 0.5, 0.02);
}

TEST(Interconnect, TheSmsOfAGpcShareItsLinks) {
  EXPECT_NEAR(4 * requests_a_cycle(lines(kRead), first_gpc(), 1), 16.9, 0.8);
  EXPECT_NEAR(4 * requests_a_cycle(lines(kWrite, kLines), first_gpc()), 12.5, 0.5);
}

TEST(Interconnect, AnSmHasOnlySoManyReadsWaitingForL2) {
  const auto reads_a_cycle = [](const char* credits) {
    Bench bench("base/h100", {credits});
    bench.run({.stream = lines(kRead, 512), .sms = {0}, .rounds = 1});
    return 512 * 16 / static_cast<double>(bench.run({.stream = lines(kRead, 512), .sms = {0}}));
  };
  EXPECT_NEAR(reads_a_cycle("interconnect.read_credits=20"), 20 / 200.0, 0.005);
  EXPECT_GT(reads_a_cycle("interconnect.read_credits=288"), 0.9);
}

TEST(Interconnect, AProgramsFirstAccessWaitsForThePageTables) {
  const MemoryRequest read{.line = 5, .sectors = 1};
  Bench bench;
  bench.latency(read);
  const Cycle translated = bench.latency(read);
  bench.first_launch = true;
  EXPECT_NEAR(bench.latency(read), translated + 1000, 2);
  const Traffic chain{.stream = lines(kRead, 1), .sms = {0}, .warps = 1, .burst = 1, .rounds = 8};
  bench.run(chain);
  const Cycle first = bench.run(chain);
  bench.first_launch = false;
  EXPECT_NEAR(first, bench.run(chain) + 1000, 2);
}

TEST(Interconnect, TheSlicesLimitTheWholeGpu) {
  EXPECT_NEAR(4 * requests_a_cycle(lines(kWrite), {}, 2), 64.5, 4.5);
  // Whole stripes, which load every slice alike.
  const auto sectors = [](std::uint64_t i) { return MemoryRequest{.line = i % (8 * 320), .sectors = 1}; };
  Bench bench("h100", {"l2.coalescer.readers=1"});
  bench.run({.stream = lines(kRead), .sms = {0, 2}, .rounds = kLines / 512, .shared = true});
  EXPECT_NEAR(132 * 512 * 4.0 / static_cast<double>(bench.run({.stream = sectors, .rounds = 4}) - 233), 68.2, 3);
}

}  // namespace
}  // namespace smsim
