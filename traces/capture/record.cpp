#include "traces/capture/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace smsim::capture {

std::string Region::name() const {
  return place == Place::kVariable ? symbol : fmt::format("{}_{:x}", kPlaceNames[static_cast<int>(place)], address);
}

void note_prefetch(Extents& prefetched, std::uint64_t address, std::uint64_t bytes, bool to_gpu) {
  if (to_gpu) {
    prefetched[address] = std::max(prefetched[address], bytes);
  } else {
    prefetched.erase(prefetched.lower_bound(address), prefetched.lower_bound(address + bytes));
  }
}

std::optional<int> carve_out_of_cache(int preference) {
  constexpr std::array<std::optional<int>, 4> kPercentages{std::nullopt, 100, 0, 50};  // none, shared, L1, equal
  return kPercentages.at(preference);
}

bool points_into(std::string_view bytes, const Region& region) {
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if (region.holds(word)) return true;
  }
  return false;
}

}  // namespace smsim::capture
