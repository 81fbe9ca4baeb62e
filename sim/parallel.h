// Independent tasks, such as whole simulations, on several threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

namespace smsim {

// Calls `work` with each index below `count`, and passes on an exception of any. After each, `progress` gets the share
// that is done, on one thread at a time.
template <class Work, class Progress>
void in_parallel(std::size_t count, int threads, Work work, Progress progress) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  double done = 0;
  const auto drain = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      work(index);
      const std::scoped_lock lock(mutex);
      progress(++done / static_cast<double>(count));
    }
  };
  std::vector<std::future<void>> others;
  for (int started = 1; started < threads && std::cmp_less(started, count); ++started)
    others.push_back(std::async(std::launch::async, drain));
  drain();
  for (std::future<void>& other : others) other.get();
}

}  // namespace smsim
