#include "traces/capture/library/stream_order.h"

#include <algorithm>

namespace smsim::capture {
namespace {

void follow(LatestLaunches& later, const LatestLaunches& earlier) {
  for (const auto& [stream, index] : earlier) later[stream] = std::max(later[stream], index);
}

// Of the stream's branches whose last launch is among `follows`, the one with the latest. Otherwise a new one.
std::uint64_t branch_for(std::uint64_t stream, const LatestLaunches& follows, const LatestLaunches& all) {
  constexpr std::uint64_t kNextBranch = std::uint64_t{1} << 32;
  std::optional<std::uint64_t> best;
  std::uint64_t branch = stream;
  for (; all.contains(branch); branch += kNextBranch) {
    const bool ended = follows.contains(branch) && follows.at(branch) == all.at(branch);
    if (ended && (!best || all.at(branch) > all.at(*best))) best = branch;
  }
  return best.value_or(branch);
}

}  // namespace

LatestLaunches& StreamOrder::enqueue(Stream stream) {
  using Kind = Stream::Kind;
  Queue& own = streams_[stream.handle];
  own.kind = stream.kind;
  follow(own.follows, ended_);
  for (const auto& [handle, other] : streams_) {
    const auto [first, second] = std::minmax(own.kind, other.kind);
    if (first == Kind::kLegacy && second == Kind::kBlocking) follow(own.follows, other.follows);
  }
  return own.follows;
}

void StreamOrder::launched(Stream stream, std::span<const Node> nodes) {
  const std::lock_guard lock(mutex_);
  LatestLaunches& all = enqueue(stream);
  if (std::ranges::none_of(nodes, &Node::launch)) return;
  std::vector<LatestLaunches> ends(nodes.size(), all);
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    LatestLaunches& follows = ends[position];
    for (const std::size_t back : nodes[position].back) follow(follows, ends[position - back]);
    Record* const launch = nodes[position].launch;
    if (launch == nullptr) continue;
    if (nodes.size() > 1) launch->stream = branch_for(launch->stream, follows, all);
    launch->after = follows;
    follows[launch->stream] = all[launch->stream] = launch->index;
  }
}

void StreamOrder::queued(Stream stream) {
  const std::lock_guard lock(mutex_);
  enqueue(stream);
}

void StreamOrder::recorded(const void* event, Stream stream) {
  const std::lock_guard lock(mutex_);
  events_[event] = enqueue(stream);
}

void StreamOrder::awaited(const void* event, Stream stream) {
  const std::lock_guard lock(mutex_);
  follow(enqueue(stream), events_[event]);
}

void StreamOrder::event_ended(const void* event) {
  const std::lock_guard lock(mutex_);
  follow(ended_, events_[event]);
}

void StreamOrder::stream_ended(Stream stream) {
  const std::lock_guard lock(mutex_);
  follow(ended_, enqueue(stream));
}

void StreamOrder::all_ended() {
  const std::lock_guard lock(mutex_);
  for (const auto& [handle, queue] : streams_) follow(ended_, queue.follows);
}

}  // namespace smsim::capture
