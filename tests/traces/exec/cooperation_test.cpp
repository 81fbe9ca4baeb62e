// The kernels of tests/kernels/cooperation.cu.
#include <gmock/gmock.h>

#include <cstdio>
#include <numeric>

#include "support/module_launch.h"
#include "traces/exec/execution.h"
#include "traces/launch/launch_file.h"

namespace smsim::testing {
namespace {

Launch launch_of(std::string_view rest) { return load_launch(module_launch(Scratch(), rest, "cooperation")); }

TEST(Cooperation, AGridBarrierAndALookBackAreWaits) {
  const Execution run(launch_of(R"(kernel = "scan"
grid = [40]
block = [64]
args = [{ buffer = "out" }, { buffer = "state" }, { i32 = 64 }]
buffer = [{ name = "out", type = "i32", count = 2560 }, { name = "state", type = "u64", count = 72 }])"));
  std::vector<std::uint32_t> expected(2560);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(run.out(), expected);
  // The barrier's load, then a first try and a last one for each of at most two windows of tiles.
  const std::vector<Step> loads = run.steps("LD");
  ASSERT_THAT(loads.size(), ::testing::AllOf(::testing::Ge(2), ::testing::Le(5)));
  EXPECT_EQ(loads.front().find(NoteKind::kGlobalWait)->words.at(1), 40);
  EXPECT_NE(loads.back().find(NoteKind::kGlobalWait), nullptr);
}

Launch talk(int limit) {
  return launch_of(fmt::format(R"(kernel = "talk"
grid = [1]
block = [2]
args = [{{ buffer = "out" }}, {{ i32 = {} }}]
buffer = [{{ name = "out", type = "i32", count = 2 }}])",
                               limit));
}

TEST(DriverCalls, PrintAndAllocate) {
  const Scratch scratch;
  const std::string path = scratch.write("printed", "");
  std::FILE* const printed = std::fopen(path.c_str(), "w");
  EXPECT_THAT(Execution(talk(2), {.printed = printed}).out(), ::testing::ElementsAre(0, 10));
  ASSERT_EQ(std::fclose(printed), 0);
  EXPECT_EQ(read_file(path), "thread 000  0.50 123456789 a%\nthread 010  1.50 123456789 b%\n");
}

TEST(DriverCalls, AWidthThatWouldFillTheHostIsAFault) {
  Launch launch = talk(2);
  for (Allocation& text : launch.allocations) {
    if (bytes_of(text.bytes).starts_with("%s %03d")) std::memcpy(text.bytes.data(), "%2000000000d", 12);
  }
  EXPECT_THAT(fault_of(launch, {.printed = nullptr}), ::testing::HasSubstr("printf's `%2000000000d` is too wide"));
}

TEST(DriverCalls, AFailedAssertionIsAFault) {
  EXPECT_THAT(
      fault_of(talk(1), {.printed = nullptr}),
      ::testing::HasSubstr("lane 1: assertion `threadIdx.x < limit` failed in void talk(int *, int) (cooperation.cu:"));
}

}  // namespace
}  // namespace smsim::testing
