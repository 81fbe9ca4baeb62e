#include "sim/runtime/streams.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace smsim::runtime {

std::size_t Graph::index_of(const void* node) const {
  // A new node mostly depends on the last ones.
  for (std::size_t index = nodes.size(); index-- > 0;) {
    if (&nodes[index] == node) return index;
  }
  throw Failure{cudaErrorInvalidValue};
}

std::vector<std::size_t> Graph::order() const {
  std::vector<std::size_t> sorted;
  std::vector<bool> placed(nodes.size());
  while (sorted.size() < nodes.size()) {
    const std::size_t before = sorted.size();
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      if (placed[index] || !std::ranges::all_of(nodes[index].after, [&](std::size_t node) { return placed[node]; }))
        continue;
      placed[index] = true;
      sorted.push_back(index);
    }
    require(sorted.size() > before);
  }
  return sorted;
}

bool Graph::has_memory_nodes() const {
  return std::ranges::any_of(nodes, [](const Node& node) { return node.work.allocation != 0; });
}

Stream& Streams::at(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return legacy_;
  return handle == cudaStreamPerThread ? per_thread_ : created_.at(handle);
}

void Streams::create(cudaStream_t& handle, unsigned flags, int priority) {
  require((flags & ~cudaStreamNonBlocking) == 0);
  created_.add(handle, {++last_id_, flags, priority});
}

void Streams::destroy(cudaStream_t handle) { created_.erase(handle); }

void Streams::forbid(const std::function<bool(const Capture&)>& conflicts, cudaError_t code) {
  bool allowed = true;
  for (auto& [graph, capture] : captures_) {
    if (!conflicts(capture)) continue;
    capture.spoilt = true;
    allowed = false;
  }
  require(allowed, code);
}

void Streams::forbid_any_capture() {
  forbid([](const Capture&) { return true; }, cudaErrorStreamCaptureUnsupported);
}

void Streams::forbid_strict_capture() {
  const auto conflicts = [](const Capture& capture) {
    if (capture.mode == cudaStreamCaptureModeRelaxed || thread_mode() == cudaStreamCaptureModeRelaxed) return false;
    return capture.thread == std::this_thread::get_id() ||
           (capture.mode == cudaStreamCaptureModeGlobal && thread_mode() == cudaStreamCaptureModeGlobal);
  };
  forbid(conflicts, cudaErrorStreamCaptureUnsupported);
}

void Streams::forbid_capture_of(const Frontier& frontier, cudaError_t code) {
  if (frontier.graph == nullptr) return;
  captures_.at(frontier.graph).spoilt = true;
  throw Failure{code};
}

cudaStreamCaptureMode& Streams::thread_mode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

// The legacy stream waits for the blocking ones, and cannot wait for a graph's nodes.
void Streams::check_implicit_wait(const Stream& stream) {
  if (&stream != &legacy_) return;
  forbid([](const Capture& capture) { return capture.blocking; }, cudaErrorStreamCaptureImplicit);
}

Moment Streams::perform(const Work& work, const Stream& stream, std::vector<Moment> follows) {
  if (work.child) {
    const Moment start = schedule_.add({}, follows);
    std::vector<Moment> ends(work.child->nodes.size() + 1, start);
    for (const std::size_t index : work.child->order()) {
      const Graph::Node& node = work.child->nodes[index];
      follows.assign(node.after.empty() ? 1 : 0, start);
      for (const std::size_t earlier : node.after) follows.push_back(ends[earlier]);
      ends[index] = perform(node.work, stream, follows);
    }
    return schedule_.add({}, ends);
  }
  if (work.type == cudaGraphNodeTypeWaitEvent) follows.push_back(events.at(work.event).recorded.value_or(0));
  if (work.engine != Engine::kNone) follows.push_back(engines_[work.engine]);
  Course course = work.perform ? work.perform(stream.id) : Course{};
  const Moment end = work.programmatic ? schedule_.add(std::move(course), std::span(follows).subspan(1), follows[0])
                                       : schedule_.add(std::move(course), follows);
  engines_[work.engine] = end;
  if (work.type == cudaGraphNodeTypeEventRecord) events.at(work.event) = {events.at(work.event).flags, end};
  return end;
}

void Streams::submit(cudaStream_t handle, const Work& work, Moment also_after) {
  Stream& stream = at(handle);
  if (Graph* graph = stream.capture.graph) {
    require(!captures_.at(graph).spoilt, cudaErrorStreamCaptureInvalidated);
    graph->nodes.push_back({work, std::exchange(stream.capture.nodes, {graph->nodes.size()})});
    return;
  }
  check_implicit_wait(stream);
  std::vector<Moment> follows{stream.last, also_after};
  const bool blocking = &stream != &legacy_ && (stream.flags & cudaStreamNonBlocking) == 0;
  if (blocking) follows.push_back(legacy_.last);
  if (&stream == &legacy_) std::ranges::copy(std::views::values(blocking_), std::back_inserter(follows));
  stream.last = perform(work, stream, std::move(follows));
  if (blocking) blocking_[stream.id] = stream.last;
  if (&stream == &legacy_) blocking_.clear();
}

void Streams::record(cudaStream_t handle, cudaEvent_t event) {
  events.at(event).capture = at(handle).capture;
  if (at(handle).capture.graph == nullptr) submit(handle, {.type = cudaGraphNodeTypeEventRecord, .event = event});
}

void Streams::wait(cudaStream_t handle, cudaEvent_t awaited) {
  Stream& stream = at(handle);
  const Event& event = events.at(awaited);
  if (event.capture.graph == nullptr) {
    if (stream.capture.graph == nullptr) submit(handle, {.type = cudaGraphNodeTypeWaitEvent, .event = awaited});
    return;
  }
  require(&stream != &legacy_, cudaErrorStreamCaptureImplicit);
  require(stream.capture.graph == nullptr || stream.capture.graph == event.capture.graph, cudaErrorStreamCaptureMerge);
  stream.capture.graph = event.capture.graph;
  for (const std::size_t node : event.capture.nodes) {
    if (std::ranges::count(stream.capture.nodes, node) == 0) stream.capture.nodes.push_back(node);
  }
}

void Streams::begin_capture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  Stream& stream = at(handle);
  require(static_cast<unsigned>(mode) <= cudaStreamCaptureModeRelaxed);
  require(&stream != &legacy_, cudaErrorStreamCaptureUnsupported);
  require(stream.capture.graph == nullptr, cudaErrorIllegalState);
  graphs.add(stream.capture.graph, {});
  captures_[stream.capture.graph] = {&stream, ++last_id_, (stream.flags & cudaStreamNonBlocking) == 0, mode};
}

void Streams::set_frontier(cudaStream_t handle, std::vector<std::size_t> nodes) {
  Frontier& frontier = at(handle).capture;
  std::ranges::copy(std::exchange(frontier.nodes, std::move(nodes)),
                    std::back_inserter(captures_.at(frontier.graph).dropped));
}

Graph* Streams::end_capture(cudaStream_t handle) {
  Stream& origin = at(handle);
  Graph* graph = origin.capture.graph;
  require(graph != nullptr, cudaErrorIllegalState);
  require(captures_.at(graph).origin == &origin, cudaErrorStreamCaptureUnmatched);
  const Capture capture = std::move(captures_.extract(graph).mapped());
  // A captured node depends only on earlier ones, so one pass finds all that the origin has waited for.
  std::vector<bool> joined(graph->nodes.size());
  for (const std::size_t node : origin.capture.nodes) joined[node] = true;
  for (const std::size_t node : capture.dropped) joined[node] = true;
  for (std::size_t index = joined.size(); index-- > 0;) {
    for (const std::size_t node : graph->nodes[index].after) joined[node] = joined[node] || joined[index];
  }
  const auto leave = [&](Frontier& frontier) {
    if (frontier.graph == graph) frontier = {};
  };
  leave(per_thread_.capture);
  for (const auto& [key, stream] : created_.all()) leave(stream->capture);
  for (const auto& [key, event] : events.all()) leave(event->capture);
  const bool own = capture.mode == cudaStreamCaptureModeRelaxed || capture.thread == std::this_thread::get_id();
  if (own && !capture.spoilt && std::ranges::find(joined, false) == joined.end()) return graph;
  graphs.erase(graph);
  require(own, cudaErrorStreamCaptureWrongThread);
  throw Failure{capture.spoilt ? cudaErrorStreamCaptureInvalidated : cudaErrorStreamCaptureUnjoined};
}

cudaStreamCaptureStatus Streams::capture_status(cudaStream_t handle) {
  const Graph* graph = at(handle).capture.graph;
  for (const auto& [key, capture] : captures_)
    require(&at(handle) != &legacy_ || !capture.blocking, cudaErrorStreamCaptureImplicit);
  if (graph == nullptr) return cudaStreamCaptureStatusNone;
  return captures_.at(graph).spoilt ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

Moment Streams::end_of(cudaStream_t handle) {
  Stream& stream = at(handle);
  forbid_capture_of(stream.capture, cudaErrorStreamCaptureUnsupported);
  if (&stream == &legacy_) submit(handle, {});
  return stream.last;
}

}  // namespace smsim::runtime
