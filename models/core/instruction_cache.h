// Instruction fetch: a small L0 cache in each sub-core, which looks one line ahead, and the SM's cache behind them,
// whose prefetcher streams from the GPC's cache (the fetch/*, loop/* and cold/* sequences).
#pragma once

#include <cstdint>

#include "models/core/gpc_cache.h"
#include "models/support/line_cache.h"
#include "traces/sass/instruction.h"

namespace smsim {

inline constexpr int kInstructionsPerLine = kLineBytes / sass::kInstructionBytes;

struct FetchConfig {
  LineCacheConfig l0;
  LineCacheConfig l1;
  int buffer = 0;
  int l1_latency = 0;
  int l1_interval = 0;
  int prefetch_lines = 0;

  void declare(Parameters& parameters) {
    parameters.section("l0", l0);
    parameters.section("l1", l1);
    parameters.add("buffer", &buffer, {1, 16}, "instructions", "How far a warp's fetch runs ahead of its issue.");
    parameters.add("l1_latency", &l1_latency, {1, 1000}, "cycles", "What a miss in L0 adds if the SM has the line.");
    parameters.add("l1_interval", &l1_interval, {1, 64}, "cycles", "Least time between lines from the SM's cache.");
    parameters.add("prefetch_lines", &prefetch_lines, {0, 64}, "lines", "How far ahead the SM's cache streams.");
  }
};

struct FetchCounters {
  std::uint64_t requests = 0;
  std::uint64_t misses = 0;

  using Self = FetchCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::requests, "sm__icc_requests.sum", "Lines that the L0 caches asked the SM's cache for."},
      Counter<Self>{&Self::misses, "sm__icc_requests_lookup_miss.sum", "Those that it neither had nor had asked for."}};
};

class SmInstructionCache {
 public:
  SmInstructionCache(const FetchConfig& config, GpcLink& link, std::uint32_t code_lines)
      : config_(&config), link_(&link), tags_(config.l1), code_lines_(code_lines) {}

  // When a line wanted at `wanted` reaches L0; kNever if it must first come from the GPC.
  [[gnu::noinline]] Cycle read(std::uint32_t line, Cycle wanted, Cycle now);
  void fill(std::uint32_t line, Cycle now) { tags_.fill(line, now); }

  Cycle next_prefetch() const { return stream_next_ < stream_end_ ? link_->free_at() : kNever; }
  void prefetch(Cycle now);

  std::uint32_t code_lines() const { return code_lines_; }
  const FetchCounters& counters() const { return counters_; }

 private:
  const FetchConfig* config_;
  GpcLink* link_;
  LineCache tags_;
  std::uint32_t code_lines_;
  std::uint32_t stream_next_ = 0;
  std::uint32_t stream_end_ = 0;
  Cycle port_free_at_ = 0;
  FetchCounters counters_;
};

class L0InstructionCache {
 public:
  L0InstructionCache(const FetchConfig& config, SmInstructionCache& next) : tags_(config.l0), next_(&next) {}

  // When a line wanted at `wanted` is there; kNever until `fill` tells.
  Cycle fetch(std::uint32_t line, Cycle wanted, Cycle now) {
    const Cycle ready = load(line, wanted, now);
    if (line + 1 < next_->code_lines()) load(line + 1, wanted, now);
    return std::max(ready, wanted);
  }
  void fill(std::uint32_t line, Cycle time) { tags_.fill(line, time); }
  void prefetch() const { tags_.prefetch(); }

 private:
  Cycle load(std::uint32_t line, Cycle wanted, Cycle now) {
    if (const LineCache::Line* const present = tags_.use(line)) return present->ready;
    return tags_.insert({.address = line, .ready = next_->read(line, wanted, now)})->ready;
  }

  LineCache tags_;
  SmInstructionCache* next_;
};

}  // namespace smsim
