#include "models/memory/l2_set.h"

#include <gtest/gtest.h>

#include <list>
#include <random>

namespace smsim {
namespace {

TEST(L2Set, KnowsItsLeastRecentlyUsedWay) {
  std::mt19937 random(1);
  L2Set set;
  std::list<int> oldest_first;
  for (int way = 0; way < L2Set::kWays; ++way) oldest_first.push_front(way);
  for (int i = 0; i < 2000; ++i) {
    const int way = static_cast<int>(random() % L2Set::kWays);
    set.use(way);
    oldest_first.remove(way);
    oldest_first.push_back(way);
    ASSERT_EQ(set.oldest(), oldest_first.front());
    ASSERT_EQ(set.oldest_of(0xff00), *std::ranges::find_if(oldest_first, [](int other) { return other >= 8; }));
  }
}

TEST(L2Set, RemembersAFillPastThirtyTwoBitsOfTime) {
  constexpr Cycle kNow = (Cycle{1} << 32) - 100;
  L2Set set;
  set.expect_fill(kNow, 3, kNow + 500);
  EXPECT_EQ(set.filled_at(kNow + 200, 3), kNow + 500);
  EXPECT_EQ(set.filled_at(kNow + 200, 4), kNow + 200);
}

}  // namespace
}  // namespace smsim
