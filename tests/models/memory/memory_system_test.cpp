#include "models/memory/memory_system.h"

#include <gmock/gmock.h>

#include <random>

#include "models/memory/bench.h"
#include "sim/config/load.h"
#include "traces/support/error.h"

namespace smsim {
namespace {

using Replies = std::vector<std::pair<Cycle, std::uint32_t>>;

std::vector<MemoryRequest> random_requests(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<MemoryRequest> requests(300);
  Cycle time = 0;
  std::uint32_t token = 0;
  for (MemoryRequest& request : requests) {
    time += static_cast<Cycle>(random() % (random() % 100 == 0 ? 3000 : 3));
    const auto kind = static_cast<RequestKind>(random() % 2 == 0 ? 0 : random() % 4);
    const auto sectors = static_cast<SectorMask>(random() % 2 == 0 ? 0xf : 1 + random() % 15);
    request = {time, random() % (random() % 2 == 0 ? 16 : 4096), token++, kind, sectors};
    if (kind == RequestKind::kWrite) request.partial = sectors & random();
    if (kind > RequestKind::kWrite) request.depth = 1 + random() % 4;
  }
  return requests;
}

// Checks the contract of a step on the way.
std::vector<Replies> replies_when_stepping(const GpuConfig& config, Cycle step) {
  MemorySystem memory(config.memory, config.topology());
  memory.begin_kernel(1980, true);
  for (int sm = 0; sm < config.sm_count; ++sm) memory.sm_port(sm).requests = random_requests(sm);
  std::vector<Replies> replies(config.sm_count);
  for (Cycle before = 0; memory.next_event() != kNever; before += step) {
    const Cycle earliest = std::max(before, memory.next_event()) + memory.window();
    advance(memory, config, before + step);
    for (int sm = 0; sm < config.sm_count; ++sm) {
      for (const MemoryReply& reply : std::exchange(memory.sm_port(sm).replies, {})) {
        EXPECT_GE(reply.time, earliest);
        replies[sm].emplace_back(reply.time, reply.token);
      }
    }
  }
  return replies;
}

TEST(MemorySystem, RepliesDoNotDependOnHowOftenItAdvances) {
  const GpuConfig config = load_gpu(
      "h100", std::vector<std::string>{"sm_count=19", "l2.slices=4", "l2.size_kib=64", "interconnect.read_credits=8"});
  const std::vector<Replies> every_cycle = replies_when_stepping(config, 1);
  for (const Cycle step : {7, 200, 100000}) EXPECT_EQ(replies_when_stepping(config, step), every_cycle) << step;
}

TEST(MemorySystem, EveryRequestGetsOneReplyInTimeOrderOnAnyShapeOfGpu) {
  for (const std::vector<std::string>& settings : std::vector<std::vector<std::string>>{
           {},
           {"sm_count=1", "interconnect.latency=1"},
           {"sm_count=5", "l2.partitions=1", "l2.slices=3", "l2.size_kib=6", "l2.dirty_ways=0", "l2.partial_ways=0"},
           {"sm_count=3", "dram.latency_ns=100000", "dram.banks=1", "dram.write_batch=1", "l2.fetch_sectors=4"}}) {
    const GpuConfig config = load_gpu("h100", settings);
    const std::vector<Replies> replies = replies_when_stepping(config, 150);
    for (int sm = 0; sm < config.sm_count; ++sm) {
      std::vector<MemoryRequest> requests = random_requests(sm);
      ASSERT_EQ(replies[sm].size(), requests.size());
      EXPECT_TRUE(std::ranges::is_sorted(replies[sm], {}, &Replies::value_type::first));
      for (const auto& [time, token] : replies[sm]) {
        EXPECT_GE(time, std::exchange(requests[token].time, kNever) + config.memory.interconnect.latency);
      }
    }
  }
}

TEST(MemorySystem, InstructionFetchesAreNotCountedAsTheL1s) {
  const GpuConfig config = load_gpu("h100");
  MemorySystem memory(config.memory, config.topology());
  memory.begin_kernel(1980, true);
  memory.gpc_port(7).requests.push_back({.sectors = 0xf});
  advance(memory, config, 2000);
  EXPECT_EQ(memory.gpc_port(7).replies.size(), 1);
  Metrics metrics;
  std::vector<UnitLoad> loads;
  memory.report(2000, metrics, loads);
  EXPECT_EQ(metrics.at("lts__t_sectors_srcunit_gcc.sum"), 4);
  EXPECT_EQ(metrics.at("lts__t_sectors_srcunit_tex_op_read.sum"), 0);
}

TEST(MemorySystem, ValuesThatDoNotFitTogetherAreRefusedByName) {
  for (const std::string setting : {"l2.slices=81", "l2.size_kib=100", "l2.fetch_sectors=3", "dram.refresh_ns=5000"}) {
    EXPECT_THAT([&] { load_gpu("h100", std::vector{setting}); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(setting.substr(0, setting.find('=')))));
  }
}

TEST(Topology, NoGpcIsLeftWithoutAnSm) {
  EXPECT_EQ(Topology::of(1, 8).gpc_count, 1);
  EXPECT_EQ(Topology::of(5, 8).gpc_count, 3);
  EXPECT_EQ(Topology::of(132, 8).gpc_of(131), 1);
}

}  // namespace
}  // namespace smsim
