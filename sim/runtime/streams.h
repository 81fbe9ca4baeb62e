// Streams, events and graphs. Work is done at once, in the order in which it is given; only its times are those of
// streams that run side by side. Throws Failure.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "sim/runtime/failure.h"
#include "sim/schedule.h"
#include "traces/capture/record.h"

namespace smsim::runtime {

// Of a copy across the link. Each does one at a time.
enum class Engine : std::uint8_t { kNone, kToDevice, kToHost };

// The end of some work. All work follows the first.
using Moment = Schedule::Id;

struct Graph;

struct Work {
  cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
  Engine engine = Engine::kNone;
  std::function<Course(std::uint64_t stream)> perform{};
  bool programmatic = false;  // the kernel before it may release it early
  // What the other types of node act on.
  cudaEvent_t event = nullptr;
  std::shared_ptr<const Graph> child{};
  std::uint64_t allocation = 0;
};

struct Graph {
  struct Node {
    Work work;
    std::vector<std::size_t> after;
  };

  std::size_t index_of(const void* node) const;
  // Each node comes after those that it depends on. Refuses a cycle.
  std::vector<std::size_t> order() const;
  bool has_memory_nodes() const;

  std::deque<Node> nodes;
};

inline cudaGraphNode_t handle_of(Graph::Node& node) { return reinterpret_cast<cudaGraphNode_t>(&node); }

// Where a capture stands: the nodes that the next one depends on.
struct Frontier {
  Graph* graph = nullptr;
  std::vector<std::size_t> nodes{};
};

struct Stream {
  std::uint64_t id = 0;
  unsigned flags = 0;
  int priority = 0;
  Moment last = 0;
  std::optional<smsim::capture::AccessPolicy> access_policy{};
  Frontier capture{};
  // The frontier as the program last asked for it.
  std::vector<cudaGraphNode_t> listed_nodes{};
  std::vector<cudaGraphEdgeData> listed_edges{};
};

struct Event {
  unsigned flags = 0;
  std::optional<Moment> recorded{};
  Frontier capture{};
};

class Streams {
 public:
  Streams() { schedule_.add({}, {}); }

  Stream& at(cudaStream_t handle);
  void create(cudaStream_t& handle, unsigned flags, int priority);
  void destroy(cudaStream_t handle);

  void submit(cudaStream_t handle, const Work& work, Moment also_after = 0);
  void record(cudaStream_t handle, cudaEvent_t event);
  void wait(cudaStream_t handle, cudaEvent_t awaited);

  void begin_capture(cudaStream_t handle, cudaStreamCaptureMode mode);
  // The nodes that the next one depends on. Those that it replaces need not be joined.
  void set_frontier(cudaStream_t handle, std::vector<std::size_t> nodes);
  Graph* end_capture(cudaStream_t handle);
  cudaStreamCaptureStatus capture_status(cudaStream_t handle);
  std::uint64_t capture_id(const Graph& graph) const { return captures_.at(&graph).id; }
  // For calls that a graph could not repeat. They spoil the captures that forbid them: any, or those whose mode does.
  void forbid_any_capture();
  void forbid_strict_capture();
  void forbid_capture_of(const Frontier& frontier, cudaError_t code);
  static cudaStreamCaptureMode& thread_mode();

  // When the stream's work so far will have ended.
  Moment end_of(cudaStream_t handle);
  // The host waits until then, or for all work. Returns how long that is.
  double advance_to(std::optional<Moment> moment) { return schedule_.finish(moment); }
  // Once the host has waited for it.
  double time_of(Moment moment) const { return schedule_.end_of(moment); }

  Handles<Event> events;
  Handles<Graph, cudaErrorInvalidValue> graphs;

 private:
  struct Capture {
    const Stream* origin = nullptr;
    std::uint64_t id = 0;
    bool blocking = true;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    std::thread::id thread = std::this_thread::get_id();
    bool spoilt = false;
    std::vector<std::size_t> dropped{};
  };

  // The first of `follows` is the work before it in its stream or its branch.
  Moment perform(const Work& work, const Stream& stream, std::vector<Moment> follows);
  void forbid(const std::function<bool(const Capture&)>& conflicts, cudaError_t code);
  void check_implicit_wait(const Stream& stream);

  Stream legacy_;
  Stream per_thread_{1};
  Handles<Stream> created_;
  std::uint64_t last_id_ = 1;
  std::map<const Graph*, Capture> captures_;
  Schedule schedule_;
  std::map<std::uint64_t, Moment> blocking_;  // the last of each stream that the legacy one has yet to wait for
  std::map<Engine, Moment> engines_;
};

}  // namespace smsim::runtime
