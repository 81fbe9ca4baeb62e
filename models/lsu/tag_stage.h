// L1's tag stage looks up one line in each of its banks a cycle. The banks are hashed, so strides that are powers of
// two do not collide (the tag_lines* probes and pattern/tags/* sequences).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "models/lsu/lsu_request.h"
#include "models/support/parameters.h"

namespace smsim {

struct TagStageConfig {
  static constexpr int kMostBanks = 32;

  int banks = 0;

  void declare(Parameters& parameters) {
    parameters.add("banks", &banks, {1, kMostBanks}, "banks", "Tags looked up in a cycle; a power of two.");
  }
};

class TagStage {
 public:
  explicit TagStage(const TagStageConfig& config) : bits_(std::countr_zero(static_cast<unsigned>(config.banks))) {}

  // The exclusive or of the line address's digits.
  int bank_of(std::uint64_t line) const {
    if (bits_ == 0) return 0;
    for (int shift = bits_; shift < 64; shift *= 2) line ^= line >> shift;
    return static_cast<int>(line & ((1U << bits_) - 1));
  }

  int wavefronts(std::span<const LineAccess> lines) const {
    if (lines.size() <= 1) return 1;
    std::array<std::uint8_t, TagStageConfig::kMostBanks> depth{};
    int deepest = 0;
    for (const LineAccess& access : lines) deepest = std::max<int>(deepest, ++depth[bank_of(access.line)]);
    return deepest;
  }

  Cycle free_at() const { return free_at_; }
  void accept(int wavefronts, Cycle now) {
    free_at_ = now + wavefronts;
    busy_cycles_ += wavefronts;
  }
  std::uint64_t busy_cycles() const { return busy_cycles_; }

 private:
  int bits_;
  Cycle free_at_ = 0;
  std::uint64_t busy_cycles_ = 0;
};

}  // namespace smsim
