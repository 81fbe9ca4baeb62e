#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "sim/explain/explainer.h"
#include "sim/explain/rollup.h"
#include "support/constructed_trace.h"
#include "support/scratch.h"
#include "traces/format/trace_file.h"

namespace smsim::testing {
namespace {

const std::vector<Listing> kDesigns{
    {"scheduler.policy=greedy_then_oldest", "scheduler.policy=loose_round_robin", "scheduler.policy=two_level"},
    {"scheduler.active_warps=1"},
    {"scheduler.yield_flags=ignored", "scheduler.yield_flags=thinned"},
    {"register_file.reuse_depth=3", "register_file.reuse_manager=hardware"},
    {"register_file.collectors=1", "register_file.collectors=4", "register_file.banks=16"},
    {"register_file.cache=hardware", "register_file.cache=compiler"},
    {"l1.replacement=fifo", "l2.replacement=random", "launch.placement=packed"}};

// Random instructions of every unit with random control bits, and random paths through them.
class RandomKernel {
 public:
  explicit RandomKernel(int seed) : random_(seed) {
    Listing listing;
    for (int count = 20 + below(600); count > 0; --count) listing.push_back(line());
    kernel_ = kernel_of(listing, 1 + below(12), 1 + below(24));
    kernel_.registers = 32 << below(3);
    kernel_.dynamic_shared = below(3) * 40000;
  }

  std::vector<Frame> frames() {
    std::vector<Frame> frames;
    for (std::uint64_t block = 0; block < kernel_.grid.count(); ++block) {
      Frame frame{block, true, {}};
      for (int warp = 0; warp < kernel_.warps_per_block(); ++warp) frame.warps.push_back(stream());
      frames.push_back(std::move(frame));
    }
    return frames;
  }
  const Kernel& kernel() const { return kernel_; }

  std::vector<std::string> settings() {
    std::vector<std::string> all{fmt::format("sm_count={}", 1 + below(7)),
                                 "gpc_count=2",
                                 fmt::format("register_file.banks={}", 1 + below(4)),
                                 fmt::format("register_file.read_ports={}", 1 + below(2)),
                                 fmt::format("mio.queue={}", 1 + below(12)),
                                 fmt::format("mio.grant_interval={}", 1 + below(2)),
                                 fmt::format("pipes.fp64_shared={}", below(2) == 0),
                                 fmt::format("pipes.fp16_separate={}", below(2) == 0),
                                 fmt::format("pipes.alu_lite.opcodes=[{}]", below(2) == 0 ? "'IADD3'" : ""),
                                 fmt::format("fetch.l1.sets={}", 1 + below(3)),
                                 fmt::format("gpc_cache.launch_prefetch_kib={}", below(8)),
                                 fmt::format("gpc_cache.latency={}", 4 + below(90)),
                                 fmt::format("gpc_cache.interval={}", 1 + below(20)),
                                 fmt::format("fetch.prefetch_lines={}", below(8))};
    for (const Listing& choices : kDesigns) {
      if (below(3) == 0) all.push_back(choices[below(static_cast<int>(choices.size()))]);
    }
    return all;
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }

  std::string line() {
    static const Listing kFixed{"FFMA R{}, R{}.reuse, R{}, R{}",
                                "FFMA R{}, R{}, R{}, R{}",
                                "IADD3 R{}, R{}, R{}, R{}",
                                "IMAD.WIDE R{}, R{}, R{}, R{}",
                                "DFMA R{}, R{}, R{}, R{}",
                                "HFMA2 R{}, R{}, R{}, R{}",
                                "HMMA.16816.F32 R{}, R{}, R{}, R{}",
                                "ULDC UR4, c[0x3][0x{}00]",
                                "BRA 0x0",
                                "BSYNC B0",
                                "BRX R{} 0x0",
                                "BAR.SYNC 0x0",
                                "DEPBAR.LE SB1, 0x1",
                                "CS2R.32 R{}, SR_CLOCKLO",
                                "ERRBAR"};
    static const Listing kQueued{"MUFU.EX2 R{}, R{}",
                                 "LDS R{}, [R{}]",
                                 "STS [R{}], R{}",
                                 "LDG.E R{}, [R{}.64]",
                                 "STG.E [R{}.64], R{}",
                                 "LDL R{}, [R{}]",
                                 "ATOMG.E.ADD PT, R{}, [R{}.64], R{}",
                                 "LDC R{}, c[0x3][0x{}00]",
                                 "SHFL.IDX PT, R{}, R{}, R{}, 0x1f",
                                 "LDGDEPBAR"};
    const bool queued = below(4) == 0;
    std::string control = fmt::format("{}{}", 1 + below(2) * below(6), below(3) == 0 ? "Y" : "");
    if (queued) control += fmt::format(" w{}", below(6));
    if (queued && below(4) != 0) control += fmt::format(" r{}", below(6));
    if (below(5) == 0) control += fmt::format(" b{}", below(6));
    const std::array registers{below(16), below(16), below(16), below(16)};
    const std::string& form = queued ? kQueued[below(10)] : kFixed[below(2) == 0 ? below(3) : below(15)];
    return control + ": " + fmt::format(fmt::runtime(form), registers[0], registers[1], registers[2], registers[3]);
  }

  // Warps part ways, so only those that exit let the others through the barriers.
  Piece stream() {
    const auto& code = kernel_.program.code;
    StreamWriter writer;
    LaneMask active = kAllLanes;
    std::uint32_t index = 0;
    for (int left = 50 + below(400); left > 0 && index < code.size(); --left) {
      const std::string& opcode = code[index].opcode;
      const LaneMask enabled = below(12) == 0 ? active & random_() * below(2) : active;
      writer.begin(index++, active);
      writer.guard(enabled);
      if (opcode == "BAR" && enabled != 0) writer.note(NoteKind::kBarrier, {0, 0});
      const auto addresses = strided(std::uint64_t{128} * below(4000), std::uint64_t{4} << below(7));
      if (opcode == "LDS" || opcode == "STS") writer.access(Space::kShared, 4, enabled, addresses);
      if (opcode == "LDG" || opcode == "STG" || opcode == "ATOMG") writer.access(Space::kGlobal, 4, enabled, addresses);
      if (opcode == "LDL") writer.access(Space::kLocal, 4, enabled, strided(4 * (index % 7), 0));
      writer.finish();
      if (opcode.starts_with("BR") || opcode == "BSYNC") {
        index = below(static_cast<int>(code.size()));
        active = std::array<LaneMask, 4>{kAllLanes, active, 0xffff, 0xffff0000}[below(4)];
      }
    }
    return writer.take_last_piece();
  }

  std::mt19937 random_;
  Kernel kernel_;
};

class RandomProgram : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, RandomProgram, ::testing::Range(0, 4));

TEST_P(RandomProgram, TheOracleAndASavedTraceAgreeAndEveryCycleHasOneReason) {
  const Scratch scratch;
  for (int seed = 25 * GetParam(); seed < 25 * (GetParam() + 1); ++seed) {
    SCOPED_TRACE(seed);
    RandomKernel random(seed);
    const std::vector<std::string> settings = random.settings();
    SCOPED_TRACE(::testing::PrintToString(settings));
    MemoryTrace trace(random.kernel());
    TraceWriter writer(scratch.path() / "random.smt");
    for (const Frame& frame : random.frames()) {
      trace.add(frame);
      writer.add(frame);
    }
    writer.end_kernel(random.kernel(), 1);
    writer.commit();

    const Metrics fast = run_trace(trace, settings).result.metrics;
    const Metrics oracle = run_trace(trace, settings, true).result.metrics;
    const TraceFile file(scratch.path() / "random.smt");
    const Metrics saved = Gpu(load_gpu("h100", settings)).run(*file.open(0)).metrics;
    double stalled = 0;
    for (const auto& [name, value] : fast.all()) {
      ASSERT_EQ(oracle.at(name), value) << name;
      ASSERT_EQ(saved.at(name), value) << name;
      ASSERT_GE(value, 0) << name;
      if (name.starts_with("smsp__warps_issue_stalled_")) stalled += value;
    }
    ASSERT_EQ(stalled, fast.at("smsp__warps_active.sum"));
  }
}

TEST_P(RandomProgram, WatchingChangesNothingAndTheCausesTileEachWarpsLife) {
  for (int seed = 10 * GetParam(); seed < 10 * (GetParam() + 1); ++seed) {
    SCOPED_TRACE(seed);
    RandomKernel random(seed);
    const GpuConfig config = load_gpu("h100", random.settings());
    MemoryTrace trace(random.kernel());
    for (const Frame& frame : random.frames()) trace.add(frame);
    MemoryTrace again = trace;
    const Metrics plain = Gpu(config).run(trace).metrics;

    explain::ExplainOptions options;
    options.fixes = seed % 5 == 0;
    options.window = {.last_sm = config.sm_count, .most_spans = SIZE_MAX};
    Gpu gpu(config);
    const KernelResult watched = explain::Explainer(options).run(gpu, again, {});
    ASSERT_EQ(watched.metrics.all(), plain.all());
    const explain::Rollup total = explain::roll_up(*watched.explanation);
    ASSERT_EQ(total.cycles, plain.at("smsp__warps_active.sum"));
    for (std::size_t reason = 0; reason < kStallNames.size(); ++reason)
      ASSERT_EQ(total.stalls[reason], plain.at(fmt::format("smsp__warps_issue_stalled_{}.sum", kStallNames[reason])));

    const explain::Recording& recording = watched.explanation->recording;
    auto span = recording.spans.begin();
    for (const explain::Recording::Stay& stay : recording.stays) {
      while (span->track.is_unit()) ++span;
      Cycle time = stay.from;
      for (; time < stay.until; time = span++->until) ASSERT_TRUE(span->track == stay.track && span->from == time);
      ASSERT_EQ(time, stay.until);
    }
  }
}

}  // namespace
}  // namespace smsim::testing
