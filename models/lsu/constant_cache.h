// A first-level constant cache. Each sub-core has one for operands and ULDC, and the SM another for LDC.
#pragma once

#include <cstdint>

#include "models/core/gpc_cache.h"
#include "models/support/line_cache.h"

namespace smsim {

struct ConstantCacheConfig {
  LineCacheConfig tags;
  int line_bytes = 0;

  void declare(Parameters& parameters) {
    tags.declare(parameters);
    parameters.add("line_bytes", &line_bytes, {16, kLineBytes}, "bytes", "The size of a line.");
  }
};

class ConstantCache {
 public:
  // A reply goes only to the cache that asked, which is named in the low bits of the line's address.
  static constexpr std::uint32_t kOwners = 16;
  static constexpr std::uint32_t kOwnedBySm = kOwners - 1;

  // `owner` is a sub-core's number, or kOwnedBySm.
  ConstantCache(const ConstantCacheConfig& config, GpcLink& link, std::uint32_t owner)
      : tags_(config.tags), link_(&link), line_bytes_(config.line_bytes), owner_(owner) {}

  // `address` is bank << 16 | offset.
  std::uint32_t line_of(std::uint32_t address) const { return address / line_bytes_; }

  // On a miss, asks the GPC's cache unless that has been done.
  bool hits(std::uint32_t line, Cycle now) {
    if (const LineCache::Line* const present = tags_.use(line)) return present->ready != kNever;
    tags_.insert({.address = line, .ready = kNever});
    link_->request(kConstantBase + line * line_bytes_ + owner_, now);
    return false;
  }
  void fill(std::uint32_t line, Cycle now) { tags_.fill(line, now); }
  void prefetch() const { tags_.prefetch(); }

 private:
  LineCache tags_;
  GpcLink* link_;
  std::uint32_t line_bytes_;
  std::uint32_t owner_;
};

}  // namespace smsim
