#include "models/memory/address_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace smsim {
namespace {

constexpr std::uint64_t kFirstLine = 0x7f0000000000 / 128;

// The busiest slice's share of `count` lines, relative to an even one.
double imbalance(std::uint64_t stride, int count) {
  const AddressMap map(2, 40, 320);
  std::vector<int> lines(80);
  for (int i = 0; i < count; ++i) {
    const L2Place place = map.locate(kFirstLine + i * stride);
    ++lines.at(place.slice * 2 + place.home);
  }
  return *std::max_element(lines.begin(), lines.end()) * 80.0 / count;
}

TEST(AddressMap, FourKiBLieInEightSlicesOfOnePartition) {
  const AddressMap map(2, 40, 320);
  std::set<int> homes;
  std::set<int> slices;
  for (std::uint64_t line = 0; line < 32; ++line) {
    homes.insert(map.locate(line).home);
    slices.insert(map.locate(line).slice);
  }
  EXPECT_EQ(homes.size(), 1);
  EXPECT_EQ(slices.size(), 8);
}

TEST(AddressMap, ARunOfAddressesLoadsAllSlicesAlike) { EXPECT_LT(imbalance(1, 8192), 1.06); }

TEST(AddressMap, NoPowerOfTwoStrideCampsOnASlice) {
  for (std::uint64_t stride = 2; stride <= 1 << 14; stride *= 2) EXPECT_LT(imbalance(stride, 32768), 1.25) << stride;
}

TEST(AddressMap, NoTwoLinesShareAPlace) {
  for (const auto& [partitions, slices, sets] : {std::tuple{2, 40, 320}, {2, 47, 320}, {1, 3, 7}, {1, 1, 4}}) {
    const AddressMap map(partitions, slices, sets);
    std::set<std::tuple<int, std::uint32_t, int>> places;
    for (std::uint64_t line = kFirstLine; line < kFirstLine + 50000; ++line) {
      const L2Place place = map.locate(line);
      ASSERT_TRUE(place.slice < slices && std::cmp_less(place.set, sets) && place.home < partitions && place.tag != 0);
      ASSERT_TRUE(places.emplace(place.slice, place.set, place.tag).second) << slices << " slices, line " << line;
    }
  }
}

}  // namespace
}  // namespace smsim
