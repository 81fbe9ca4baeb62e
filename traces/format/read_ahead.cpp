#include "traces/format/read_ahead.h"

#include <utility>

namespace smsim {
namespace {

// A batch is large enough that waking the other thread costs little beside making it.
constexpr std::size_t kBatchBytes = 64 << 10;
constexpr std::size_t kMostBatches = 256;

}  // namespace

ReadAhead::ReadAhead(FrameSource source)
    : source_(std::move(source)), producer_([this](const std::stop_token& stop) { produce(stop); }) {}

ReadAhead::Batch ReadAhead::make_batch(const std::stop_token& stop) {
  Batch batch;
  try {
    for (std::size_t bytes = 0; bytes < kBatchBytes; bytes += footprint(batch.frames.back())) {
      std::optional<Frame> frame = stop.stop_requested() ? std::nullopt : source_();
      batch.last = !frame;
      if (batch.last) break;
      batch.frames.push_back(std::move(*frame));
    }
  } catch (...) {
    batch.last = true;
    batch.error = std::current_exception();
  }
  return batch;
}

void ReadAhead::produce(const std::stop_token& stop) {
  for (bool last = false; !last;) {
    Batch batch = make_batch(stop);
    last = batch.last;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return ready_.size() < kMostBatches; });
    ready_.push_back(std::move(batch));
    changed_.notify_all();
  }
}

std::optional<Frame> ReadAhead::next_frame() {
  while (reading_.frames.empty()) {
    if (reading_.error) std::rethrow_exception(reading_.error);
    if (reading_.last) return std::nullopt;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !ready_.empty(); });
    reading_ = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
  }
  Frame frame = std::move(reading_.frames.front());
  reading_.frames.pop_front();
  return frame;
}

}  // namespace smsim
