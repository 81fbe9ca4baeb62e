#pragma once

#include <cstdint>

#include "models/memory/port.h"

namespace smsim {

constexpr int sector_count(SectorMask sectors) { return static_cast<int>(0x4332322132212110 >> sectors * 4 & 0xf); }

// The sector-sized pieces in which a request's data travels. A byte mask takes one of its own. Lanes that name the same
// word go in separate passes, and a pass of one word fits a single flit.
constexpr int flits_to_send(const MemoryRequest& request) {
  const int sectors = sector_count(request.sectors);
  if (request.kind == RequestKind::kRead) return 0;
  if (request.kind == RequestKind::kWrite) return sectors + (request.partial != 0 ? 1 : 0);
  return request.depth * (request.one_word ? 1 : sectors + 1);
}

// A request on its way through the memory system, and then its reply.
struct Packet {
  std::uint64_t line = 0;
  std::uint32_t token = 0;
  std::uint16_t port = 0;
  RequestKind kind = RequestKind::kRead;
  SectorMask sectors = 0;
  SectorMask partial = 0;
  std::uint8_t depth = 1;
  bool floating : 1 = false;
  bool half_rate : 1 = false;   // and it has more than one word
  bool shareable = false;       // other readers may join it
  bool multicast = false;       // its reply shares a flight to the GPC with an earlier one
  std::uint16_t flits_out = 0;  // on the way to L2
  std::uint8_t flits_in = 0;    // and on the way back
  Level level = Level::kL2;

  static Packet of(const MemoryRequest& request, int port) {
    const int sectors = sector_count(request.sectors);
    const bool returns_data = request.kind == RequestKind::kRead || request.kind == RequestKind::kAtomic;
    return {.line = request.line,
            .token = request.token,
            .port = static_cast<std::uint16_t>(port),
            .kind = request.kind,
            .sectors = request.sectors,
            .partial = request.partial,
            .depth = request.depth,
            .floating = request.floating,
            .half_rate = request.half_rate && !request.one_word,
            .shareable = !request.alone,
            .flits_out = static_cast<std::uint16_t>(flits_to_send(request)),
            .flits_in = static_cast<std::uint8_t>(returns_data ? sectors : 0)};
  }
};

}  // namespace smsim
