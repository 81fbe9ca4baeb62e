// The cache that a GPC's SMs share for instructions and constants (the GCC), and an SM's link to it. It answers each
// SM in order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "models/memory/port.h"
#include "models/support/line_cache.h"
#include "models/support/metrics.h"

namespace smsim {

struct GpcCacheConfig {
  LineCacheConfig tags;
  int latency = 0;
  int interval = 0;
  int code_cycles = 0;
  int constant_cycles = 0;
  int constant_fetch_bytes = 0;
  int code_fetch_bytes = 0;
  int launch_prefetch_kib = 0;
  int launch_prefetch_lines = 0;
  int launch_constants_delay = 0;

  void declare(Parameters& parameters) {
    tags.declare(parameters);
    parameters.add("latency", &latency, {4, 2000}, "cycles", "From an SM's request to the line's arrival, on a hit.");
    parameters.add("interval", &interval, {1, 256}, "cycles", "Least time between one SM's requests.");
    parameters.add("code_cycles", &code_cycles, {0, 256}, "cycles",
                   "Of the port that all SMs share, for a line of code.");
    parameters.add("constant_cycles", &constant_cycles, {0, 256}, "cycles", "The same for a line of constants.");
    parameters.add("constant_fetch_bytes", &constant_fetch_bytes, {kLineBytes, 4096}, "bytes",
                   "The aligned span that a constant's miss brings from L2.");
    parameters.add("code_fetch_bytes", &code_fetch_bytes, {kLineBytes, 4096}, "bytes",
                   "What an instruction's miss brings, from the start of such a span on.");
    parameters.add("launch_prefetch_kib", &launch_prefetch_kib, {0, 65536}, "KiB",
                   "How much of a kernel's code a launch asks for.");
    parameters.add("launch_prefetch_lines", &launch_prefetch_lines, {1, 65536}, "lines",
                   "Of those, in flight at once.");
    parameters.add("launch_constants_delay", &launch_constants_delay, {0, 100000}, "cycles",
                   "How much later it asks for constant bank 0.");
  }
};

// Code and constants share one space of byte addresses: code from 0, constant bank b from kConstantBase + (b << 16).
inline constexpr std::uint32_t kConstantBase = 1U << 31;

class GpcLink {
 public:
  struct Message {
    Cycle time = 0;
    std::uint32_t address = 0;
  };

  explicit GpcLink(const GpcCacheConfig& config) : interval_(config.interval), latency_(config.latency) {}

  Cycle free_at() const { return free_at_; }
  void request(std::uint32_t address, Cycle now) {
    requests_.push_back({std::max(now, free_at_), address});
    free_at_ = requests_.back().time + interval_;
    horizon_ = std::min(horizon_, requests_.back().time + latency_);
  }

  // The SM cannot run to this cycle before the cache has served its requests.
  Cycle horizon() const { return horizon_; }
  Cycle next_reply() const { return next_reply_; }
  std::uint32_t take_reply();

 private:
  friend class GpcCache;

  Message take_request();
  void reply(const Message& message);

  Cycle horizon_ = kNever;
  Cycle next_reply_ = kNever;
  Cycle free_at_ = 0;
  int waiting_ = 0;  // requests that the cache holds
  int interval_;
  int latency_;
  std::deque<Message> requests_;
  std::deque<Message> replies_;
};

struct GpcCacheCounters {
  std::uint64_t requests = 0;
  std::uint64_t misses = 0;

  using Self = GpcCacheCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::requests, "gcc__cache_requests.sum",
                    "Instruction and constant lines that the SMs asked for."},
      Counter<Self>{&Self::misses, "gcc__cache_requests_lookup_miss_tag_miss.sum", "Those that had to come from L2."}};
};

class GpcCache {
 public:
  GpcCache(const GpcCacheConfig& config, MemoryPort& port) : config_(&config), port_(&port), tags_(config.tags) {}

  // What a launch asks for: the start of the code in cycle 0, and then constant bank 0.
  void preload(std::size_t code_bytes);

  void connect(GpcLink& link) { links_.push_back(&link); }

  // The time of the first request or L2 reply not yet handled. No SM hears of it before that plus the latency.
  Cycle next_event() const;
  // Handles all that happens before `until`, which every SM has reached.
  void advance(Cycle until);

  const GpcCacheCounters& counters() const { return counters_; }

 private:
  struct Waiter {
    GpcLink* link;
    std::uint32_t address;
    bool ready;  // but behind an earlier request of its SM
  };

  GpcLink* first_requester() const;
  void load(std::uint32_t first, std::size_t count, Cycle now);
  void serve(GpcLink& link);
  void fill(const MemoryReply& reply);
  void answer(GpcLink& link, std::uint32_t address, Cycle now);

  const GpcCacheConfig* config_;
  MemoryPort* port_;
  LineCache tags_;
  Cycle port_free_at_ = 0;
  std::uint32_t stream_next_ = 0;  // of the launch's prefetch
  std::uint32_t stream_end_ = 0;
  std::vector<GpcLink*> links_;
  std::vector<Waiter> waiters_;
  GpcCacheCounters counters_;
};

}  // namespace smsim
