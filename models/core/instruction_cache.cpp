#include "models/core/instruction_cache.h"

#include <algorithm>
#include <utility>

namespace smsim {

Cycle SmInstructionCache::read(std::uint32_t line, Cycle wanted, Cycle now) {
  ++counters_.requests;
  const std::uint32_t end = std::min(line + 1 + config_->prefetch_lines, code_lines_);
  LineCache::Line* present = tags_.use(line);
  if (present == nullptr) {
    ++counters_.misses;
    present = tags_.insert({.address = line, .ready = kNever});
    link_->request(line * kLineBytes, now);
    stream_next_ = line + 1;
    stream_end_ = end;
  } else if (std::exchange(present->prefetched, false)) {
    if (stream_next_ <= line || stream_next_ > end) stream_next_ = line + 1;
    stream_end_ = end;
  }
  if (present->ready == kNever) return kNever;
  const Cycle queued = std::max<Cycle>(port_free_at_ - now, 0);
  port_free_at_ = now + queued + config_->l1_interval;
  return std::max(wanted + queued, present->ready) + config_->l1_latency;
}

void SmInstructionCache::prefetch(Cycle now) {
  while (stream_next_ < stream_end_ && tags_.peek(stream_next_) != nullptr) ++stream_next_;
  if (stream_next_ >= stream_end_) return;
  tags_.insert({stream_next_, true, kNever});
  link_->request(stream_next_++ * kLineBytes, now);
}

}  // namespace smsim
