// The lines of an L1 data cache: fully associative, least recently used first to leave.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/memory/port.h"

namespace smsim {

class L1Tags {
 public:
  using Index = std::uint16_t;
  static constexpr Index kNone = 0;  // line 0 only anchors the order of use
  static constexpr std::uint64_t kNoAddress = ~std::uint64_t{0} >> 8;

  struct Line {
    std::uint64_t address : 56 = kNoAddress;
    SectorMask valid : 4 = 0;
    SectorMask pending : 4 = 0;  // a line with any is out of the order of use, and cannot be replaced
    Index chained = kNone;
    Index older = kNone;
    Index newer = kNone;
    std::uint16_t waiters = 0;  // the owner's to use
  };

  explicit L1Tags(int lines)
      : lines_(lines + 1),
        buckets_(std::bit_ceil(static_cast<unsigned>(2 * lines))),
        shift_(64 - std::countr_zero(buckets_.size())) {
    for (int index = 1; index <= lines; ++index) append(static_cast<Index>(index));
  }

  Line& operator[](Index index) { return lines_[index]; }

  Index find(std::uint64_t address) {
    Index index = bucket(address);
    while (index != kNone && lines_[index].address != address) index = lines_[index].chained;
    return index;
  }

  void touch(Index index) {
    if (lines_[index].pending != 0) return;
    detach(index);
    append(index);
  }

  bool has_victim() const { return lines_[kNone].newer != kNone; }
  // With kNoAddress, `find` never gives the line.
  Index allocate(std::uint64_t address) {
    const Index index = lines_[kNone].newer;
    forget(index);
    touch(index);
    lines_[index].address = address;
    if (address != kNoAddress) lines_[index].chained = std::exchange(bucket(address), index);
    return index;
  }

  void expect(Index index, SectorMask sectors) {
    if (lines_[index].pending == 0) detach(index);
    lines_[index].pending |= sectors;
  }
  void fill(Index index, SectorMask sectors) {
    lines_[index].valid |= sectors;
    lines_[index].pending &= ~sectors;
    if (lines_[index].pending == 0) append(index);
  }

  // Sectors on their way still reach those who wait for them.
  void forget(Index index) {
    Line& line = lines_[index];
    line.valid = 0;
    if (line.address == kNoAddress) return;
    Index* link = &bucket(line.address);
    while (*link != index) link = &lines_[*link].chained;
    *link = line.chained;
    line.address = kNoAddress;
  }
  int size() const { return static_cast<int>(lines_.size()) - 1; }

 private:
  Index& bucket(std::uint64_t address) { return buckets_[address * 0x9e3779b97f4a7c15 >> shift_]; }
  void detach(Index index) {
    const Line& line = lines_[index];
    lines_[line.older].newer = line.newer;
    lines_[line.newer].older = line.older;
  }
  void append(Index index) {
    lines_[index].older = std::exchange(lines_[kNone].older, index);
    lines_[index].newer = kNone;
    lines_[lines_[index].older].newer = index;
  }

  std::vector<Line> lines_;
  std::vector<Index> buckets_;
  int shift_;
};

}  // namespace smsim
