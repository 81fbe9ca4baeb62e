#pragma once

#include <array>
#include <cstdint>

#include "models/memory/port.h"

namespace smsim {

// A request on its way through the memory system, and then its reply.
struct Packet {
  std::uint64_t line = 0;
  std::uint32_t token = 0;
  std::uint16_t port = 0;
  RequestKind kind = RequestKind::kRead;
  SectorMask sectors = 0;
  SectorMask partial = 0;
  std::uint8_t depth = 1;
};

constexpr int sector_count(SectorMask sectors) {
  constexpr std::array<std::uint8_t, 16> kCounts{0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
  return kCounts[sectors];
}

constexpr int sectors_sent(RequestKind kind, SectorMask sectors) {
  return kind == RequestKind::kRead ? 0 : sector_count(sectors);
}

constexpr int sectors_returned(RequestKind kind, SectorMask sectors) {
  return kind == RequestKind::kRead || kind == RequestKind::kAtomic ? sector_count(sectors) : 0;
}

}  // namespace smsim
