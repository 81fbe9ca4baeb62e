// Where an SM or a GPC's cache meets the interconnect. Only these timestamped messages cross.
#pragma once

#include <cstdint>
#include <vector>

#include "models/support/cycle.h"

namespace smsim {

inline constexpr int kLineBytes = 128;
inline constexpr int kSectorBytes = 32;
inline constexpr int kSectorsPerLine = kLineBytes / kSectorBytes;

using SectorMask = std::uint8_t;

enum class RequestKind : std::uint8_t {
  kRead,
  kWrite,      // its reply carries no data and says that the write is ordered
  kReduction,  // an atomic whose reply is like a write's
  kAtomic,     // its reply carries data
};

struct MemoryRequest {
  Cycle time = 0;          // when it is ready to leave the sender
  std::uint64_t line = 0;  // address / kLineBytes
  std::uint32_t token = 0;
  RequestKind kind = RequestKind::kRead;
  SectorMask sectors = 0;
  SectorMask partial = 0;  // of a write: the sectors that it does not cover whole
  std::uint8_t depth = 1;  // of an atomic or reduction: the most lanes that name one word
  bool one_word = false;   // of an atomic or reduction: all its lanes name the same word
  bool floating = false;   // of an atomic or reduction: it adds floating-point numbers
  bool half_rate = false;  // of an atomic or reduction: it compares and swaps, or adds doubles
  bool alone = false;      // of a read: it cannot share a reply with others
  std::uint8_t bytes = 0;  // of a write
};

// How far a request had to go. Only observers ask.
enum class Level : std::uint8_t {
  kL1,
  kL2,
  kFarL2,    // the other partition
  kPending,  // L2 was already getting it for another reader
  kDram,
};

// Every request gets exactly one.
struct MemoryReply {
  Cycle time = 0;           // when its last sector has reached the sender
  std::uint32_t token = 0;  // the request's
  Level level = Level::kL2;
};

struct alignas(64) MemoryPort {
  std::vector<MemoryRequest> requests;  // the sender appends, in time order; the memory system removes
  std::vector<MemoryReply> replies;     // the memory system appends, in time order; the sender removes
};

}  // namespace smsim
