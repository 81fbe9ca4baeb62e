// What each executable graph does. A program may destroy a graph once it is instantiated, so it is read then.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "traces/capture/library/call.h"

namespace smsim::capture {

struct Step {
  // A node that cannot be run outside its graph, or run twice.
  struct Opaque {
    const char* what;
  };
  // Memory of the graph's own, which exists only while it runs. Outside it, other memory stands in.
  struct Allocation {
    std::uint64_t address;
    std::uint64_t bytes;
    CUdeviceptr substitute = 0;
  };

  CUgraphNode node;
  std::variant<Call, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, Allocation, Opaque> work;
  bool enabled = true;
  std::vector<std::size_t> back{};  // how far before it lie the steps that it depends on

  // Points its addresses at the substitutes. Where two allocations had one address, the later one counts.
  void relocate(std::span<const Allocation> allocations);
  // Does it by itself, and waits. Throws Obstacle.
  void run(const std::vector<Region>& writable) const;
  // Whether a parameter or a destination lies in `region`.
  bool names(const Region& region) const;
};

// Any thread may call these.
class Graphs {
 public:
  void instantiated(CUgraphExec executable, CUgraph graph);
  void updated(CUgraphExec executable, CUgraph graph);
  void destroyed(CUgraphExec executable);
  void set(CUgraphExec executable, CUgraphNode node, const decltype(Step::work)& work);
  void enable(CUgraphExec executable, CUgraphNode node, bool enabled);

  // In an order that the graph allows.
  std::vector<Step> steps(CUgraphExec executable);

 private:
  Step* find(CUgraphExec executable, CUgraphNode node);

  std::mutex mutex_;
  std::map<CUgraphExec, std::vector<Step>> steps_;
};

// `Parameters` is any version of CUDA_KERNEL_NODE_PARAMS.
template <class Parameters>
Call call_of_node(const Parameters& node) {
  Call call(node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern), node);
  call.take_parameters(node.kernelParams, node.extra);
  call.record.in_graph = true;
  return call;
}

}  // namespace smsim::capture
