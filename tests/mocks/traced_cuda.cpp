// As much of NVIDIA's driver and of CUPTI as a capture of capture_client.cpp calls, in one library. Its GPU has the
// host's memory and runs saxpy(n, a, x, y). As with the real runtime, a handle is a CUkernel whose cubin loads late.
#include <cupti.h>
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

struct CUfunc_st {};
struct CUmod_st {};
struct CUkern_st {};
struct CUstream_st {
  unsigned long long id;
  unsigned flags;
  int priority;
};
struct CUgraphNode_st {
  CUgraphNodeType type;
  std::string parameters;
  std::array<void*, 4> each;
  unsigned blocks;
  CUDA_MEMSET_NODE_PARAMS fill;
  bool root = false;
};
struct CUgraph_st {
  std::vector<CUgraphNode> nodes;  // chains, each from a root on
};
struct CUgraphExec_st : CUgraph_st {
  cuuint64_t flags;
};

namespace {

constexpr std::array kTraced{"",
                             "cuLaunchKernel",
                             "cuLaunchKernelEx_ptsz",
                             "cuMemAlloc_v2",
                             "cuMemFree_v2",
                             "cuGraphLaunch",
                             "cuGraphInstantiateWithFlags",
                             "cuStreamBeginCapture_v2",
                             "cuStreamEndCapture",
                             "cuMemcpyHtoD_v2",
                             "cuEventRecord",
                             "cuStreamWaitEvent",
                             "cuStreamSynchronize",
                             "cuFuncSetCacheConfig",
                             "cuMemPrefetchAsync_v2",
                             "cuMemPrefetchBatchAsync",
                             "cuMemcpyDtoD_v2",
                             "cuMemcpy",
                             "cuMemsetD32_v2",
                             "cuKernelSetAttribute",
                             "cuModuleGetGlobal_v2"};
constexpr std::array<std::pair<std::size_t, std::size_t>, 4> kSlots{{{0, 4}, {4, 4}, {8, 8}, {16, 8}}};

CUpti_CallbackFunc callback = nullptr;
void* user = nullptr;
std::set<CUpti_CallbackId> enabled;
CUkern_st the_kernel;
CUfunc_st the_function;
CUmod_st the_module;
bool loaded = false;
CUresult sticky = CUDA_SUCCESS;
CUgraph capturing = nullptr;
CUstream capturing_stream = nullptr;
bool next_is_root = false;
std::map<CUdeviceptr, std::size_t> allocations;
CUdeviceptr next_address = 0x6000'0000'0000;

template <class T>
CUresult answer(T* result, T value) {
  *result = value;
  return CUDA_SUCCESS;
}

void* host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

template <class Parameters>
CUresult traced(std::string_view name, Parameters parameters, const std::function<CUresult()>& body) {
  const auto id = static_cast<CUpti_CallbackId>(std::ranges::find(kTraced, name) - kTraced.begin());
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{};
  data.functionParams = &parameters;
  data.functionReturnValue = &result;
  if (enabled.contains(id)) callback(user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  result = body();
  data.callbackSite = CUPTI_API_EXIT;
  if (enabled.contains(id)) callback(user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return result;
}

void load_module() {
  if (std::exchange(loaded, true) || callback == nullptr) return;
  std::ifstream file(SMSIM_SOURCE_DIR "/traces/samples/saxpy.cubin");
  const std::string cubin(std::istreambuf_iterator<char>(file), {});
  CUpti_ModuleResourceData module{1, cubin.size(), cubin.data()};
  const CUpti_ResourceData resource{nullptr, {}, &module};
  callback(user, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
}

void* map(CUdeviceptr address, std::size_t bytes) {
  return mmap(host(address), bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void run(const CUgraphNode_st& node) {
  if (node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) map(node.fill.dst, node.fill.width);
  if (node.type == CU_GRAPH_NODE_TYPE_MEMSET) cuMemsetD8(node.fill.dst, node.fill.value, node.fill.width);
  if (node.type != CU_GRAPH_NODE_TYPE_KERNEL) return;
  load_module();
  struct {
    int n;
    float a, *x, *y;
  } given{};
  std::memcpy(&given, node.parameters.data(), sizeof given);
  if (given.y == nullptr) sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
  for (int i = 0; i < given.n && sticky == CUDA_SUCCESS; ++i) given.y[i] = std::fma(given.a, given.x[i], given.y[i]);
}

CUresult queue(CUstream stream, const CUgraphNode_st& node) {
  if (capturing != nullptr && stream == capturing_stream) {
    capturing->nodes.push_back(new CUgraphNode_st(node));
    capturing->nodes.back()->root = std::exchange(next_is_root, false);
  } else {
    run(node);
  }
  return CUDA_SUCCESS;
}

CUresult launch(unsigned blocks, CUstream stream, void** each, void** extra) {
  if (blocks == 0) return CUDA_ERROR_INVALID_VALUE;
  std::string bytes(24, '\0');
  for (std::size_t i = 0; each != nullptr && i < kSlots.size(); ++i)
    std::memcpy(&bytes[kSlots[i].first], each[i], kSlots[i].second);
  if (extra != nullptr) std::memcpy(bytes.data(), extra[1], bytes.size());
  return queue(stream, {CU_GRAPH_NODE_TYPE_KERNEL, bytes, {}, blocks, {}});
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc function, void* data) {
  callback = function;
  user = data;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) enabled.insert(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char** name) {
  if (id >= kTraced.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = kTraced[id];
  return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned) {
  if (const char* tool = std::getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** text) { return answer(text, "an illegal memory access"); }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return std::snprintf(name, size, "NVIDIA H100 Mock") < 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

// The real one would spoil the capture of the graph.
CUresult cuCtxSynchronize() {
  if (capturing != nullptr) std::abort();
  return sticky;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return traced("cuMemAlloc_v2", cuMemAlloc_v2_params{address, bytes}, [&] {
    const CUdeviceptr start = std::exchange(next_address, next_address + (4 << 20));
    allocations[start] = bytes;
    return answer(address, reinterpret_cast<CUdeviceptr>(map(start, bytes)));
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return traced("cuMemFree_v2", cuMemFree_v2_params{address},
                [&] { return static_cast<CUresult>(munmap(host(address), allocations.at(address))); });
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return traced("cuMemcpy", cuMemcpy_params{to, from, bytes}, [&] {
    std::memcpy(host(to), host(from), bytes);
    return sticky;
  });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return traced("cuMemcpyDtoD_v2", 0, [&] { return cuMemcpy(to, from, bytes); });
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return traced("cuMemsetD32_v2", 0, [&] {
    std::fill_n(static_cast<unsigned*>(host(to)), count, value);
    return sticky;
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  static std::array<float, 512> variable{1, 2, 3};
  return traced("cuModuleGetGlobal_v2", cuModuleGetGlobal_v2_params{address, bytes, module, name}, [&] {
    if (bytes != nullptr) *bytes = sizeof variable;
    return answer(address, reinterpret_cast<CUdeviceptr>(variable.data()));
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return cuMemcpy(reinterpret_cast<CUdeviceptr>(to), from, bytes);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return traced("cuMemcpyHtoD_v2", 0, [&] { return cuMemcpy(to, reinterpret_cast<CUdeviceptr>(from), bytes); });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes) {
  std::memset(host(to), value, bytes);
  return sticky;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return queue(stream, {CU_GRAPH_NODE_TYPE_MEMSET, {}, {}, 0, {to, 0, value, 1, bytes, 1}});
}

// Its memory is in the graph's node, and is mapped while the graph runs.
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  *address = std::exchange(next_address, next_address + (4 << 20));
  return queue(stream, {CU_GRAPH_NODE_TYPE_MEM_ALLOC, {}, {}, 0, {*address, 0, 0, 1, bytes, 1}});
}

CUresult cuGraphUpload(CUgraphExec, CUstream) { return CUDA_SUCCESS; }
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  allocation->dptr = node->fill.dst;
  return answer(&allocation->bytesize, node->fill.width);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn, void*) {
  return queue(stream, {CU_GRAPH_NODE_TYPE_HOST, {}, {}, 0, {}});
}

CUresult cuMemHostRegister(void*, size_t, unsigned) { return CUDA_SUCCESS; }
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) return answer(static_cast<int*>(value), 0);
  return allocations.contains(address) ? answer(static_cast<CUmemorytype*>(value), CU_MEMORYTYPE_DEVICE)
                                       : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary, const char*) { return answer(kernel, &the_kernel); }
CUresult cuKernelGetName(const char** name, CUkernel) { return answer(name, "saxpy"); }
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return function == &the_function ? answer(name, "saxpy") : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel) {
  load_module();
  return answer(function, &the_function);
}

CUresult cuKernelGetParamInfo(CUkernel, size_t index, size_t* offset, size_t* size) {
  if (index >= kSlots.size()) return CUDA_ERROR_INVALID_VALUE;
  std::tie(*offset, *size) = kSlots[index];
  return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction) { return CUDA_SUCCESS; }
CUresult cuFuncGetModule(CUmodule* module, CUfunction) { return answer(module, &the_module); }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) { return answer(value, -1); }
CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule) { return answer(count, 1U); }

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void** each, void** extra) {
  return traced("cuLaunchKernel", cuLaunchKernel_params{function, gx, gy, gz, bx, by, bz, shared, stream, each, extra},
                [&] { return launch(gx, stream, each, extra); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** each, void** extra) {
  return traced("cuLaunchKernelEx_ptsz", cuLaunchKernelEx_params{config, function, each, extra},
                [&] { return launch(config->gridDimX, config->hStream, each, extra); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  static unsigned long long last = 1;
  return answer(stream, new CUstream_st{++last, flags, priority});
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return answer(id, stream != nullptr ? stream->id : 1ULL);
}
CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) { return answer(flags, stream->flags); }
CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return answer(priority, stream != nullptr ? stream->priority : 0);
}
CUresult cuCtxGetCacheConfig(CUfunc_cache* cache) { return answer(cache, CU_FUNC_CACHE_PREFER_NONE); }
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache cache) {
  return traced("cuFuncSetCacheConfig", cuFuncSetCacheConfig_params{function, cache}, [] { return CUDA_SUCCESS; });
}
CUresult cuMemPrefetchAsync_v2(CUdeviceptr start, size_t bytes, CUmemLocation to, unsigned flags, CUstream stream) {
  return traced("cuMemPrefetchAsync_v2", cuMemPrefetchAsync_v2_params{start, bytes, to, flags, stream},
                [] { return CUDA_SUCCESS; });
}
#if CUDA_VERSION >= 13000
CUresult cuMemPrefetchBatchAsync(CUdeviceptr* starts, size_t* sizes, size_t count, CUmemLocation* to, size_t* firsts,
                                 size_t places, unsigned long long flags, CUstream stream) {
  return traced("cuMemPrefetchBatchAsync",
                cuMemPrefetchBatchAsync_params{starts, sizes, count, to, firsts, places, flags, stream},
                [] { return CUDA_SUCCESS; });
}
#endif
CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  return traced("cuKernelSetAttribute", cuKernelSetAttribute_params{attribute, value, kernel, device},
                [] { return CUDA_SUCCESS; });
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  return traced("cuEventRecord", cuEventRecord_params{event, stream}, [] { return CUDA_SUCCESS; });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return traced("cuStreamWaitEvent", cuStreamWaitEvent_params{stream, event, flags}, [] { return CUDA_SUCCESS; });
}
CUresult cuStreamSynchronize(CUstream stream) {
  return traced("cuStreamSynchronize", cuStreamSynchronize_params{stream}, [] { return CUDA_SUCCESS; });
}
CUresult cuStreamGetAttribute(CUstream, CUstreamAttrID, CUstreamAttrValue*) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return answer(status, static_cast<CUstreamCaptureStatus>(capturing != nullptr && stream == capturing_stream));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return traced("cuStreamBeginCapture_v2", 0, [&] {
    capturing_stream = stream;
    next_is_root = true;
    return answer(&capturing, new CUgraph_st);
  });
}

// It takes only an empty set.
CUresult cuStreamUpdateCaptureDependencies_v2(CUstream, CUgraphNode*, const CUgraphEdgeData*, size_t, unsigned) {
  return answer(&next_is_root, true);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return traced("cuStreamEndCapture", cuStreamEndCapture_params{stream, graph},
                [&] { return answer(graph, std::exchange(capturing, nullptr)); });
}

// Last first, so that only the edges tell the order.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  if (nodes != nullptr) std::ranges::reverse_copy(graph->nodes, nodes);
  return answer(count, graph->nodes.size());
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData*, size_t* count) {
  *count = 0;
  for (std::size_t i = 1; i < graph->nodes.size(); ++i) {
    if (graph->nodes[i]->root) continue;
    if (from != nullptr) std::tie(from[*count], to[*count]) = std::pair(graph->nodes[i - 1], graph->nodes[i]);
    ++*count;
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { return answer(type, node->type); }
CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  return answer(fill, node->fill);
}
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value) {
  return id == CU_LAUNCH_ATTRIBUTE_PRIORITY ? answer(&value->priority, -1) : CUDA_SUCCESS;
}
CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) { return answer(flags, executable->flags); }

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  for (std::size_t i = 0; i < kSlots.size(); ++i) node->each[i] = &node->parameters[kSlots[i].first];
  return answer(parameters,
                {nullptr, node->blocks, 1, 1, 256, 1, 1, 0, node->each.data(), nullptr, &the_kernel, nullptr});
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return traced("cuGraphInstantiateWithFlags", cuGraphInstantiateWithFlags_params{executable, graph, flags}, [&] {
    return answer(executable, new CUgraphExec_st{*graph, flags});
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return traced("cuGraphLaunch", cuGraphLaunch_params{executable, stream}, [&] {
    for (CUgraphNode node : executable->nodes) run(*node);
    return CUDA_SUCCESS;
  });
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
