#include "models/lsu/data_banks.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace smsim {
namespace {

bool neighbours_share(const PerLane<std::uint32_t>& words, LaneMask lanes, int distance) {
  bool shared = true;
  for_each_bit(lanes, [&](int lane) {
    const int other = lane ^ distance;
    shared &= (lanes >> other & 1) == 0 || words[other] == words[lane];
  });
  return shared;
}

}  // namespace

DataBanks::DataBanks(const DataBanksConfig& config)
    : banks_(config.banks),
      word_shift_(std::countr_zero(static_cast<unsigned>(config.bank_bytes))),
      all_lanes_(config.conflicts == "all_lanes") {}

Wavefronts DataBanks::wavefronts(const Access& access, Sharing sharing) {
  if (access.pattern > Pattern::kBitwise) return count(access, sharing);
  const auto load = [&](auto word, std::size_t offset) -> std::uint64_t {
    std::memcpy(&word, access.packed + offset, sizeof word);
    return word;
  };
  const std::size_t apart = access.pattern == Pattern::kLinear ? 0 : 4;
  const std::uint64_t first = load(std::uint32_t{}, 0);
  const std::uint64_t middle = load(std::uint32_t{}, apart) << 32 | load(std::uint32_t{}, 2 * apart);
  const std::uint64_t last = load(std::uint32_t{}, 3 * apart) << 32 | load(std::uint32_t{}, 4 * apart);
  const std::uint64_t within_word = access.base & ((1U << word_shift_) - 1);
  const std::uint64_t shape = std::uint64_t{access.lanes} << 32 | within_word << 24 |
                              std::uint64_t{access.bytes} << 16 | static_cast<unsigned>(access.pattern) << 8 |
                              static_cast<unsigned>(sharing);
  const std::uint64_t hash = (shape + first * 3 + middle * 5 + last * 7) * 0x9e3779b97f4a7c15;
  Known& known = known_[(hash >> 56) % known_.size()];
  if (((known.shape ^ shape) | (known.strides[0] ^ first) | (known.strides[1] ^ middle) | (known.strides[2] ^ last)) !=
      0) {
    known = {{first, middle, last}, shape, count(access, sharing)};
  }
  return known.wavefronts;
}

Wavefronts DataBanks::count(const Access& access, Sharing sharing) const {
  const PerLane<std::uint64_t> addresses = access.addresses();
  PerLane<std::uint32_t> words;
  for (int lane = 0; lane < kLanes; ++lane) words[lane] = static_cast<std::uint32_t>(addresses[lane] >> word_shift_);
  const int words_per_lane = std::clamp(access.bytes >> word_shift_, 1, banks_);
  int group_lanes = std::min(banks_ / words_per_lane, kLanes);
  Wavefronts result{.passes = static_cast<std::uint8_t>(std::max(access.bytes / 4, 1))};
  if (sharing == Sharing::kFreeInPairs && result.passes > 1 &&
      (neighbours_share(words, access.lanes, 1) || neighbours_share(words, access.lanes, 2))) {
    group_lanes = std::min(2 * group_lanes, kLanes);
    result.passes /= 2;
  }
  result.group = static_cast<std::uint8_t>(group_lanes);
  for (int first = 0; first < kLanes; first += group_lanes) {
    const LaneMask group = access.lanes & kAllLanes >> (kLanes - group_lanes) << first;
    if (group == 0) continue;
    result.count += deepest_bank(words, group, words_per_lane, sharing);
    ++result.ideal;
  }
  if (all_lanes_) {
    result.count = static_cast<std::uint8_t>(deepest_bank(words, access.lanes, words_per_lane, sharing));
    result.ideal = std::min(result.ideal, result.count);
  }
  return result;
}

// A wide access is aligned, so its first word stands for the others.
int DataBanks::deepest_bank(const PerLane<std::uint32_t>& words, LaneMask group, int words_per_lane,
                            Sharing sharing) const {
  std::array<LaneMask, DataBanksConfig::kMostBanks> rows{};  // for each bank, a lane for each distinct word
  std::array<std::uint8_t, DataBanksConfig::kMostBanks> depth{};
  const std::uint32_t bank_bits = (banks_ - 1) & ~(words_per_lane - 1);
  int deepest = 0;
  for_each_bit(group, [&](int lane) {
    const std::uint32_t bank = words[lane] & bank_bits;
    if (sharing != Sharing::kSerial) {
      for (LaneMask others = rows[bank]; others != 0; others &= others - 1) {
        if (words[std::countr_zero(others)] == words[lane]) return;
      }
      rows[bank] |= LaneMask{1} << lane;
    }
    deepest = std::max<int>(deepest, ++depth[bank]);
  });
  return deepest;
}

}  // namespace smsim
