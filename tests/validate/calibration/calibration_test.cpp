#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <set>

#include "support/scratch.h"
#include "traces/support/cuda_tool.h"
#include "validate/calibration/fit.h"
#include "validate/calibration/formula.h"
#include "validate/calibration/search.h"
#include "validate/calibration/simulations.h"
#include "virtual_gpu.h"

namespace smsim::calibration {
namespace {

namespace fs = std::filesystem;
using testing::complaint;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const fs::path kSuite = SMSIM_SOURCE_DIR "/validate/microbench/calibration";

bool has_nvcc() {
  return complaint([] { CudaTool("nvcc", "", ""); }) == "(accepted)";
}

TEST(Formula, FollowsArithmetic) {
  const Lookup length = [](const std::string& name) { return static_cast<double>(name.size()); };
  EXPECT_EQ(evaluate("10 - 2 - 3 * (a.b:c + 1) / 4.5", length), 4);
  EXPECT_EQ(evaluate("max(1, min(4, floor(7 / 2)))", length), 3);
  EXPECT_THAT(names_in("a + floor(b.c) * a"), ::testing::ElementsAre("a", "b.c"));
  for (const char* bad : {"", "1 +", "(1", "1 2", "1x", "root(2)", "min(1)"})
    EXPECT_THAT(complaint([&] { evaluate(bad, length); }), HasSubstr("is no formula")) << bad;
}

TEST(Search, FindsTheRootOfAnyMonotoneResidualInFewSteps) {
  for (const long root : {1, 7, 99, 100, 101, 640, 1000}) {
    for (const double sign : {-1, 1}) {
      std::set<long> tried;
      // Flat far from the root, as where another unit is the limit.
      const Residual residual = [&](long point) {
        tried.insert(point);
        return sign * std::clamp(std::log(static_cast<double>(point) / static_cast<double>(root)), -0.3, 0.3);
      };
      EXPECT_EQ(find_root(residual, 100, 1, 1000, 1e-6).point, root);
      EXPECT_LE(tried.size(), 26);
    }
  }
}

TEST(Search, SaysWhereThereIsNoRootAndAvoidsWhatCannotRun) {
  const Root none = find_root([](long point) { return 1 + static_cast<double>(point); }, 50, 10, 100, 0.01);
  EXPECT_EQ(std::pair(none.point, none.bracketed), std::pair(10L, false));
  const Residual floored = [](long point) { return 1.0 / static_cast<double>(std::min(point, 32L)); };
  EXPECT_EQ(find_root(floored, 24, 3, 256, 1e-4).point, 32);
  const Residual walled = [](long point) { return point < 236 ? NAN : static_cast<double>(point - 243); };
  EXPECT_EQ(find_root(walled, 256, 32, 2048, 0.01).point, 243);
}

TEST(Readings, SpanABlocksWarpsAcrossTheClocksWrap) {
  Benchmark benchmark;
  benchmark.warps = 2;
  const std::vector<Stamp> stamps{{5, 40}, {0xfffffffe, 30}, {100, 110}, {101, 120}};
  EXPECT_THAT(block_spans(benchmark, stamps), ::testing::ElementsAre(42, 20));
}

TEST(Suite, UsesEveryBenchmarkAndNamesOnlyWhatExists) {
  std::set<std::string> benchmarks;
  for (const char* gpu : {"h100", "b200"}) {
    for (const auto& entry : read_benchmarks(kSuite / kBenchmarksFile, device_of(load_gpu(gpu))))
      benchmarks.insert(entry.first);
  }
  const TunableGpu gpu(load_gpu("h100"));
  const Figures device = device_of(gpu.config());
  std::set<std::string> used;
  for (const Rule& rule : read_rules(kSuite / kParametersFile)) {
    EXPECT_NO_THROW(gpu.parameter(rule.key));
    for (const std::string& formula : rule.fit.empty() ? std::vector{rule.equals} : rule.fit) {
      for (const std::string& name : names_in(formula)) {
        if (!device.contains(name) && !name.starts_with("base.")) used.insert(benchmark_of(name));
      }
    }
  }
  EXPECT_EQ(used, benchmarks);
}

// A small GPU, so that the whole of it is quick to simulate.
std::string small_gpu(const testing::Scratch& scratch, const std::string& extends) {
  return scratch.write("small.toml", fmt::format("extends = '{}'\nsm_count = 8\ngpc_count = 2\n", extends) +
                                         "l2.size_kib = 1024\nl2.slices = 8\ndram.bus_bits = 512\n");
}

// By default only the kernel that Hopper lacks is checked, since disassembling is slow.
// SMSIM_CALIBRATION_GPUS="t4 a100 rtx3090 rtx4090 b200 rtx5090" checks all of them.
TEST(Suite, TimesTheMeantInstructionsOnOtherArchitectures) {
  if (!has_nvcc()) GTEST_SKIP() << "needs nvcc";
  const char* chosen = std::getenv("SMSIM_CALIBRATION_GPUS");
  std::istringstream names(chosen != nullptr ? chosen : "b200");
  for (std::string name; names >> name;) {
    const testing::Scratch scratch;
    const GpuConfig gpu = load_gpu(small_gpu(scratch, name));
    const Benchmarks benchmarks = prepare_folder(scratch.path(), kSuite, device_of(gpu), {});
    std::vector<const Benchmark*> all;
    for (const auto& entry : benchmarks) {
      if (chosen != nullptr || entry.second.kernel == "tcgen05") all.push_back(&entry.second);
    }
    Simulations simulations(scratch.path(), all, gpu, {}, std::nullopt, "");
    ASSERT_THAT(simulations.rejected(), IsEmpty()) << name;
    EXPECT_EQ(benchmarks.contains("tcgen05.wide"), gpu.architecture == 100);
    for (const Benchmark* each : all) EXPECT_GT(simulations.figure(each->name, TunableGpu(gpu)), 1) << each->name;
  }
}

// None of these is in any built-in GPU.
const std::map<std::string, double> kSecrets{
    {"sm_count", 12},
    {"gpc_count", 3},
    {"sm.clock_mhz", 1530},
    {"sm.tensor_clock_ratio", 0.85},
    {"control.taken_latency", 13},
    {"control.converge_latency", 19},
    {"control.switch_latency", 23},
    {"control.indirect_latency", 47},
    {"register_file.banks", 3},
    {"pipes.alu.interval", 3},
    {"pipes.fp64.interval", 6},
    {"xu.interval", 11},
    {"xu.latency", 23},
    {"adu.latency", 31},
    {"barrier.latency", 21},
    {"constant_cache.sets", 12},
    {"constant_cache.ways", 3},
    {"fetch.l1.sets", 44},
    {"gpc_cache.latency", 71},
    {"gpc_cache.interval", 21},
    {"shared_memory.banks", 16},
    {"shared_memory.latency", 29},
    {"l1.tags.banks", 2},
    {"l1.latency", 35},
    {"l1.size_kib", 270},
    {"l1.gpu_fence_latency", 640},
    {"texture.latency", 101},
    {"texture.filter_bytes", 8},
    {"interconnect.latency", 163},
    {"interconnect.sm.write_bytes", 24},
    {"l2.clock_mhz", 1310},
    {"l2.size_kib", 1680},
    {"l2.slices", 14},
    {"l2.fabric_latency", 211},
    {"l2.float_atomic_interval", 4.5},
    {"dram.clock_mhz", 1877},
    {"dram.bus_bits", 448},
    {"dram.latency_ns", 197},
    {"dram.efficiency", 0.83},
    {"launch.turnaround", 330},
    {"launch.dispatch_interval", 3.1},
    {"launch.sm_setup", 70},
    {"mma.fp16_rate", 256},
    {"mma.fp64_latency", 15},
    {"mbarrier.latency", 47},
    {"tma.commit_latency", 19},
    {"cluster.gpc_latency", 117},
    {"wgmma.fp16_rate", 1024},
    {"wgmma.queue", 3},
    {"wgmma.result_latency", 37},
};

TEST(Fit, RecoversAConfigurationThatItDoesNotKnow) {
  if (!has_nvcc()) GTEST_SKIP() << "needs nvcc";
  const testing::Scratch scratch;
  std::string text = "extends = 'h100'\n";
  for (const auto& [key, value] : kSecrets) text += fmt::format("{} = {}\n", key, value);
  const std::string secret_file = scratch.write("secret.toml", text);
  const TunableGpu secret(load_gpu(secret_file));
  FitJob job;
  job.folder = scratch.path() / "measured";
  job.rules = read_rules(kSuite / kParametersFile);
  prepare_folder(job.folder, kSuite, device_of(secret.config()), {});
  write_file(job.folder / kMeasuredFile, to_json(simulate_measurements(job.folder, secret_file)));
  fs::remove(secret_file);

  const Calibration calibration = fit(job);
  const TunableGpu found(load_gpu(scratch.write("found.toml", config_text(calibration, calibration.base))));
  for (const Finding& finding : calibration.findings) {
    // A small whole number must be exact. The setup is what is left of an empty kernel's 450 cycles.
    const double truth = secret.get(finding.key);
    EXPECT_NEAR(found.get(finding.key), truth, finding.key == "launch.sm_setup" ? 5 : 0.02 * truth)
        << finding.key << ": " << finding.failure;
  }
  for (const auto& entry : kSecrets)
    EXPECT_THAT(calibration.unmeasured, ::testing::Not(::testing::Contains(entry.first)));
}

// Where this fails after a change to the model, make configs/h100.toml again (docs/calibrating.md).
// The benchmarks that fill the whole GPU are left out, since they take a minute.
TEST(Fit, FindsTheShippedValuesInTheShippedMeasurements) {
  FitJob job;
  job.folder = SMSIM_SOURCE_DIR "/validate/measured/calibration-h100";
  job.rules = read_rules(kSuite / kParametersFile);
  std::erase_if(job.rules, [](const Rule& rule) { return !rule.fit.empty() && rule.fit[0].starts_with("traffic."); });
  const Calibration calibration = fit(job);
  EXPECT_EQ(calibration.base, "h100");
  EXPECT_GE(calibration.findings.size(), 85);
  for (const Finding& finding : calibration.findings) EXPECT_EQ(finding.value, finding.base) << finding.key;
}

TEST(Simulations, AreNotMadeAgainAfterAnInterruption) {
  const testing::Scratch scratch;
  const fs::path folder = SMSIM_SOURCE_DIR "/validate/measured/calibration-h100";
  const TunableGpu gpu(load_gpu("h100"));
  const Benchmark chain = read_benchmarks(folder / kBenchmarksFile, device_of(gpu.config())).at("pipes.mufu_chain");
  const auto begin = [&](const std::vector<const Benchmark*>& wanted, const char* identity) {
    return Simulations(folder, wanted, gpu.config(), {}, scratch.path() / "journal", identity);
  };
  Simulations first = begin({&chain}, "these");
  const double figure = first.figure(chain.name, gpu);
  first.save();
  // These have nothing that they could simulate.
  EXPECT_EQ(begin({}, "these").figure(chain.name, gpu), figure);
  EXPECT_THROW(begin({}, "others").figure(chain.name, gpu), std::out_of_range);
}

}  // namespace
}  // namespace smsim::calibration
