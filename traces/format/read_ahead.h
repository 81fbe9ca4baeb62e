#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "traces/format/live_trace.h"

namespace smsim {

// Calls a source on a thread of its own, a bounded way ahead. The reader gets what it would have got from the source,
// an exception included, in the same order.
class ReadAhead {
 public:
  explicit ReadAhead(FrameSource source);

  std::optional<Frame> next_frame();

 private:
  struct Batch {
    std::deque<Frame> frames;
    bool last = false;
    std::exception_ptr error;
  };

  Batch make_batch(const std::stop_token& stop);
  void produce(const std::stop_token& stop);

  FrameSource source_;
  Batch reading_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Batch> ready_;
  std::jthread producer_;  // last, so that it stops before the rest is destroyed
};

}  // namespace smsim
