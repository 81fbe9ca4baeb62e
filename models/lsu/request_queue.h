// The L1's queue of requests for L2. It empties at the link's rate, for writes only while L2 keeps up, and holds the
// tag stage back when it is over-full. A store to a line whose write is still here joins that write.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "models/memory/packet.h"
#include "models/support/parameters.h"

namespace smsim {

struct RequestQueueConfig {
  int latency = 0;
  int depth = 0;
  int flits_in_flight = 0;

  void declare(Parameters& parameters) {
    parameters.add("latency", &latency, {1, 1000}, "cycles", "From the tag stage to the link, when that is idle.");
    parameters.add("depth", &depth, {1, 1024}, "requests", "Those that wait for the link.");
    parameters.add("flits_in_flight", &flits_in_flight, {1, 1 << 20}, "flits",
                   "Of writes that L2 has not acknowledged.");
  }
};

class RequestQueue {
 public:
  // Marks the token of a write or reduction, which send() sets.
  static constexpr std::uint32_t kPosted = 1U << 31;

  RequestQueue(const RequestQueueConfig& config, MemoryPort& port)
      : config_(config), port_(&port), turns_(std::bit_ceil(config.depth + 1U)) {}

  // When it is no longer over-full; kNever while that depends on a reply.
  Cycle room_at() const {
    const std::size_t depth = config_.depth;
    return held_.size() > depth ? kNever : turns_[(sent_ + held_.size() - depth - 1) & (turns_.size() - 1)];
  }

  void send(MemoryRequest request, Cycle now) {
    if (request.kind == RequestKind::kWrite && (join(held_, request, now) || join(port_->requests, request, now)))
      return;
    if (request.kind == RequestKind::kWrite || request.kind == RequestKind::kReduction) {
      request.token = kPosted | flits_to_send(request);
    }
    if (held_.empty() && may_leave(request)) return leave(request, now);
    request.time = kNever;
    held_.push_back(request);
  }

  void acknowledge(std::uint32_t token, Cycle now) {
    in_flight_ -= static_cast<int>(token & ~kPosted);
    auto request = held_.begin();
    for (; request != held_.end() && may_leave(*request); ++request) leave(*request, now);
    held_.erase(held_.begin(), request);
  }

 private:
  static bool is_posted(const MemoryRequest& request) { return (request.token & kPosted) != 0; }

  // Requests do not say which bytes they write, so two partial writes are taken to complete their sector.
  static bool join(std::span<MemoryRequest> queued, const MemoryRequest& write, Cycle now) {
    for (auto earlier = queued.rbegin(); earlier != queued.rend() && earlier->time > now; ++earlier) {
      if (earlier->line != write.line) continue;
      if (earlier->kind != RequestKind::kWrite) return false;
      earlier->partial = (earlier->partial & ~write.sectors) | (write.partial & ~earlier->sectors);
      earlier->sectors |= write.sectors;
      return true;
    }
    return false;
  }

  bool may_leave(const MemoryRequest& request) const {
    return !is_posted(request) || in_flight_ < config_.flits_in_flight;
  }

  void leave(const MemoryRequest& request, Cycle now) {
    const Cycle turn = std::max(now, link_free_at_);
    turns_[sent_++ & (turns_.size() - 1)] = turn;
    link_free_at_ = turn + std::max(flits_to_send(request), 1);
    if (is_posted(request)) in_flight_ += static_cast<int>(request.token & ~kPosted);
    port_->requests.push_back(request);
    port_->requests.back().time = turn + config_.latency;
  }

  RequestQueueConfig config_;
  MemoryPort* port_;
  Cycle link_free_at_ = 0;
  int in_flight_ = 0;
  std::size_t sent_ = 0;
  std::vector<Cycle> turns_;         // a ring: when the latest requests left
  std::vector<MemoryRequest> held_;  // behind a write that waits for an acknowledgement
};

}  // namespace smsim
