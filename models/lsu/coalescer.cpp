#include "models/lsu/coalescer.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace smsim {
namespace {

constexpr int kWordBytes = 4;
constexpr int kMostLines = 4 * kLanes;
constexpr int kUnknownStackBytes = 1024;  // CUDA's default limit
constexpr std::uint64_t kFirstLocalLine = 0x6000'0000'0000 / kLineBytes;

// Gathers pieces into lines. A small table of hashes stands in for a search.
class LineSet {
 public:
  LineSet(std::vector<LineAccess>& lines, LsuKind kind)
      : lines_(&lines), first_(lines.size()), stores_(kind == LsuKind::kStore) {}

  // Neighbouring lanes usually share a line, so that is looked for once.
  template <class Address>
  void add(LaneMask lanes, int bytes, Address address_of) {
    const auto covered = static_cast<std::uint32_t>((1ULL << std::min(bytes, kSectorBytes)) - 1);
    while (lanes != 0) {
      std::uint64_t address = address_of(std::countr_zero(lanes));
      const std::uint64_t line = address / kLineBytes;
      const std::size_t index = find(line);
      unsigned sectors = 0;
      do {
        const unsigned sector = address / kSectorBytes % kSectorsPerLine;
        sectors |= 1U << sector;
        if (stores_) written_[index][sector] |= covered << address % kSectorBytes;
        lanes &= lanes - 1;
      } while (lanes != 0 && (address = address_of(std::countr_zero(lanes))) / kLineBytes == line);
      (*lines_)[first_ + index].sectors |= sectors;
    }
  }

  void mark_partial_sectors() {
    if (!stores_) return;
    for (std::size_t index = 0; first_ + index < lines_->size(); ++index) {
      LineAccess& line = (*lines_)[first_ + index];
      for_each_bit(line.sectors, [&](int sector) {
        line.partial |= unsigned{written_[index][sector] != ~0U} << sector;
        line.bytes += std::popcount(written_[index][sector]);
      });
    }
  }

  std::size_t find(std::uint64_t line) {
    for (std::uint8_t slot = line * 0x9e3779b97f4a7c15 >> 56;; ++slot) {
      if (table_[slot] == 0) {
        lines_->push_back({line});
        table_[slot] = static_cast<std::uint8_t>(lines_->size() - first_);
        if (stores_) written_[table_[slot] - 1] = {};
      } else if ((*lines_)[first_ + table_[slot] - 1].line != line) {
        continue;
      }
      return table_[slot] - 1;
    }
  }

 private:
  std::vector<LineAccess>* lines_;
  std::size_t first_;
  bool stores_;
  std::array<std::uint8_t, 256> table_{};
  std::array<std::array<std::uint32_t, kSectorsPerLine>, kMostLines> written_;  // a bit for each byte
};

void add_span(std::uint64_t begin, std::uint64_t end, bool stores, std::vector<LineAccess>& lines) {
  for (std::uint64_t line = begin / kLineBytes; line <= (end - 1) / kLineBytes; ++line) {
    const auto from = static_cast<unsigned>(std::max(begin, line * kLineBytes) - line * kLineBytes);
    const auto to = static_cast<unsigned>(std::min<std::uint64_t>(end - line * kLineBytes, kLineBytes));
    const unsigned first = from / kSectorBytes;
    const unsigned last = (to - 1) / kSectorBytes;
    const unsigned partial = unsigned{from % kSectorBytes != 0} << first | unsigned{to % kSectorBytes != 0} << last;
    lines.push_back({.line = line,
                     .sectors = static_cast<SectorMask>((2U << last) - (1U << first)),
                     .partial = static_cast<SectorMask>(stores ? partial : 0),
                     .bytes = static_cast<std::uint8_t>(to - from)});
  }
}

std::int32_t linear_stride(const Access& access) {
  std::int32_t stride = -1;
  if (access.pattern == Pattern::kLinear) std::memcpy(&stride, access.packed, sizeof stride);
  return stride;
}

}  // namespace

void coalesce_global(const Access& access, LsuKind kind, std::vector<LineAccess>& lines) {
  const bool atomic = kind == LsuKind::kAtomic || kind == LsuKind::kReduction;
  const std::int32_t stride = linear_stride(access);
  const LaneMask run = access.lanes >> std::countr_zero(access.lanes);
  if ((stride == access.bytes && (run & (run + 1)) == 0) || (stride == 0 && !atomic)) {
    const std::uint64_t last = access.base + static_cast<std::uint64_t>(stride) * (std::countr_one(run) - 1);
    return add_span(access.base, last + access.bytes, kind == LsuKind::kStore, lines);
  }
  const PerLane<std::uint64_t> addresses = access.addresses();
  const std::size_t first = lines.size();
  LineSet set(lines, kind);
  set.add(access.lanes, access.bytes, [&](int lane) { return addresses[lane]; });
  set.mark_partial_sectors();
  if (!atomic) return;
  // Each lane against the earlier ones of its line, which are usually none.
  std::array<LaneMask, kLanes> lanes_of{};
  for_each_bit(access.lanes, [&](int lane) {
    const std::size_t index = set.find(addresses[lane] / kLineBytes);
    std::uint8_t depth = 1;
    for_each_bit(lanes_of[index], [&](int other) { depth += static_cast<int>(addresses[other] == addresses[lane]); });
    lanes_of[index] |= 1U << lane;
    LineAccess& line = lines[first + index];
    line.depth = std::max(line.depth, depth);
    line.one_word = line.depth == std::popcount(lanes_of[index]);
  });
}

void coalesce_bypassing_copy(const Access& from, const Access& to, std::vector<LineAccess>& lines) {
  const PerLane<std::uint64_t> sources = from.addresses();
  const PerLane<std::uint64_t> targets = to.addresses();
  // For each request, the sector of shared memory that each of its sectors goes to.
  PerLane<std::array<std::uint64_t, kSectorsPerLine>> landings;
  PerLane<std::uint64_t> target_lines;
  const std::size_t first = lines.size();
  for_each_bit(from.lanes, [&](int lane) {
    const std::uint64_t line = sources[lane] / kLineBytes;
    const unsigned sector = sources[lane] / kSectorBytes % kSectorsPerLine;
    const std::uint64_t landing = targets[lane] / kSectorBytes;
    std::size_t index = 0;
    bool split = false;
    for (; first + index < lines.size(); ++index) {
      LineAccess& request = lines[first + index];
      if (request.line != line) continue;
      const bool fits = (request.sectors >> sector & 1) == 0 || landings[index][sector] == landing;
      if (fits && target_lines[index] == landing / kSectorsPerLine) break;
      split = request.split = true;
    }
    if (first + index == lines.size()) lines.push_back({.line = line, .split = split});
    lines[first + index].sectors |= 1U << sector;
    target_lines[index] = landing / kSectorsPerLine;
    landings[index][sector] = landing;
  });
}

void coalesce_local(const Access& access, LsuKind kind, std::uint64_t warp, int stack_bytes,
                    std::vector<LineAccess>& lines) {
  // Warps' stacks lie side by side, so they spread evenly over the caches' sets.
  const auto stack_lines =
      static_cast<std::uint64_t>((stack_bytes > 0 ? stack_bytes : kUnknownStackBytes) / kWordBytes);
  const auto line_of = [=](std::uint64_t offset) { return kFirstLocalLine + warp * stack_lines + offset / kWordBytes; };
  const int words = std::clamp(access.bytes / kWordBytes, 1, kMostLines / kLanes);
  if (linear_stride(access) == 0 && access.lanes == kAllLanes && access.bytes >= kWordBytes) {
    for (int word = 0; word < words; ++word) lines.push_back({line_of(access.base) + word, 0xf});
    return;
  }
  const PerLane<std::uint64_t> offsets = access.addresses();
  LineSet set(lines, kind);
  for (int word = 0; word < words; ++word) {
    set.add(access.lanes, std::min<int>(access.bytes, kWordBytes), [&](int lane) {
      const std::uint64_t within = std::uint64_t{kWordBytes} * lane + offsets[lane] % kWordBytes;
      return (line_of(offsets[lane]) + word) * kLineBytes + within;
    });
  }
  set.mark_partial_sectors();
}

}  // namespace smsim
