// A warp's stream records only what the code cannot tell: an instruction with no record follows the one before it,
// with the same lanes, all enabled. A record opens with a byte that holds its tag (low four bits) and how many
// instructions have completed since the last record (high four bits; 15 means that a varint follows with the rest).
// It describes the instruction that completes next. Varints are LEB128, zigzagged where signed.
#pragma once

#include <bit>
#include <cstdint>

namespace smsim::stream {

static_assert(std::endian::native == std::endian::little, "streams hold little-endian words");

// Stored in traces: only append.
enum class Tag : std::uint8_t {
  kPause,        // the stream goes on in the next piece
  kEnd,          // the warp has exited
  kJump,         // signed varint: instructions skipped
  kSwitch,       // the same, then the 32-bit mask of the active lanes
  kGuardNone,    // no lane is enabled
  kGuard,        // 32-bit mask of the enabled lanes
  kAccess,       // byte: space | log2(bytes) << 2 | pattern << 5; signed varint: base less that space's last; offsets
  kAccessLanes,  // 32-bit mask, where it is not the enabled lanes; then as kAccess
  kNote,         // byte: kind; varint: count; that many varints
};

inline constexpr std::uint64_t kLongAdvance = 15;

constexpr std::uint64_t zigzag(std::uint64_t difference) { return difference << 1 ^ (0 - (difference >> 63)); }
constexpr std::uint64_t unzigzag(std::uint64_t code) { return code >> 1 ^ (0 - (code & 1)); }

}  // namespace smsim::stream
