#include <gtest/gtest.h>

#include <random>

#include "support/memory_trace.h"
#include "traces/format/stream_reader.h"
#include "traces/format/stream_writer.h"
#include "traces/support/error.h"

namespace smsim {
namespace {

constexpr std::uint32_t kProgramSize = 100000;

struct Expected {
  std::uint32_t index = 0;
  LaneMask active = kAllLanes;
  LaneMask enabled = kAllLanes;
  LaneMask lanes = 0;
  PerLane<std::uint64_t> addresses{};
  std::vector<std::uint64_t> words;
};

PerLane<std::uint64_t> random_addresses(std::mt19937_64& random) {
  const std::uint64_t base = random();
  const std::uint64_t row = random() % 5000;
  const std::uint64_t shape = random() % 6;
  PerLane<std::uint64_t> addresses{};
  for (std::uint64_t lane = 0; lane < kLanes; ++lane) {
    const std::array offsets{lane * row,      0 - lane * 4,          lane / 8 * row + lane % 8 * 4,
                             random() % 9999, random() % 1000000000, random()};
    addresses[lane] = base + offsets[shape];
  }
  return addresses;
}

TEST(Stream, RandomStepsSurviveAnyCutIntoPieces) {
  std::mt19937_64 random(1);
  testing::MemoryTrace trace(Kernel{});
  StreamWriter writer;
  std::vector<Expected> steps;
  Expected step;
  for (int count = 0; count < 20000; ++count) {
    step.index = random() % 40 == 0 ? random() % 1000 : step.index + 1;
    if (random() % 50 == 0) step.active = random() % 2 == 0 ? kAllLanes : static_cast<LaneMask>(random() | 1);
    step.enabled = random() % 30 == 0 ? step.active & random() & random() : step.active;
    step.lanes = random() % 9 != 0 ? 0 : step.enabled & (random() % 4 == 0 ? random() : kAllLanes);
    step.addresses = random_addresses(random);
    step.words.assign(random() % 60 == 0 ? 3 : 0, random());
    writer.begin(step.index, step.active);
    writer.guard(step.enabled);
    writer.access(Space::kLocal, 16, step.lanes, step.addresses);
    if (!step.words.empty()) writer.note(NoteKind::kSleep, step.words);
    writer.finish();
    steps.push_back(step);
    if (random() % 100 == 0) trace.add({0, false, {writer.take_piece()}});
  }
  trace.add({0, true, {writer.take_last_piece()}});

  BlockPieces pieces;
  pieces.open(trace, 0);
  StreamReader reader;
  reader.open(pieces, 0, kProgramSize);
  for (const Expected& expected : steps) {
    ASSERT_TRUE(reader.advance());
    const Step& read = reader.step();
    ASSERT_EQ(read.index, expected.index);
    ASSERT_EQ(read.active, expected.active);
    ASSERT_EQ(read.enabled, expected.enabled);
    ASSERT_EQ(read.accesses().size(), expected.lanes != 0 ? 1U : 0U);
    for (const Access& access : read.accesses()) {
      ASSERT_EQ(access.space, Space::kLocal);
      ASSERT_EQ(access.bytes, 16);
      ASSERT_EQ(access.lanes, expected.lanes);
      for_each_bit(access.lanes, [&](int lane) { EXPECT_EQ(access.addresses()[lane], expected.addresses[lane]); });
    }
    const Note* note = read.find(NoteKind::kSleep);
    ASSERT_EQ(note != nullptr ? note->words : std::vector<std::uint64_t>{}, expected.words);
  }
  EXPECT_FALSE(reader.advance());
}

void write_run(StreamWriter& writer, std::uint32_t first, std::uint32_t count) {
  for (std::uint32_t index = first; index < first + count; ++index) {
    writer.begin(index, kAllLanes);
    writer.finish();
  }
}

TEST(Stream, RewindLeavesNoTraceOfAFailedPass) {
  StreamWriter direct;
  StreamWriter retried;
  write_run(direct, 0, 9);
  write_run(retried, 0, 4);
  const StreamWriter::Mark mark = retried.mark();
  write_run(retried, 4, 3);
  write_run(retried, 4, 3);
  retried.rewind(mark);
  write_run(retried, 4, 5);
  EXPECT_EQ(retried.take_last_piece(), direct.take_last_piece());
}

TEST(Stream, RefusesAWarpThatRunsPastItsCode) {
  StreamWriter writer;
  write_run(writer, 0, 9);
  testing::MemoryTrace trace(Kernel{});
  trace.add({0, true, {writer.take_last_piece()}});
  BlockPieces pieces;
  pieces.open(trace, 0);
  StreamReader reader;
  reader.open(pieces, 0, 8);
  EXPECT_THROW(reader.advance(), InputError);
}

}  // namespace
}  // namespace smsim
