// One dynamic instruction of a warp, as a stream describes it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "traces/support/lanes.h"

namespace smsim {

// Generic addresses are resolved before they are recorded. Stored in traces: only append.
enum class Space : std::uint8_t {
  kGlobal,
  kShared,    // rank in the cluster << 24 | offset
  kLocal,     // offset in the thread's own window
  kConstant,  // bank << 16 | offset; recorded only where a register forms the address
};
inline constexpr int kSpaces = 4;

// How the lanes' offsets from the base are packed. Stored in traces: only append.
enum class Pattern : std::uint8_t {
  kLinear,   // one 32-bit stride from lane to lane
  kBitwise,  // five 32-bit strides, one for each bit of the lane number
  kOffsets16,
  kOffsets32,
  kOffsets64,
};
inline constexpr std::array<std::size_t, 5> kPatternBytes{4, 20, 64, 128, 256};

struct Access {
  Space space = Space::kGlobal;
  Pattern pattern = Pattern::kLinear;
  std::uint8_t bytes = 0;  // of each lane
  LaneMask lanes = 0;      // never empty
  std::uint64_t base = 0;  // the address of the first lane in `lanes`
  const std::uint8_t* packed = nullptr;

  // Lanes outside `lanes` get addresses that mean nothing.
  PerLane<std::uint64_t> addresses() const;
};

// Operands other than addresses that decide timing. Stored in traces: only append. Later versions may add words.
enum class NoteKind : std::uint8_t {
  kBarrier,       // id, threads expected (0: the whole block). On every BAR that some lane executes
  kSleep,         // nanoseconds
  kGlobalSignal,  // an address for each write that this instruction makes to a word that a wait may read
  kGlobalWait,    // pairs of address and count: the load sees the word only after so many of its signals
  kSharedSignal,  // the same two for the block's shared memory
  kSharedWait,
  // async_notes.h has the words of these.
  kMbarrierInit,
  kMbarrierArrival,
  kMbarrierWait,
  kCopy,
  kMma,
  kMmaCommit,
  kTmemTransfer,
  kTmemAllocation,
  kRegisterLimit,
  kTexels,       // texel_note.h
  kMatchGroups,  // the distinct values that MATCH.ANY found, where there are several
};

struct Note {
  NoteKind kind = NoteKind::kBarrier;
  std::vector<std::uint64_t> words;
};

struct Step {
  static constexpr int kMostAccesses = 3;  // a generic access may touch three spaces

  std::uint32_t index = 0;  // of the static instruction
  LaneMask active = 0;      // lanes on this path
  LaneMask enabled = 0;     // those of them whose guard holds
  bool jumped = false;      // `index` does not follow from the last step, or `active` changed
  std::uint8_t access_count = 0;
  std::uint8_t note_count = 0;
  std::array<Access, kMostAccesses> access_slots;
  std::vector<Note> note_slots;  // kept from step to step, so that reading allocates nothing

  std::span<const Access> accesses() const { return {access_slots.data(), access_count}; }
  std::span<const Note> notes() const { return {note_slots.data(), note_count}; }
  const Note* find(NoteKind kind) const {
    for (const Note& note : notes()) {
      if (note.kind == kind) return &note;
    }
    return nullptr;
  }
};

}  // namespace smsim
