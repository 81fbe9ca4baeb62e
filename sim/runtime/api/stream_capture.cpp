// Turning what a stream is given into a graph.
#include <utility>

#include "sim/runtime/context.h"

using namespace smsim::runtime;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call([&](Context& context) { context.streams.begin_capture(stream, mode); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return call([&](Context&) { std::swap(given(mode), Streams::thread_mode()); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return call([&](Context& context) {
    given(pGraph) = nullptr;
    *pGraph = reinterpret_cast<cudaGraph_t>(context.streams.end_capture(stream));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return call([&](Context& context) { given(pCaptureStatus) = context.streams.capture_status(stream); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* id_out, cudaGraph_t* graph_out,
                                     const cudaGraphNode_t** dependencies_out, const cudaGraphEdgeData** edgeData_out,
                                     size_t* numDependencies_out) {
  return call([&](Context& context) {
    if ((given(captureStatus_out) = context.streams.capture_status(stream)) != cudaStreamCaptureStatusActive) return;
    Stream& own = context.streams.at(stream);
    own.listed_nodes.clear();
    for (const std::size_t index : own.capture.nodes)
      own.listed_nodes.push_back(handle_of(own.capture.graph->nodes[index]));
    own.listed_edges.assign(own.listed_nodes.size(), {});
    if (id_out != nullptr) *id_out = context.streams.capture_id(*own.capture.graph);
    if (graph_out != nullptr) *graph_out = reinterpret_cast<cudaGraph_t>(own.capture.graph);
    if (dependencies_out != nullptr) *dependencies_out = own.listed_nodes.data();
    if (edgeData_out != nullptr) *edgeData_out = own.listed_edges.data();
    if (numDependencies_out != nullptr) *numDependencies_out = own.listed_nodes.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData*, size_t numDependencies, unsigned flags) {
  return call([&](Context& context) {
    Frontier& capture = context.streams.at(stream).capture;
    require(capture.graph != nullptr, cudaErrorIllegalState);
    require(flags == cudaStreamAddCaptureDependencies || flags == cudaStreamSetCaptureDependencies);
    std::vector<std::size_t> nodes;
    for (size_t index = 0; index < numDependencies; ++index)
      nodes.push_back(capture.graph->index_of((&given(dependencies))[index]));
    if (flags == cudaStreamSetCaptureDependencies) return context.streams.set_frontier(stream, std::move(nodes));
    capture.nodes.insert(capture.nodes.end(), nodes.begin(), nodes.end());
  });
}
