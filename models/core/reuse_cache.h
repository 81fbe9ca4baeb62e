// The operand reuse cache: one register for each bank and source position, filled where the compiler flags it
// (Huerta et al., MICRO 2025; the reuse_* probes).
#pragma once

#include <array>
#include <cstdint>

#include "models/core/micro_op.h"

namespace smsim {

class ReuseCache {
 public:
  static constexpr int kMostBanks = 16;
  static constexpr std::size_t kSlots = std::size_t{3} * kMostBanks;

  // Any read of a slot empties it, hit or miss, unless that read is flagged too.
  bool read(int warp, RegisterRead operand) {
    std::uint16_t& slot = slots_[operand.latch];
    const auto tag = static_cast<std::uint16_t>((warp + 1) << 8 | operand.reg);
    const bool hit = slot == tag;
    slot = tag & -static_cast<int>(operand.keep);
    return hit;
  }
  void drop_if(bool dropped, RegisterRead operand) { slots_[operand.latch] &= int{dropped} - 1; }

 private:
  std::array<std::uint16_t, kSlots> slots_{};
};

}  // namespace smsim
