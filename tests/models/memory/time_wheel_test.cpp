#include "models/memory/time_wheel.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace smsim {
namespace {

TEST(TimeWheel, OrdersByTimeThenArrivalHoweverFarAhead) {
  std::mt19937 random(1);
  TimeWheel<int> wheel;
  std::multimap<Cycle, int> expected;
  Cycle now = 0;
  for (int item = 0; item < 20000; ++item) {
    const Cycle time = now + static_cast<Cycle>(random() % (1 + (item % 7 == 0 ? item * 3 : 20)));
    wheel.push(time, item);
    expected.emplace(time, item);
    ASSERT_EQ(wheel.earliest(), expected.begin()->first);
    if (item % 5 != 0) continue;
    now += static_cast<Cycle>(random() % 40);
    wheel.drain(now, [&](Cycle due, int drained) {
      ASSERT_EQ(*expected.begin(), (std::pair<const Cycle, int>{due, drained}));
      expected.erase(expected.begin());
    });
    ASSERT_TRUE(expected.empty() || expected.begin()->first >= now);
    wheel.skip_to(now);
  }
}

}  // namespace
}  // namespace smsim
