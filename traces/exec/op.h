// The compact record that each static instruction is lowered to.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "traces/support/lanes.h"

namespace smsim::exec {

using Word = std::uint32_t;
using Words = PerLane<Word>;
using Addresses = PerLane<std::uint64_t>;

// A row holds one register of every lane. A uniform register is a row of equal lanes, so both datapaths share handlers.
using Row = std::uint16_t;
inline constexpr Row kWidestOperand = 8;  // rows that RZ or a discarded result may span
inline constexpr Row kMostStaged = 8;
inline constexpr Row kZeroRow = 0;
inline constexpr Row kSinkRow = kZeroRow + kWidestOperand;
inline constexpr Row kStagingRow = kSinkRow + kWidestOperand;
inline constexpr Row kFirstRegisterRow = kStagingRow + kMostStaged;

// P0 to P6, PT, UP0 to UP6, UPT, then a place for discarded results.
inline constexpr std::uint8_t kTrue = 7;
inline constexpr std::uint8_t kFirstUniformPredicate = 8;
inline constexpr std::uint8_t kSinkPredicate = 16;

struct Predicate {
  std::uint8_t index = kTrue;
  bool invert = false;
};
inline constexpr Predicate kFalse{kTrue, true};

// An immediate, a constant, or a negated, inverted or absolute register. The interpreter writes it to a staging row
// first, so a handler sees nothing but rows.
struct Staged {
  Word keep = ~Word{0};
  Word flip = 0;
  Word add = 0;
  Row row = kZeroRow;

  Word operator()(Word word) const { return ((word & keep) ^ flip) + add; }
};

struct Warp;
struct Op;

// Executes an instruction for the lanes whose guard holds, of which there is at least one.
using Handler = void (*)(Warp&, const Op&, LaneMask);

struct Op {
  static constexpr std::size_t kDetailBytes = 24;

  Handler run = nullptr;
  std::array<Row, 6> in{};  // a 64-bit value takes two entries; a fragment or vector one, its first row
  Row out = kSinkRow;
  Predicate guard;
  std::array<Predicate, 3> conditions{};
  std::array<std::uint8_t, 2> verdicts{kSinkPredicate, kSinkPredicate};  // the predicates that it writes
  std::uint8_t stall = 0;
  std::uint8_t staged_count = 0;
  bool uniform = false;     // runs on every lane, whichever are active
  bool polled = false;      // reads what a wait waits for
  bool heads_wait = false;  // each pass of a wait starts here
  bool in_wait = false;     // a failed pass may run it
  std::uint32_t first_staged = 0;
  std::array<std::byte, kDetailBytes> detail_bytes{};

  // What the opcode's own lowering left with Decoder::details.
  template <class Details>
  Details details() const {
    static_assert(sizeof(Details) <= kDetailBytes && std::is_trivially_copyable_v<Details>);
    Details value;
    std::memcpy(static_cast<void*>(&value), detail_bytes.data(), sizeof value);
    return value;
  }
};

// What a handler throws. The interpreter adds the kernel, block, warp and instruction.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace smsim::exec
