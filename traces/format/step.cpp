#include "traces/format/step.h"

#include <cstring>

namespace smsim {
namespace {

template <class T, std::size_t kCount>
std::array<T, kCount> unpack(const std::uint8_t* packed) {
  std::array<T, kCount> values;
  std::memcpy(values.data(), packed, sizeof values);
  return values;
}

template <class Offset>
void add_offsets(const Access& access, PerLane<std::uint64_t>& addresses) {
  const auto offsets = unpack<Offset, kLanes>(access.packed);
  for (int lane = 0; lane < kLanes; ++lane) addresses[lane] = access.base + std::int64_t{offsets[lane]};
}

}  // namespace

PerLane<std::uint64_t> Access::addresses() const {
  PerLane<std::uint64_t> addresses;
  switch (pattern) {
    case Pattern::kLinear: {
      const std::int64_t stride = unpack<std::int32_t, 1>(packed)[0];
      const std::uint64_t origin = base - stride * std::countr_zero(lanes);
      for (int lane = 0; lane < kLanes; ++lane) addresses[lane] = origin + stride * lane;
      break;
    }
    case Pattern::kBitwise: {
      addresses[0] = base;
      int filled = 1;
      for (const std::int64_t stride : unpack<std::int32_t, 5>(packed)) {
        for (int lane = 0; lane < filled; ++lane) addresses[filled + lane] = addresses[lane] + stride;
        filled *= 2;
      }
      break;
    }
    case Pattern::kOffsets16:
      add_offsets<std::int16_t>(*this, addresses);
      break;
    case Pattern::kOffsets32:
      add_offsets<std::int32_t>(*this, addresses);
      break;
    case Pattern::kOffsets64:
      add_offsets<std::int64_t>(*this, addresses);
      break;
  }
  return addresses;
}

}  // namespace smsim
