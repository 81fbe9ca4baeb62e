// Which captured launches the work of each stream must follow, as events, the host's waits and the legacy default
// stream order them. Any thread may call these.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "traces/capture/record.h"

namespace smsim::capture {

class StreamOrder {
 public:
  struct Stream {
    enum class Kind : std::uint8_t { kLegacy, kBlocking, kNonBlocking };

    const void* handle;
    Kind kind;
  };

  // One of a graph's, or a launch by itself.
  struct Node {
    Record* launch = nullptr;             // where it is captured
    std::span<const std::size_t> back{};  // how far before it lie the nodes that it depends on
  };

  // Sets each launch's `after`. One that may run beside the last of its stream goes to a further branch of the stream.
  void launched(Stream stream, std::span<const Node> nodes);
  // A copy or a fill, which the host does not wait for.
  void queued(Stream stream);
  void recorded(const void* event, Stream stream);
  void awaited(const void* event, Stream stream);

  // The host has seen them end.
  void event_ended(const void* event);
  void stream_ended(Stream stream);
  void all_ended();

 private:
  struct Queue {
    Stream::Kind kind;
    LatestLaunches follows;
  };

  LatestLaunches& enqueue(Stream stream);

  std::mutex mutex_;
  std::map<const void*, Queue> streams_;
  std::map<const void*, LatestLaunches> events_;
  LatestLaunches ended_;
};

}  // namespace smsim::capture
