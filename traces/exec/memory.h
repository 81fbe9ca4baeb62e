// A warp's access to memory: from its lanes' addresses to the host's bytes, checked and recorded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "traces/exec/decoder.h"
#include "traces/exec/warp.h"

namespace smsim::exec {

// What an opcode's addresses mean. The first three are the spaces of the same name.
enum class Window : std::uint8_t { kGlobal, kShared, kLocal, kGeneric };

enum class Intent : std::uint8_t { kRead, kWrite };

struct Located {
  // Lanes that take no part point at bytes that may be read, so that a load needs no branches.
  PerLane<std::byte*> bytes;
  // As recorded in the stream, for lanes in global or shared memory.
  Addresses addresses;
  LaneMask global = 0;
  LaneMask shared = 0;
};

// The usual access: every lane in one buffer, one block's shared memory or the stack.
struct Nearby {
  std::byte* first = nullptr;
  alignas(32) StreamWriter::Offsets offsets;  // of each lane's bytes from `first`; those of idle lanes may be read too
  std::int32_t stride = StreamWriter::kNoStride;
  Window window = Window::kGlobal;  // never generic
  std::uint64_t address = 0;        // the first lane's
};

// Like locate(), but faster. Returns false, and has done nothing, unless the access is of that kind.
bool locate_nearby(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
                   Nearby& nearby);

Addresses addresses_of(const Warp& warp, const AddressOperand& operand);

// Finds `size` bytes for each of `lanes`, of which there is at least one, and records the access. Throws Fault if one
// is misaligned or out of bounds.
void locate(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
            Located& located);
// The same for addresses that no operand spells out, given in `located`.
void locate(Warp& warp, Window window, int size, LaneMask lanes, Intent intent, Located& located);

// Bytes of the cluster's shared memory, unrecorded. Throws Fault if they are out of bounds.
std::byte* shared_bytes_at(Warp& warp, std::uint64_t address, std::uint64_t size);
// The same for one lane's aligned read of at most 16 bytes in any window.
const std::byte* generic_bytes_at(Warp& warp, std::uint64_t address, std::uint64_t size, int lane);
// The window that a generic address lies in.
Window window_of(std::uint64_t address);

// For an instruction that is Op::polled: notes how many signals each word has had.
void note_waits(Warp& warp, const Located& located);
// For a write that a wait may read: counts and notes a signal for each of `lanes`.
void note_signals(Warp& warp, const Located& located, LaneMask lanes);

}  // namespace smsim::exec
