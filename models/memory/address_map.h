// Which slice and set of L2 hold a line.
//
// An H100 keeps each 4 KiB in one partition and deals it to eight slices, 512 bytes each, and any long run of addresses
// loads all slices alike. Its hash takes physical addresses, which a trace lacks; this one has the same properties.
#pragma once

#include <cstdint>

namespace smsim {

// Spreads every bit of `value` over the high bits of the result.
constexpr std::uint32_t scramble(std::uint32_t value) {
  value *= 0x9e3779b1;
  return (value ^ value >> 15) * 0x85ebca6b;
}

// From 0 to range - 1.
constexpr std::uint32_t hash_below(std::uint32_t value, std::uint32_t range) {
  return static_cast<std::uint32_t>(std::uint64_t{scramble(value)} * range >> 32);
}

struct L2Place {
  std::uint32_t set = 0;   // the four lines of a chunk lie in an aligned run of sets, under one tag
  std::uint16_t tag = 0;   // never 0
  std::uint8_t slice = 0;  // within either partition
  std::uint8_t home = 0;   // the partition that the line's DRAM hangs on
};

class AddressMap {
 public:
  // `partitions` is 1 or 2, and `slices` counts those of one partition.
  AddressMap(int partitions, int slices, int sets) : partition_bits_(partitions - 1), slices_(slices), sets_(sets) {}

  L2Place locate(std::uint64_t line) const {
    const auto low = static_cast<std::uint32_t>(line);
    const std::uint32_t folded = low ^ (scramble(static_cast<std::uint32_t>(line >> 32)) & ~63U);
    const std::uint32_t page = folded >> 5;
    const std::uint32_t page_group = page >> partition_bits_;
    const std::uint32_t home = (page ^ scramble(page_group) >> 31) & partition_bits_;
    const std::uint32_t chunk = page_group << 3 | (low >> 2 & 6) | (low >> 1 & 1);
    // Each stripe gives every slice one chunk, and each sweep gives every set one line, from a hashed start.
    const std::uint32_t stripe = chunk / slices_;
    const std::uint32_t dealt = wrap(chunk % slices_ + hash_below(stripe, slices_), slices_);
    const std::uint32_t slice = wrap(dealt + home * (slices_ / 2), slices_);
    const std::uint32_t in_slice = stripe << 2 | (low >> 1 & 2) | (low & 1);
    const std::uint32_t sweep = in_slice / sets_ << partition_bits_ | home;
    const std::uint32_t first_set = hash_below(sweep + (slice << 24), sets_) & ~3U;
    return {.set = wrap(in_slice % sets_ + first_set, sets_),
            .tag = static_cast<std::uint16_t>(sweep % kTags + 1),
            .slice = static_cast<std::uint8_t>(slice),
            .home = static_cast<std::uint8_t>(home)};
  }

 private:
  // Lines alias only this many sweeps apart, which is 2048 times the size of L2 or more.
  static constexpr std::uint32_t kTags = 0xffff;

  static std::uint32_t wrap(std::uint32_t value, std::uint32_t range) { return value < range ? value : value - range; }

  std::uint32_t partition_bits_;
  std::uint32_t slices_;
  std::uint32_t sets_;
};

}  // namespace smsim
