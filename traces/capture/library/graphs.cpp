#include "traces/capture/library/graphs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "traces/support/text.h"

namespace smsim::capture {
namespace {

Call read_kernel(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  SMSIM_CALL(cuGraphKernelNodeGetParams, node, &parameters);
  Call call = call_of_node(parameters);
  for (const CUlaunchAttributeID id : {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                       CU_LAUNCH_ATTRIBUTE_PRIORITY, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW}) {
    CUlaunchAttributeValue value{};
    if (SMSIM_TRY(cuGraphKernelNodeGetAttribute, node, id, &value) == CUDA_SUCCESS) call.apply(id, value);
  }
  return call;
}

using Positions = std::set<std::size_t>;  // of steps

Positions read_graph(CUgraph graph, const Positions& after, std::vector<Step>& steps);

// Returns the steps with which the node ends.
Positions read_node(CUgraphNode node, bool programmatic, const Positions& after, std::vector<Step>& steps) {
  const auto add = [&](decltype(Step::work) work) {
    Step step{node, std::move(work)};
    for (const std::size_t earlier : after) step.back.push_back(steps.size() - earlier);
    steps.push_back(std::move(step));
    return Positions{steps.size() - 1};
  };
  CUgraphNodeType type{};
  SMSIM_CALL(cuGraphNodeGetType, node, &type);
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      Call call = read_kernel(node);
      call.record.programmatic = programmatic;
      return add(call);
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      CUDA_MEMCPY3D copy{};
      SMSIM_CALL(cuGraphMemcpyNodeGetParams, node, &copy);
      return add(copy);
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      CUDA_MEMSET_NODE_PARAMS fill{};
      SMSIM_CALL(cuGraphMemsetNodeGetParams, node, &fill);
      return add(fill);
    }
    case CU_GRAPH_NODE_TYPE_GRAPH: {
      CUgraph child = nullptr;
      SMSIM_CALL(cuGraphChildGraphNodeGetGraph, node, &child);
      return read_graph(child, after, steps);
    }
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:  // the GPU is idle by then
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return after;
    case CU_GRAPH_NODE_TYPE_HOST:
      return add(Step::Opaque{"a host function"});
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      CUDA_MEM_ALLOC_NODE_PARAMS allocation{};
      SMSIM_CALL(cuGraphMemAllocNodeGetParams, node, &allocation);
      return add(Step::Allocation{allocation.dptr, allocation.bytesize});
    }
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      warn("a graph has a conditional node, whose kernels are neither captured nor counted");
      return add(Step::Opaque{"a conditional node"});
    default:
      return add(Step::Opaque{"a semaphore or a memory operation"});
  }
}

// Of the nodes that are ready, the one that was added first goes next.
Positions read_graph(CUgraph graph, const Positions& after, std::vector<Step>& steps) {
  std::size_t count = 0;
  SMSIM_CALL(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) SMSIM_CALL(cuGraphGetNodes, graph, nodes.data(), &count);
  SMSIM_CALL(cuGraphGetEdges_v2, graph, nullptr, nullptr, nullptr, &count);
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> kinds(count);
  if (count > 0) SMSIM_CALL(cuGraphGetEdges_v2, graph, from.data(), to.data(), kinds.data(), &count);

  struct Links {
    std::size_t position = 0;
    std::size_t awaited = 0;
    bool programmatic = false;
    std::vector<CUgraphNode> next;
    Positions after;
  };
  std::map<CUgraphNode, Links> links;
  for (std::size_t edge = 0; edge < count; ++edge) {
    links[from[edge]].next.push_back(to[edge]);
    ++links[to[edge]].awaited;
    links[to[edge]].programmatic |= kinds[edge].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  std::set<std::size_t> ready;
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    links[nodes[position]].position = position;
    if (links[nodes[position]].awaited != 0) continue;
    links[nodes[position]].after = after;
    ready.insert(position);
  }
  Positions ends = after;
  while (!ready.empty()) {
    CUgraphNode node = nodes[ready.extract(ready.begin()).value()];
    const Positions own = read_node(node, links[node].programmatic, links[node].after, steps);
    if (links[node].next.empty()) ends.insert(own.begin(), own.end());
    for (CUgraphNode next : links[node].next) {
      links[next].after.insert(own.begin(), own.end());
      if (--links[next].awaited == 0) ready.insert(links[next].position);
    }
  }
  return ends;
}

std::uint64_t destination_of(const CUDA_MEMCPY3D& copy) {
  if (copy.dstMemoryType == CU_MEMORYTYPE_ARRAY) return 0;
  return copy.dstMemoryType == CU_MEMORYTYPE_HOST ? reinterpret_cast<std::uint64_t>(copy.dstHost) : copy.dstDevice;
}

void fill_rows(const CUDA_MEMSET_NODE_PARAMS& fill) {
  for (std::size_t row = 0; row < fill.height; ++row) {
    const CUdeviceptr start = fill.dst + row * fill.pitch;
    if (fill.elementSize == 1) SMSIM_CALL(cuMemsetD8, start, fill.value, fill.width);
    if (fill.elementSize == 2) SMSIM_CALL(cuMemsetD16, start, fill.value, fill.width);
    if (fill.elementSize == 4) SMSIM_CALL(cuMemsetD32, start, fill.value, fill.width);
  }
}

}  // namespace

bool Step::names(const Region& region) const {
  if (const auto* call = std::get_if<Call>(&work)) return points_into(call->record.parameters, region);
  if (const auto* copy = std::get_if<CUDA_MEMCPY3D>(&work)) return region.holds(destination_of(*copy));
  const auto* fill = std::get_if<CUDA_MEMSET_NODE_PARAMS>(&work);
  return fill != nullptr && region.holds(fill->dst);
}

void Step::relocate(std::span<const Allocation> allocations) {
  const auto move = [&](CUdeviceptr& pointer) {
    const auto holds = [&](const Allocation& each) { return pointer - each.address < each.bytes; };
    const auto last = std::find_if(allocations.rbegin(), allocations.rend(), holds);
    if (last != allocations.rend()) pointer += last->substitute - last->address;
  };
  if (auto* fill = std::get_if<CUDA_MEMSET_NODE_PARAMS>(&work)) move(fill->dst);
  if (auto* copy = std::get_if<CUDA_MEMCPY3D>(&work)) {
    move(copy->srcDevice);
    move(copy->dstDevice);
  }
  auto* call = std::get_if<Call>(&work);
  if (call == nullptr) return;
  std::string& bytes = call->record.parameters;
  for (std::size_t at = 0; at + sizeof(CUdeviceptr) <= bytes.size(); at += sizeof(CUdeviceptr)) {
    CUdeviceptr word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    move(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

void Step::run(const std::vector<Region>& writable) const {
  if (const auto* opaque = std::get_if<Opaque>(&work))
    throw Obstacle(fmt::format("it follows {} in its graph", opaque->what));
  if (const auto* call = std::get_if<Call>(&work)) {
    call->launch();
  } else if (std::ranges::none_of(writable, [&](const Region& region) { return names(region); })) {
    throw Obstacle("it follows a write to an array or to pageable memory in its graph");
  } else if (const auto* copy = std::get_if<CUDA_MEMCPY3D>(&work)) {
    SMSIM_CALL(cuMemcpy3D, copy);
  } else {
    fill_rows(std::get<CUDA_MEMSET_NODE_PARAMS>(work));
  }
  SMSIM_CALL(cuCtxSynchronize);
}

void Graphs::instantiated(CUgraphExec executable, CUgraph graph) {
  std::vector<Step> steps;
  read_graph(graph, {}, steps);
  const std::lock_guard lock(mutex_);
  steps_[executable] = std::move(steps);
}

// The new graph has the same shape, and the program goes on naming nodes by the first one's handles.
void Graphs::updated(CUgraphExec executable, CUgraph graph) {
  std::vector<Step> fresh;
  read_graph(graph, {}, fresh);
  const std::lock_guard lock(mutex_);
  std::vector<Step>& steps = steps_[executable];
  for (std::size_t index = 0; index < std::min(steps.size(), fresh.size()); ++index) {
    fresh[index].node = steps[index].node;
    fresh[index].enabled = steps[index].enabled;
  }
  steps = std::move(fresh);
}

void Graphs::destroyed(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  steps_.erase(executable);
}

Step* Graphs::find(CUgraphExec executable, CUgraphNode node) {
  std::vector<Step>& steps = steps_[executable];
  const auto found = std::ranges::find(steps, node, &Step::node);
  return found != steps.end() ? &*found : nullptr;
}

void Graphs::set(CUgraphExec executable, CUgraphNode node, const decltype(Step::work)& work) {
  const std::lock_guard lock(mutex_);
  Step* const step = find(executable, node);
  if (step == nullptr) {
    std::vector<Step>& steps = steps_[executable];
    steps.insert(steps.begin(), {node, Step::Opaque{"a change to a child graph"}});
  } else if (auto* call = std::get_if<Call>(&step->work); call != nullptr && std::holds_alternative<Call>(work)) {
    // The node's attributes stay.
    const Call& changed = std::get<Call>(work);
    call->handle = changed.handle;
    call->record.kernel = changed.record.kernel;
    call->record.grid = changed.record.grid;
    call->record.block = changed.record.block;
    call->record.dynamic_shared = changed.record.dynamic_shared;
    call->record.parameters = changed.record.parameters;
  } else {
    step->work = work;
  }
}

void Graphs::enable(CUgraphExec executable, CUgraphNode node, bool enabled) {
  const std::lock_guard lock(mutex_);
  if (Step* const step = find(executable, node)) step->enabled = enabled;
}

std::vector<Step> Graphs::steps(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  return steps_[executable];
}

}  // namespace smsim::capture
