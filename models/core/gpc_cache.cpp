#include "models/core/gpc_cache.h"

namespace smsim {
namespace {

// Where code and constants lie in memory: away from every buffer.
constexpr std::uint64_t kFirstMemoryLine = 0x7d00'0000'0000 / kLineBytes;
// The driver's words and the largest parameter block that needs no opting in.
constexpr std::uint32_t kBankZeroBytes = 5 * 1024;

}  // namespace

std::uint32_t GpcLink::take_reply() {
  const std::uint32_t address = replies_.front().address;
  replies_.pop_front();
  next_reply_ = replies_.empty() ? kNever : replies_.front().time;
  return address;
}

GpcLink::Message GpcLink::take_request() {
  const Message message = requests_.front();
  requests_.pop_front();
  horizon_ = requests_.empty() ? kNever : requests_.front().time + latency_;
  return message;
}

void GpcLink::reply(const Message& message) {
  replies_.push_back(message);
  next_reply_ = replies_.front().time;
}

void GpcCache::preload(std::size_t code_bytes) {
  const std::size_t bytes = std::min(code_bytes, static_cast<std::size_t>(config_->launch_prefetch_kib) * 1024);
  stream_end_ = static_cast<std::uint32_t>((bytes + kLineBytes - 1) / kLineBytes);
  stream_next_ = std::min<std::uint32_t>(stream_end_, config_->launch_prefetch_lines);
  load(0, stream_next_, 0);
  load(kConstantBase / kLineBytes, kBankZeroBytes / kLineBytes, config_->launch_constants_delay);
}

void GpcCache::load(std::uint32_t first, std::size_t count, Cycle now) {
  for (std::uint32_t line = first; line != first + count; ++line) {
    if (tags_.peek(line) != nullptr) continue;
    tags_.insert({.address = line, .ready = kNever});
    port_->requests.push_back({.time = now, .line = kFirstMemoryLine + line, .token = line, .sectors = 0xf});
  }
}

GpcLink* GpcCache::first_requester() const {
  GpcLink* const first = *std::ranges::min_element(links_, {}, &GpcLink::horizon);
  return first->requests_.empty() ? nullptr : first;
}

Cycle GpcCache::next_event() const {
  const GpcLink* const link = first_requester();
  return std::min(link == nullptr ? kNever : link->requests_.front().time,
                  port_->replies.empty() ? kNever : port_->replies.front().time);
}

void GpcCache::advance(Cycle until) {
  auto& replies = port_->replies;
  auto reply = replies.begin();
  while (true) {
    GpcLink* const link = first_requester();
    const Cycle asked = link == nullptr ? kNever : link->requests_.front().time;
    if (reply != replies.end() && reply->time < until && reply->time <= asked) {
      fill(*reply++);
    } else if (link != nullptr && asked < until) {
      serve(*link);
    } else {
      break;
    }
  }
  replies.erase(replies.begin(), reply);
}

void GpcCache::serve(GpcLink& link) {
  const auto [now, address] = link.take_request();
  const std::uint32_t wanted = address / kLineBytes;
  ++counters_.requests;
  const LineCache::Line* const line = tags_.use(wanted);
  const bool ready = line != nullptr && line->ready != kNever;
  if (ready && link.waiting_ == 0) return answer(link, address, now);
  waiters_.push_back({&link, address, ready});
  ++link.waiting_;
  if (line != nullptr) return;
  ++counters_.misses;
  const std::uint32_t span = config_->constant_fetch_bytes / kLineBytes;
  const std::uint32_t count = address >= kConstantBase ? span : config_->code_fetch_bytes / kLineBytes;
  load(wanted - wanted % span, std::max(count, wanted % span + 1), now);
}

void GpcCache::answer(GpcLink& link, std::uint32_t address, Cycle now) {
  const Cycle turn = std::max(now, port_free_at_);
  port_free_at_ = turn + (address >= kConstantBase ? config_->constant_cycles : config_->code_cycles);
  link.reply({turn + config_->latency, address});
}

void GpcCache::fill(const MemoryReply& reply) {
  tags_.fill(reply.token, reply.time);
  if (reply.token < stream_next_) {
    while (stream_next_ < stream_end_ && tags_.peek(stream_next_) != nullptr) ++stream_next_;
    if (stream_next_ < stream_end_) load(stream_next_++, 1, reply.time);
  }
  // Each link's requests are counted again, so a count of zero means that none is ahead.
  for (const Waiter& waiter : waiters_) waiter.link->waiting_ = 0;
  auto kept = waiters_.begin();
  for (Waiter& waiter : waiters_) {
    waiter.ready = waiter.ready || waiter.address / kLineBytes == reply.token;
    if (waiter.ready && waiter.link->waiting_ == 0) {
      answer(*waiter.link, waiter.address, reply.time);
    } else {
      ++waiter.link->waiting_;
      *kept++ = waiter;
    }
  }
  waiters_.erase(kept, waiters_.end());
}

}  // namespace smsim
