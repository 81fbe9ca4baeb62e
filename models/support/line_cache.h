#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/support/cycle.h"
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
  };

  explicit LineCache(const LineCacheConfig& config)
      : sets_(config.sets), ways_(config.ways), lines_(static_cast<std::size_t>(sets_) * ways_) {}

  // Leaves the order of replacement alone.
  Line* peek(std::uint32_t address) { return search(set_of(address), address); }

  // A pointer is good until the next `use` or `insert`.
  Line* use(std::uint32_t address) {
    Line* const set = set_of(address);
    Line* const line = search(set, address);
    return line == nullptr ? nullptr : promote(set, line, *line);
  }
  Line* insert(const Line& line) {
    Line* const set = set_of(line.address);
    return promote(set, set + ways_ - 1, line);
  }
  void fill(std::uint32_t address, Cycle time) {
    if (Line* const line = peek(address)) line->ready = std::min(line->ready, time);
  }

 private:
  Line* set_of(std::uint32_t address) { return &lines_[static_cast<std::size_t>(address % sets_) * ways_]; }
  Line* search(Line* set, std::uint32_t address) const {
    for (Line* line = set; line != set + ways_; ++line) {
      if (line->address == address) return line;
    }
    return nullptr;
  }
  // A set is kept in order of use, latest first.
  static Line* promote(Line* set, Line* from, Line line) {
    for (Line* place = set; place <= from; ++place) std::swap(*place, line);
    return set;
  }

  std::uint32_t sets_;
  std::uint32_t ways_;
  std::vector<Line> lines_;
};

}  // namespace smsim
