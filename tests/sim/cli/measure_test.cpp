// `smsim measure` on a mock of the driver.
#include "sim/cli/saxpy.h"

namespace smsim {
namespace {

using ::testing::ContainsRegex;

class Measure : public Saxpy {
 protected:
  json::value launches() const { return json::parse(contents("measured.json")).at("launches"); }
};

TEST_F(Measure, RecordsTheGpuTheMedianOfTheRunsAndWhatTheKernelWrote) {
  const Outcome outcome =
      smsim({"measure", saxpy("a", 2), saxpy("b", 5), "-o", "measured.json", "--runs", "3", "--metric", "mine.sum"});
  ASSERT_EQ(std::tuple(outcome.status, outcome.err), std::tuple(0, ""));
  EXPECT_THAT(outcome.out, ContainsRegex("b +5005 +500 +5002 +1500\n"));
  const json::value file = json::parse(contents("measured.json"));
  EXPECT_EQ(file.at("format"), 1);
  EXPECT_THAT(file.at("gpu").as_string().c_str(), StartsWith("NVIDIA H100 Mock, "));
  EXPECT_EQ(file.at_pointer("/device/sm_count"), 4);
  const json::value& b = file.at_pointer("/launches/b");
  EXPECT_EQ(b.at("active_cycles_by_run"), json::parse("[5004, 5005, 5006]"));
  EXPECT_EQ(b.at_pointer("/metrics/mine.sum"), 5002);
  EXPECT_FALSE(b.at("metrics").as_object().contains("sm__inst_executed_pipe_tensor.sum"));
  EXPECT_EQ(b.at("outputs").as_object().size(), 1);
  const json::value& y = b.at_pointer("/outputs/y");
  EXPECT_EQ(y.at("sample_bits").at(0),
            std::bit_cast<std::int32_t>(2 * y.at("sample_indices").at(0).to_number<float>() + 1));
}

TEST_F(Measure, FallsBackOnTheClocksWhereCountersAreDenied) {
  const testing::Variable denied("MOCK_DENIED", "1");
  const Outcome fallen = smsim({"measure", saxpy("a", 7), "-o", "-"});
  EXPECT_EQ(fallen.status, 0);
  EXPECT_THAT(fallen.err, AllOf(HasSubstr("no counters"), HasSubstr("ERR_NVGPUCTRPERM")));
  const json::value metrics = json::parse(fallen.out).at_pointer("/launches/a/metrics");
  EXPECT_EQ(metrics, json::parse(R"({"clocked__cycles": 700, "clocked__cycles.per_second": 1500000000})"));
  const Outcome chosen = smsim({"measure", "a.toml", "-o", "-", "--no-counters"});
  EXPECT_EQ(std::tuple(chosen.out, chosen.err), std::tuple(fallen.out, ""));
}

TEST_F(Measure, ALaunchThatFailsDoesNotStopTheOthers) {
  const Outcome outcome = smsim({"measure", saxpy("fault", 1, -1), saxpy("first", 1), saxpy("hang", 1, -2),
                                 saxpy("second", 2), saxpy("crash", 1, -3), scratch_.write("typo.toml", "cubim = 1"),
                                 saxpy("wander", 3, -4), "-o", "measured.json", "--timeout", "0.1"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("4 of 7 launches failed"));
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("fault +failed: an illegal memory access"),
                                 ContainsRegex("hang +failed: the kernel did not end in 0.1 s"),
                                 ContainsRegex("crash +failed: the measuring process ended"), HasSubstr("typo.toml:1"),
                                 ContainsRegex("wander .* y differs between runs")));
  EXPECT_EQ(launches().at_pointer("/second/metrics/clocked__cycles"), 200);
  EXPECT_EQ(launches().at_pointer("/second/outputs/y/repeatable"), true);
}

TEST_F(Measure, ReadsTheBoardsPowerWhileALaunchRepeats) {
  ASSERT_EQ(smsim({"measure", saxpy("a", 3), "--no-counters", "--power", "0.6", "-o", "measured.json"}).status, 0);
  EXPECT_EQ(launches().at_pointer("/a/metrics/board__power.sampled"), 300);
  EXPECT_EQ(launches().at_pointer("/a/metrics/board__celsius"), 40);
}

TEST_F(Measure, KeepsABufferWholeForEachRun) {
  const Outcome outcome =
      smsim({"measure", saxpy("a", 1), "--keep", "y", "--keep", "z", "--runs", "4", "-o", "measured.json"});
  EXPECT_THAT(outcome.err, HasSubstr("no launch gave a buffer named `z`"));
  EXPECT_EQ(launches().at_pointer("/a/kept/y/3/31"), std::bit_cast<std::int32_t>(63.0F));
}

// The kernel writes the buffer and not the array, so the texels that come back are those that went in.
TEST_F(Measure, ASurfacesBufferIsCopiedToItsArrayAndBack) {
  scratch_.write("a.toml", read_file(saxpy("a", 2)) + R"(surface = [{ name = "s", buffer = "y", size = [16, 4] }])");
  EXPECT_THAT(smsim({"measure", "a.toml", "--no-counters"}).out, HasSubstr("wrote nothing"));
}

// The numbers are those of cuda.h.
TEST_F(Measure, ATensorMapsPackingAndAtomsReachTheDriver) {
  const auto encoded = [&](const std::string& keys) {
    std::string text = read_file(saxpy("a", 1));
    text.insert(text.rfind(']'), R"(, { name = "t", type = "u8", count = 256 })");
    scratch_.write("a.toml",
                   text + R"(tensor_map = [{ name = "m", buffer = "t", dims = [128], box = [128], )" + keys + " }]");
    const testing::Variable log("MOCK_MAP", scratch_.write("map", "").c_str());
    smsim({"measure", "a.toml", "--no-counters", "--runs", "1"});
    return contents("map");
  };
  EXPECT_THAT(encoded("swizzle = 128"), HasSubstr("type 0 and swizzle 3"));
  EXPECT_THAT(encoded("packed = 'b4x16_p64', swizzle = 128, swizzle_atom = 32"), HasSubstr("type 14 and swizzle 4"));
  EXPECT_THAT(encoded("packed = 'b6x16_p32', swizzle = 128, swizzle_atom = 64"), HasSubstr("type 15 and swizzle 6"));
}

TEST_F(Measure, AddsToAFileOfTheSameGpuAndLosesNothing) {
  smsim({"measure", saxpy("a", 1), saxpy("b", 1), "-o", "measured.json"});
  smsim({"measure", saxpy("b", 1, -1), saxpy("c", 3), "-o", "measured.json"});
  for (const char* name : {"a", "b", "c"}) EXPECT_TRUE(launches().at(name).as_object().contains("metrics")) << name;

  for (const char* other : {R"({"gpu": "NVIDIA T4, 1.0", "launches": {}})", "my notes"}) {
    scratch_.write("other.json", other);
    const Outcome outcome = smsim({"measure", "a.toml", "-o", "other.json"});
    EXPECT_EQ(std::tuple(outcome.status, contents("other.json")), std::tuple(2, other));
  }
  EXPECT_THAT(smsim({"measure", "a.toml", "c.toml", "-o", "c.toml"}).err, HasSubstr("would overwrite"));
  EXPECT_THAT(smsim({"measure", "a.toml", "./a.toml"}).err, HasSubstr("two launch files are named a"));
}

TEST_F(Measure, SaysSoWhereThereIsNoGpu) {
  const testing::Variable none("MOCK_NO_GPU", "1");
  const Outcome outcome = smsim({"measure", saxpy("a", 1)});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("no CUDA-capable device is detected"));
}

}  // namespace
}  // namespace smsim
