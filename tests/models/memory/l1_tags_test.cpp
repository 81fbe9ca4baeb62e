// The figures are an H100's, from the part l1_sets of validate/measured/memory-h100.json.
#include "models/lsu/l1_tags.h"

#include <gtest/gtest.h>

#include <functional>

namespace smsim {
namespace {

L1Tags with_carve_out(int kib) { return {2048, (256 - kib) * 8 - 56, (256 - kib) * 8 - 8}; }

bool hits(L1Tags& tags, std::uint64_t line) {
  if (tags.find(line, 1) != L1Tags::kNone) return true;
  const L1Tags::Index index = tags.allocate(line);
  tags.expect(index, 1);
  tags.fill(index, 1);
  return false;
}

// In the last of four passes.
double hit_rate(int carve_out_kib, int lines, const std::function<std::uint64_t(int)>& line_at = std::identity{}) {
  L1Tags tags = with_carve_out(carve_out_kib);
  int count = 0;
  for (int i = 0; i < 4 * lines; ++i) count += hits(tags, line_at(i % lines)) && i >= 3 * lines ? 1 : 0;
  return static_cast<double>(count) / lines;
}

TEST(L1Tags, ASweepHitsUpToTheCapacityAndThenFadesUnevenly) {
  EXPECT_EQ(hit_rate(132, 896), 1);
  EXPECT_NEAR(hit_rate(132, 1024), 0.68, 0.04);
  EXPECT_NEAR(hit_rate(132, 1152), 0.54, 0.04);
  EXPECT_NEAR(hit_rate(132, 1472), 0, 0.01);
  EXPECT_NEAR(hit_rate(132, 1728), 0.11, 0.04);
}

TEST(L1Tags, AFifthLineOfOneSetPushesOutTheFirst) {
  L1Tags tags = with_carve_out(32);
  for (const int line : {0, 73943, 123546, 14342, 117717}) hits(tags, line);
  EXPECT_TRUE(hits(tags, 73943));
  EXPECT_FALSE(hits(tags, 0));
}

TEST(L1Tags, RowsThirtyTwoKiBApartOverflowTheirSets) {
  const auto rows = [](int i) { return i / 8 * 256 + i % 8; };
  EXPECT_EQ(hit_rate(64, 868, rows), 1);
  EXPECT_NEAR(hit_rate(64, 1085, rows), 0.72, 0.01);
  EXPECT_NEAR(hit_rate(64, 1302, rows), 0.39, 0.01);
}

TEST(L1Tags, ALineThatWasHitOutlivesAStream) {
  L1Tags tags = with_carve_out(64);
  for (int line = 100; line < 3000; ++line) hits(tags, line);
  for (const int line : {1, 2, 2}) hits(tags, line);
  for (int line = 3000; line < 5256; ++line) hits(tags, line);
  EXPECT_FALSE(hits(tags, 1));
  EXPECT_TRUE(hits(tags, 2));
}

TEST(L1Tags, LinesOnTheirWayMayUseMostOfTheReserve) {
  L1Tags tags = with_carve_out(228);
  std::vector<L1Tags::Index> taken;
  for (L1Tags::Index index = 0;
       (index = taken.size() % 2 == 0 ? tags.allocate(taken.size()) : tags.allocate_untagged()) != L1Tags::kNone;) {
    tags.expect(index, 1);
    taken.push_back(index);
  }
  EXPECT_EQ(taken.size(), 216);
  tags.fill(taken[0], 1);
  EXPECT_NE(tags.allocate(1000), L1Tags::kNone);
}

TEST(L1Tags, InvalidationForgetsEvenLinesOnTheirWay) {
  L1Tags tags = with_carve_out(32);
  hits(tags, 1);
  const L1Tags::Index pending = tags.allocate(2);
  tags.expect(pending, 1);
  tags.invalidate();
  tags.fill(pending, 1);
  EXPECT_FALSE(hits(tags, 1));
  EXPECT_FALSE(hits(tags, 2));
}

}  // namespace
}  // namespace smsim
