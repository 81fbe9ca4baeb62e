// The reference kernels that use the asynchronous units.
#include <gmock/gmock.h>

#include <cstring>

#include "sim/simulate.h"
#include "support/scratch.h"
#include "traces/support/files.h"

namespace smsim {
namespace {

const std::filesystem::path kReference = SMSIM_SOURCE_DIR "/validate/reference";

Job job_for(const std::filesystem::path& input, std::vector<std::string> settings = {}) {
  Job job;
  job.input = input;
  job.settings = std::move(settings);
  return job;
}

TEST(AsyncKernels, OneTraceWaitsAsLongAsEachConfigurationNeeds) {
  const testing::Scratch scratch;
  const auto trace = scratch.path() / "saved.smt";
  save_trace(job_for(kReference / "tensor/wgmma_bf16_persistent.toml"), trace);
  const auto replay = [&](std::vector<std::string> settings) {
    return simulate(job_for(trace, std::move(settings))).kernels.at(0).kernel.metrics;
  };
  const Metrics usual = replay({});
  const Metrics slow = replay({"tma.request_interval=16", "interconnect.latency=3000"});
  const Metrics fast = replay({"wgmma.fp16_rate=16384", "shared_memory.bank_bytes=16", "interconnect.latency=20",
                               "tma.write_bytes=128", "wgmma.result_latency=1"});
  const auto* const cycles = "sm__cycles_active.max";
  const auto* const waits = "smsp__warps_issue_stalled_long_scoreboard.sum";
  // Each of the 16 SMs asks for 38,400 rows.
  EXPECT_GT(slow.at(cycles), 38400 * 16);
  EXPECT_GT(slow.at(waits), 10 * usual.at(waits));
  EXPECT_LT(fast.at(cycles), 0.7 * usual.at(cycles));
  EXPECT_EQ(slow.at("smsp__inst_executed.sum"), usual.at("smsp__inst_executed.sum"));
  EXPECT_EQ(fast.at("smsp__inst_executed.sum"), usual.at("smsp__inst_executed.sum"));
}

TEST(AsyncKernels, BlackwellsOwnClocksReadThePublishedCyclesAPass) {
  for (const std::string name : {"swizzle_none", "swizzle_32", "swizzle_64", "swizzle_128", "pair_256x256x16"}) {
    const testing::Scratch scratch;
    Job job = job_for(kReference / "blackwell" / (name + ".toml"));
    job.dump_buffers = scratch.path();
    simulate(job);
    std::uint64_t cycles = 0;
    std::memcpy(&cycles, read_file(scratch.path() / "cycles.bin").data(), sizeof cycles);
    const double published = name.starts_with("pair") ? 130 : 129;
    EXPECT_NEAR(static_cast<double>(cycles) / 100, published, 0.02 * published) << name;
  }
}

}  // namespace
}  // namespace smsim
