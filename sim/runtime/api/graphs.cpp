// Graphs: their nodes, and the executables that are made from them.
#include <algorithm>

#include "sim/runtime/work.h"

using namespace smsim::runtime;

namespace {

struct Executable {
  std::shared_ptr<Graph> graph;
  bool frees_on_launch = false;
  std::map<const void*, std::size_t> sources;  // the handles of the nodes that it was made from
  Moment last_launch = 0;                      // the next one follows it, whatever its stream
};

Handles<Executable, cudaErrorInvalidValue>& executables() {
  static auto* const kAll = new Handles<Executable, cudaErrorInvalidValue>;
  return *kAll;
}

void depend(Graph::Node& node, std::size_t on) {
  require(std::ranges::count(node.after, on) == 0);
  node.after.push_back(on);
}

cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t handle, const cudaGraphNode_t* after, size_t count,
                     const std::function<Work(Context&)>& make, const char* name = __builtin_FUNCTION()) {
  return call(
      [&](Context& context) {
        Graph& graph = context.streams.graphs.at(handle);
        require(node != nullptr && (after != nullptr || count == 0));
        Graph::Node added{make(context), {}};
        for (const cudaGraphNode_t other : std::span(after, count)) depend(added, graph.index_of(other));
        *node = handle_of(graph.nodes.emplace_back(std::move(added)));
      },
      name);
}

Graph::Node& node_of(Context& context, cudaGraphNode_t handle) {
  for (const auto& [key, graph] : context.streams.graphs.all()) {
    const auto found = std::ranges::find(graph->nodes, handle, handle_of);
    if (found != graph->nodes.end()) return *found;
  }
  throw Failure{cudaErrorInvalidValue};
}

// These take either version of a node's parameters.
Work kernel_work(Context& context, const auto& kernel) {
  return launch_work(context, kernel.func,
                     {kernel.gridDim, kernel.blockDim, kernel.sharedMemBytes, nullptr, nullptr, 0}, kernel.kernelParams,
                     kernel.extra);
}

Work memset_work(Context& context, const auto& fill) {
  const std::size_t row = fill.width * fill.elementSize;
  return fill_work(context, {fill.dst, fill.pitch}, {row, fill.height, 1}, fill.value, fill.elementSize);
}

Work callback_work(Context& context, const auto& host) {
  require(host.fn != nullptr);
  return host_work(context, [host] { host.fn(host.userData); });
}

Work child_work(Context& context, cudaGraph_t handle) {
  const Graph& child = context.streams.graphs.at(handle);
  require(!child.has_memory_nodes());
  child.order();
  return {.type = cudaGraphNodeTypeGraph, .child = std::make_shared<Graph>(child)};
}

Work work_of(Context& context, cudaGraphNodeParams& node) {
  switch (node.type) {
    case cudaGraphNodeTypeKernel:
      return kernel_work(context, node.kernel);
    case cudaGraphNodeTypeMemcpy:
      return copy_work(context, node.memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return memset_work(context, node.memset);
    case cudaGraphNodeTypeHost:
      return callback_work(context, node.host);
    case cudaGraphNodeTypeGraph:
      if (node.graph.ownership != cudaGraphChildGraphOwnershipClone) lack("a child graph that is moved");
      return child_work(context, node.graph.graph);
    case cudaGraphNodeTypeEmpty:
      return {};
    case cudaGraphNodeTypeWaitEvent:
      return event_work(context, node.type, node.eventWait.event);
    case cudaGraphNodeTypeEventRecord:
      return event_work(context, node.type, node.eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
      return allocation_work(context, node.alloc.dptr, node.alloc.bytesize);
    case cudaGraphNodeTypeMemFree:
      return free_work(context, node.free.dptr);
    default:
      lack("a node of type " + std::to_string(node.type));
  }
}

// In the graph itself, or else in one executable made from it.
cudaError_t set_node(std::optional<cudaGraphExec_t> handle, cudaGraphNode_t source,
                     const std::function<Work(Context&)>& make, const char* name = __builtin_FUNCTION()) {
  return call(
      [&](Context& context) {
        Executable* executable = handle ? &executables().at(*handle) : nullptr;
        require(executable == nullptr || executable->sources.contains(source));
        Graph::Node& node =
            executable != nullptr ? executable->graph->nodes[executable->sources[source]] : node_of(context, source);
        Work work = make(context);
        require(node.work.type == work.type && work.allocation == 0);
        node.work = std::move(work);
      },
      name);
}

// With no array, says how many there are.
void list(const std::vector<cudaGraphNode_t>& all, cudaGraphNode_t* nodes, std::size_t& count) {
  for (std::size_t index = 0; nodes != nullptr && index < count; ++index)
    nodes[index] = index < all.size() ? all[index] : nullptr;
  count = nodes != nullptr ? std::min(count, all.size()) : all.size();
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* pGraph, unsigned flags) {
  return call([&](Context& context) {
    require(flags == 0);
    context.streams.graphs.add(given(pGraph), {});
  });
}

cudaError_t cudaGraphClone(cudaGraph_t* pGraphClone, cudaGraph_t originalGraph) {
  return call([&](Context& context) {
    require(!context.streams.graphs.at(originalGraph).has_memory_nodes());
    context.streams.graphs.add(given(pGraphClone), context.streams.graphs.at(originalGraph));
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&](Context& context) { context.streams.graphs.erase(graph); });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph, const cudaGraphNode_t* pDependencies,
                                   size_t numDependencies, const cudaKernelNodeParams* pNodeParams) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return kernel_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph, const cudaGraphNode_t* pDependencies,
                                   size_t numDependencies, const cudaMemcpy3DParms* pCopyParams) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return copy_work(context, given(pCopyParams)); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t* pDependencies, size_t numDependencies, void* dst,
                                     const void* src, size_t count, cudaMemcpyKind kind) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return copy_work(context, dst, src, count, kind); });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph, const cudaGraphNode_t* pDependencies,
                                   size_t numDependencies, const cudaMemsetParams* pMemsetParams) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return memset_work(context, given(pMemsetParams)); });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph, const cudaGraphNode_t* pDependencies,
                                 size_t numDependencies, const cudaHostNodeParams* pNodeParams) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return callback_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph, const cudaGraphNode_t* pDependencies,
                                  size_t numDependencies) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies, [](Context&) { return Work{}; });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                       const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                       cudaGraph_t childGraph) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return child_work(context, childGraph); });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                        const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                        cudaEvent_t event) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return event_work(context, cudaGraphNodeTypeEventRecord, event); });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                      const cudaGraphNode_t* pDependencies, size_t numDependencies, cudaEvent_t event) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return event_work(context, cudaGraphNodeTypeWaitEvent, event); });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                     cudaMemAllocNodeParams* nodeParams) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies, [&](Context& context) {
    return allocation_work(context, given(nodeParams).dptr, given(nodeParams).bytesize);
  });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                    const cudaGraphNode_t* pDependencies, size_t numDependencies, void* dptr) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return free_work(context, dptr); });
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph, const cudaGraphNode_t* pDependencies,
                             const cudaGraphEdgeData*, size_t numDependencies, cudaGraphNodeParams* nodeParams) {
  return add_node(pGraphNode, graph, pDependencies, numDependencies,
                  [&](Context& context) { return work_of(context, given(nodeParams)); });
}

// Every edge is a full dependency, which meets whatever weaker one its data asks for.
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                     const cudaGraphEdgeData*, size_t numDependencies) {
  return call([&](Context& context) {
    Graph& own = context.streams.graphs.at(graph);
    for (size_t edge = 0; edge < numDependencies; ++edge) {
      require((&given(from))[edge] != (&given(to))[edge]);
      depend(own.nodes[own.index_of(to[edge])], own.index_of(from[edge]));
    }
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* numNodes) {
  return call([&](Context& context) {
    std::vector<cudaGraphNode_t> all;
    for (Graph::Node& node : context.streams.graphs.at(graph).nodes) all.push_back(handle_of(node));
    list(all, nodes, given(numNodes));
  });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* pRootNodes, size_t* pNumRootNodes) {
  return call([&](Context& context) {
    std::vector<cudaGraphNode_t> roots;
    for (Graph::Node& node : context.streams.graphs.at(graph).nodes) {
      if (node.after.empty()) roots.push_back(handle_of(node));
    }
    list(roots, pRootNodes, given(pNumRootNodes));
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* edgeData, size_t* numEdges) {
  return call([&](Context& context) {
    require((from == nullptr) == (to == nullptr) && (edgeData == nullptr || from != nullptr));
    Graph& own = context.streams.graphs.at(graph);
    std::vector<cudaGraphNode_t> tails;
    std::vector<cudaGraphNode_t> heads;
    for (Graph::Node& node : own.nodes) {
      for (const std::size_t index : node.after) tails.push_back(handle_of(own.nodes[index]));
      heads.resize(tails.size(), handle_of(node));
    }
    std::size_t room = given(numEdges);
    if (edgeData != nullptr) std::fill_n(edgeData, room, cudaGraphEdgeData{});
    list(tails, from, room);
    list(heads, to, *numEdges);
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* pType) {
  return call([&](Context& context) { given(pType) = node_of(context, node).work.type; });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* pNodeParams) {
  return set_node(std::nullopt, node, [&](Context& context) { return kernel_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* pNodeParams) {
  return set_node(hGraphExec, node, [&](Context& context) { return kernel_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* pNodeParams) {
  return set_node(std::nullopt, node, [&](Context& context) { return copy_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* pNodeParams) {
  return set_node(hGraphExec, node, [&](Context& context) { return copy_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* pNodeParams) {
  return set_node(std::nullopt, node, [&](Context& context) { return memset_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const cudaMemsetParams* pNodeParams) {
  return set_node(hGraphExec, node, [&](Context& context) { return memset_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* pNodeParams) {
  return set_node(std::nullopt, node, [&](Context& context) { return callback_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const cudaHostNodeParams* pNodeParams) {
  return set_node(hGraphExec, node, [&](Context& context) { return callback_work(context, given(pNodeParams)); });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* nodeParams) {
  return set_node(std::nullopt, node, [&](Context& context) { return work_of(context, given(nodeParams)); });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       cudaGraphNodeParams* nodeParams) {
  return set_node(graphExec, node, [&](Context& context) { return work_of(context, given(nodeParams)); });
}

// A graph needs no upload, and its kernels always have their nodes' priorities.
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return call([&](Context& context) {
    const Graph& source = context.streams.graphs.at(graph);
    source.order();
    Executable& made = executables().add(
        given(pGraphExec),
        {std::make_shared<Graph>(source), (flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0, {}});
    for (size_t index = 0; index < source.nodes.size(); ++index) made.sources[&source.nodes[index]] = index;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo* resultInfo) {
  return call([&](Context& context) {
    Graph& old = *executables().at(hGraphExec).graph;
    const Graph& fresh = context.streams.graphs.at(hGraph);
    const auto type = [](const Graph::Node& node) { return node.work.type; };
    given(resultInfo) = {cudaGraphExecUpdateSuccess, nullptr, nullptr};
    if (!std::ranges::equal(old.nodes, fresh.nodes, {}, &Graph::Node::after, &Graph::Node::after)) {
      resultInfo->result = cudaGraphExecUpdateErrorTopologyChanged;
    } else if (!std::ranges::equal(old.nodes, fresh.nodes, {}, type, type)) {
      resultInfo->result = cudaGraphExecUpdateErrorNodeTypeChanged;
    }
    require(resultInfo->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
    old = fresh;
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t) {
  return call([&](Context&) { executables().at(graphExec); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return call([&](Context& context) {
    Executable& executable = executables().at(graphExec);
    require(context.streams.at(stream).capture.graph == nullptr, cudaErrorStreamCaptureUnsupported);
    for (const Graph::Node& node : executable.graph->nodes) {
      const bool unfreed =
          node.work.type == cudaGraphNodeTypeMemAlloc && context.graph_memory.is_live(node.work.allocation);
      require(!unfreed || executable.frees_on_launch);
    }
    context.streams.submit(stream, {.type = cudaGraphNodeTypeGraph, .child = executable.graph}, executable.last_launch);
    executable.last_launch = context.streams.at(stream).last;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return call([&](Context&) { executables().erase(graphExec); });
}
