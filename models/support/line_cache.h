#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/support/cycle.h"
#include "models/support/host_cache.h"
#include "models/support/parameters.h"

namespace smsim {

struct LineCacheConfig {
  int sets = 0;
  int ways = 0;

  void declare(Parameters& parameters) {
    parameters.add("sets", &sets, {1, 65536}, "sets", "Sets, chosen by the low bits of the line's address.");
    parameters.add("ways", &ways, {1, 256}, "lines", "Lines in a set; the least recently used one leaves.");
  }
};

// The tags of a read-only cache, for instructions or constants.
class LineCache {
 public:
  struct Line {
    std::uint32_t address = ~0U;
    bool prefetched = false;  // and not yet asked for
    Cycle ready = 0;          // kNever while the time of its arrival is unknown
    std::uint64_t used = 0;   // the cache's count of uses, at the last
  };

  explicit LineCache(const LineCacheConfig& config)
      : sets_(config.sets), ways_(config.ways), lines_(static_cast<std::size_t>(sets_) * ways_) {}

  // Leaves the order of replacement alone.
  Line* peek(std::uint32_t address) {
    std::uint32_t& hint = hints_[address % hints_.size()];
    if (lines_[hint].address == address) return &lines_[hint];
    for (std::uint32_t place = first_of(address), end = place + ways_; place != end; ++place) {
      if (lines_[place].address == address) return &lines_[hint = place];
    }
    return nullptr;
  }

  // A pointer is good until the next `insert`.
  Line* use(std::uint32_t address) {
    Line* const line = peek(address);
    if (line != nullptr) line->used = ++uses_;
    return line;
  }
  Line* insert(const Line& line) {
    Line& oldest = *std::ranges::min_element(std::span(lines_).subspan(first_of(line.address), ways_), {}, &Line::used);
    oldest = line;
    oldest.used = ++uses_;
    hints_[line.address % hints_.size()] = static_cast<std::uint32_t>(&oldest - lines_.data());
    return &oldest;
  }
  void fill(std::uint32_t address, Cycle time) {
    if (Line* const line = peek(address)) line->ready = std::min(line->ready, time);
  }
  void prefetch() const { prefetch_all(lines_); }

 private:
  std::uint32_t first_of(std::uint32_t address) const { return address % sets_ * ways_; }

  std::uint32_t sets_;
  std::uint32_t ways_;
  std::uint64_t uses_ = 0;
  std::vector<Line> lines_;
  std::array<std::uint32_t, 32> hints_{};  // where such an address was last found, which spares most searches
};

}  // namespace smsim
