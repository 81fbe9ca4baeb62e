#include "models/lsu/l1_cache.h"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <limits>
#include <span>

namespace smsim {
namespace {

// A read's token is its line's index and, above that, its sectors.
constexpr int kSectorShift = 24;

L1Tags::Index index_of(std::uint32_t token) { return static_cast<L1Tags::Index>(token % (1U << kSectorShift)); }

// Two passes of the texture path share a place among the misses (fitted to the texture workloads).
int places_of(const LsuRequest& request) {
  return request.instruction.texture ? (request.tag_wavefronts + 1) / 2 : request.tag_wavefronts;
}

L1Tags tags_for(const L1CacheConfig& config, int carve_out_bytes) {
  const int array = config.size_kib * 1024 / kLineBytes;
  const int cache = array - carve_out_bytes / kLineBytes;
  return {array, cache - config.reserved_lines, cache - std::min(config.unusable_lines, config.reserved_lines),
          replacement_named(config.replacement)};
}

}  // namespace

L1Cache::L1Cache(const L1CacheConfig& config, int carve_out_bytes, int sub_cores, int warps_per_sub_core,
                 MemoryPort& port)
    : config_(&config),
      port_(&port),
      warps_per_sub_core_(warps_per_sub_core),
      requests_(config.requests, port),
      tag_stage_(config.tags),
      tags_(tags_for(config, carve_out_bytes)),
      ready_(sub_cores),
      misses_(static_cast<std::size_t>(sub_cores) * warps_per_sub_core + 1) {}

bool L1Cache::accept(LsuRequest& request, Cycle now) {
  const LsuKind kind = request.instruction.kind;
  // The request holds itself back until all its lines are looked up.
  if (request.looked_up == 0) request.missing = 1;
  blocked_ = miss_wavefronts_ >= config_->miss_wavefronts;
  while (!blocked_ && request.looked_up < request.lines.size()) {
    blocked_ = !look_up(request, request.lines[request.looked_up], now);
    if (!blocked_) ++request.looked_up;
  }
  if (blocked_) return false;
  if (kind == LsuKind::kInvalidate) tags_.invalidate();
  if (kind == LsuKind::kFence) request.last_write = requests_.entered();
  count(request);
  // A copy's shared-memory addresses take a pass of their own.
  tag_stage_.accept(request.tag_wavefronts + static_cast<int>(kind == LsuKind::kCopy), now);
  request.time = tag_stage_.free_at() - 1;
  LsuQueue& misses = misses_of(request);
  const bool ordered = kind == LsuKind::kCopyCommit || kind == LsuKind::kFence ||
                       (request.instruction.texture && kind == LsuKind::kLoad);
  if (--request.missing == 0 && (!ordered || misses.empty())) {
    if (ordered && ready_.has_misses(request.ticket.sub_core)) {
      ready_.push_miss(request);
    } else {
      ready_.push_hit(request);
    }
  } else {
    // Each of a miss's tag wavefronts comes back alone.
    if (request.data.count != 0) request.data.count = std::max(request.data.count, request.tag_wavefronts);
    misses.push(request);
    miss_wavefronts_ += places_of(request);
  }
  return true;
}

bool L1Cache::look_up(LsuRequest& request, const LineAccess& access, Cycle now) {
  const LsuKind kind = request.instruction.kind;
  if (kind != LsuKind::kStore && kind != LsuKind::kReduction) return read(request, access, now);
  write(request, access, now);
  request.last_write = requests_.entered();
  return true;
}

bool L1Cache::read(LsuRequest& request, const LineAccess& access, Cycle now) {
  const bool atomic = request.instruction.kind == LsuKind::kAtomic;
  const bool bypass = atomic || request.instruction.bypass;
  if (free_waiter_ == 0 && waiters_.size() > std::numeric_limits<std::uint16_t>::max()) return false;
  L1Tags::Index index = bypass ? L1Tags::kNone : tags_.find(access.line, access.sectors);
  if (index == L1Tags::kNone) index = bypass ? tags_.allocate_untagged() : tags_.allocate(access.line);
  if (index == L1Tags::kNone) return false;
  L1Tags::Line& line = tags_[index];
  const SectorMask absent = access.sectors & ~line.valid;
  const SectorMask fetched = absent & ~line.pending;
  if (!request.local && !atomic && !request.instruction.texture)
    counters_.load_hits += sector_count(access.sectors & ~fetched);
  if (fetched != 0) {
    tags_.expect(index, fetched);
    send(request, {access.line, fetched, 0, access.depth, access.one_word, 0, access.split},
         atomic ? RequestKind::kAtomic : RequestKind::kRead, std::uint32_t{fetched} << kSectorShift | index, now);
  }
  if (absent != 0) wait_for(line, request, absent);
  return true;
}

void L1Cache::write(const LsuRequest& request, const LineAccess& access, Cycle now) {
  const bool plain = request.instruction.kind == LsuKind::kStore;
  send(request, access, plain ? RequestKind::kWrite : RequestKind::kReduction, 0, now);
  L1Tags::Index index = tags_.find(access.line);
  if (!plain || request.instruction.bypass) {
    if (index != L1Tags::kNone) tags_[index].valid &= ~access.sectors;
    return;
  }
  if (index == L1Tags::kNone) index = tags_.allocate(access.line);
  // A thread reads back only the local bytes that it wrote.
  if (index != L1Tags::kNone) tags_[index].valid |= request.local ? access.sectors : access.sectors & ~access.partial;
}

void L1Cache::send(const LsuRequest& request, const LineAccess& access, RequestKind kind, std::uint32_t token,
                   Cycle now) {
  requests_.send({0, access.line, token, kind, access.sectors, access.partial, access.depth, access.one_word,
                  request.instruction.floating, request.instruction.half_rate, access.split, access.bytes},
                 now);
}

void L1Cache::wait_for(L1Tags::Line& line, LsuRequest& request, SectorMask sectors) {
  if (free_waiter_ == 0) {
    free_waiter_ = static_cast<std::uint16_t>(waiters_.size());
    waiters_.emplace_back();
  }
  const std::uint16_t index = std::exchange(free_waiter_, waiters_[free_waiter_].next);
  waiters_[index] = {&request, sectors, std::exchange(line.waiters, index)};
  ++request.missing;
}

void L1Cache::prefetch() const {
  constexpr std::size_t kMostPrefetched = 64;
  prefetch_all(misses_, waiters_, std::span(port_->replies).subspan(replies_taken_));
  prefetch_bytes(port_->requests.data(), std::min(port_->requests.capacity(), kMostPrefetched) * sizeof(MemoryRequest));
  if (next_reply() != kNever) tags_.prefetch();
}

void L1Cache::prefetch(const LsuRequest& request) const {
  for (const LineAccess& access : request.lines) tags_.prefetch_set(access.line);
}

// A reply leads to a line, that to a waiter, and that to a request. The host fetches each for many replies at once.
void L1Cache::prefetch_replies() {
  constexpr std::size_t kBatch = 32;
  const auto waiting = std::span(port_->replies).subspan(replies_taken_);
  const auto batch = waiting.first(std::min(kBatch, waiting.size()));
  prefetched_until_ = batch.back().time;
  boost::container::static_vector<L1Tags::Index, kBatch> lines;
  for (const MemoryReply& reply : batch) {
    if ((reply.token & RequestQueue::kPosted) != 0) continue;
    lines.push_back(index_of(reply.token));
    tags_.prefetch(lines.back());
  }
  for (const L1Tags::Index line : lines) __builtin_prefetch(&waiters_[tags_[line].waiters]);
  for (const L1Tags::Index line : lines) {
    const LsuRequest* const request = waiters_[tags_[line].waiters].request;
    if (request == nullptr) continue;
    __builtin_prefetch(request);
    __builtin_prefetch(&request->next);
  }
}

void L1Cache::take_replies(Cycle now) {
  auto& replies = port_->replies;
  if (next_reply() > prefetched_until_ && next_reply() <= now) prefetch_replies();
  for (; next_reply() <= now; ++replies_taken_) {
    blocked_ = false;
    const std::uint32_t token = replies[replies_taken_].token;
    if ((token & RequestQueue::kPosted) != 0) {
      requests_.acknowledge(token, now);
    } else {
      fill(token, replies[replies_taken_].level);
    }
  }
  if (2 * replies_taken_ >= replies.size()) {
    replies.erase(replies.begin(), replies.begin() + static_cast<std::ptrdiff_t>(std::exchange(replies_taken_, 0)));
  }
}

void L1Cache::fill(std::uint32_t token, Level level) {
  const L1Tags::Index index = index_of(token);
  tags_.fill(index, static_cast<SectorMask>(token >> kSectorShift));
  L1Tags::Line& line = tags_[index];
  for (std::uint16_t* link = &line.waiters; *link != 0;) {
    Waiter& waiter = waiters_[*link];
    if ((waiter.sectors & line.pending) != 0) {
      link = &waiter.next;
      continue;
    }
    free_waiter_ = std::exchange(*link, std::exchange(waiter.next, free_waiter_));
    if (--waiter.request->missing != 0) continue;
    waiter.request->level = level;
    for (LsuQueue& misses = misses_of(*waiter.request); !misses.empty() && misses.front().missing == 0;) {
      miss_wavefronts_ -= places_of(misses.front());
      ready_.push_miss(misses.pop());
    }
  }
}

void L1Cache::count(const LsuRequest& request) {
  int sectors = 0;
  for (const LineAccess& access : request.lines) sectors += sector_count(access.sectors);
  if (sectors == 0 || request.instruction.texture) return;
  const LsuKind kind = request.instruction.kind;
  if (request.local) {
    (kind == LsuKind::kStore ? counters_.local_store_sectors : counters_.local_load_sectors) += sectors;
  } else if (kind == LsuKind::kLoad || kind == LsuKind::kCopy) {
    ++counters_.load_requests;
    counters_.load_sectors += sectors;
    counters_.load_wavefronts += request.tag_wavefronts;
  } else if (kind == LsuKind::kStore) {
    ++counters_.store_requests;
    counters_.store_sectors += sectors;
  }
}

}  // namespace smsim
