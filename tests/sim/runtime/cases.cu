// Programs for `smsim exec`, chosen by the first argument. Each checks itself against what CUDA documents.
#include <cuda.h>
#include <cuda_occupancy.h>
#include <time.h>

#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <thread>

#define EXPECT(condition) \
  if (!(condition)) std::fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), std::exit(99)
#define OK(call) EXPECT((call) == 0)

__device__ int counter = 5;
__constant__ int factors[2] = {2, 3};
__managed__ int shared_with_host = 7;

extern "C" __global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__global__ void use_variables() {
  counter *= factors[1];
  shared_with_host += counter;
}

// One kernel for the rest, since each costs a run of the disassembler.
enum Job { kPrint, kAssert, kTrap, kAllocate, kFree, kRelease };
__global__ void perform(Job job, int* out, int** held) {
  if (job == kPrint) printf("thread %d\n", threadIdx.x);
  if (job == kAssert) assert(out != nullptr);
  if (job == kTrap) __trap();
  if (job == kAllocate) *(*held = static_cast<int*>(malloc(4))) = 41;
  if (job == kFree) *out = **held + 1, free(*held);
  if (job == kRelease) cudaTriggerProgrammaticLaunchCompletion(), __nanosleep(9000), __nanosleep(9000);
}

__global__ void sample(float* out, cudaTextureObject_t texture) { *out = tex2D<float>(texture, 1.0F, 1.5F); }

__global__ void count_cycles(int* out) {
  const unsigned start = clock();
  const int loaded = atomicAdd(out + 1, 1);
  out[2] = loaded;
  *out = loaded >= 0 ? clock() - start : 0;
}

__global__ void cluster_rank(int* out) { out[blockIdx.x] = __clusterRelativeBlockRank(); }

__global__ void load_tile(const __grid_constant__ CUtensorMap map, int* out) {
  __shared__ alignas(128) int tile[2][4];
  __shared__ alignas(8) unsigned long long barrier;
  asm volatile(
      "{ .reg .pred done; mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {4, 1}], [%0];"
      "again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }" ::"r"(
          static_cast<unsigned>(__cvta_generic_to_shared(&barrier))),
      "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile))), "l"(&map)
      : "memory");
  *out = tile[1][2];
}

int* zeros(int count) {
  int* values = nullptr;
  OK(cudaMalloc(&values, count * sizeof(int)));
  OK(cudaMemset(values, 0, count * sizeof(int)));
  return values;
}

template <class T>
T fetch(const T* value) {
  T copy;
  OK(cudaMemcpy(&copy, value, sizeof copy, cudaMemcpyDeviceToHost));
  return copy;
}

void memory() {
  static int own[32] = {1};
  int *managed, *pinned;
  OK(cudaMallocManaged(&managed, 128));
  OK(cudaMallocHost(&pinned, 128));
  OK(cudaHostRegister(own, sizeof own, 0));
  EXPECT(cudaHostRegister(own + 1, 4, 0) == cudaErrorHostMemoryAlreadyRegistered);
  *managed = *pinned = 1;
  for (int* values : {managed, pinned, own}) {
    add<<<1, 32>>>(values, 2);
    OK(cudaDeviceSynchronize());
    EXPECT(values[0] == 3);
  }
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, managed + 1));
  EXPECT(attributes.type == cudaMemoryTypeManaged);
  EXPECT(cudaFree(pinned) == cudaErrorInvalidValue && cudaFree(managed + 1) == cudaErrorInvalidValue);
  OK(cudaFree(managed));
  EXPECT(cudaFree(managed) == cudaErrorInvalidValue);
  EXPECT(cudaMalloc(&managed, ~size_t{0}) == cudaErrorMemoryAllocation);

  int* device = zeros(4);
  EXPECT(cudaMemcpy(device, own, 20, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  size_t pitch;
  OK(cudaMallocPitch(&device, &pitch, 8, 2));
  const int rows[2][2] = {{1, 2}, {3, 4}};
  OK(cudaMemcpy2D(device, pitch, rows, 8, 8, 2, cudaMemcpyHostToDevice));
  EXPECT(fetch(device + pitch / 4 + 1) == 4);
  OK(cudaMemset2D(device, pitch, 1, 4, 2));
  EXPECT(fetch(device + pitch / 4) == 0x01010101 && fetch(device + 1) == 2);

  device = zeros(4);
  perform<<<1, 1>>>(kAllocate, nullptr, reinterpret_cast<int**>(device + 2));
  perform<<<1, 1>>>(kFree, device, reinterpret_cast<int**>(device + 2));
  EXPECT(fetch(device) == 42);
}

void variables() {
  use_variables<<<1, 1>>>();
  const int ten = 10;
  OK(cudaMemcpyToSymbol(factors, &ten, 4, 4));
  use_variables<<<1, 1>>>();
  int value;
  OK(cudaMemcpyFromSymbol(&value, counter, 4));
  EXPECT(value == 150 && shared_with_host == 7 + 15 + 150);
  EXPECT(cudaMemcpyToSymbol(factors, &ten, 4, 8) == cudaErrorInvalidValue);
  EXPECT(cudaMemcpyToSymbol(ten, &ten, 4) == cudaErrorInvalidSymbol);
  OK(cudaDeviceReset());
  OK(cudaMemcpyFromSymbol(&value, counter, 4));
  EXPECT(value == 5);
}

void launches() {
  int* values = zeros(4);
  add<<<1, 1, 100 << 10>>>(values, 1);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10));
  add<<<1, 1, 100 << 10>>>(values, 1);
  OK(cudaGetLastError());
  int amount = 1;
  void* arguments[] = {&values, &amount};
  EXPECT(cudaLaunchCooperativeKernel(add, 1 << 20, 32, arguments) == cudaErrorCooperativeLaunchTooLarge);
  OK(cudaLaunchCooperativeKernel(add, 1, 1, arguments));
  EXPECT(fetch(values) == 2);

  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config{3, 1, 0, nullptr, &cluster, 1};
  EXPECT(cudaLaunchKernelEx(&config, cluster_rank, values) == cudaErrorInvalidClusterSize);
  config.gridDim = 4;
  OK(cudaLaunchKernelEx(&config, cluster_rank, values));
  EXPECT(fetch(values + 2) == 0 && fetch(values + 3) == 1);
}

// NVIDIA's own calculator is in a header.
void occupancy() {
  cudaDeviceProp device;
  cudaFuncAttributes function;
  OK(cudaGetDeviceProperties(&device, 0));
  OK(cudaFuncGetAttributes(&function, perform));
  const cudaOccDeviceProp same_device(device);
  const cudaOccFuncAttributes same_function(function);
  for (const auto& [percent, cache] : {std::pair(-1, 0), {-1, 1}, {-1, 2}, {-1, 3}, {0, 1}, {10, 0}, {44, 2}}) {
    OK(cudaFuncSetAttribute(perform, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
    OK(percent < 0 ? cudaFuncSetCacheConfig(perform, cudaFuncCache(cache))
                   : cudaDeviceSetCacheConfig(cudaFuncCache(cache)));
    cudaOccDeviceState state;
    state.carveoutConfig = percent;
    state.cacheConfig = cudaOccCacheConfig(cache);
    for (int threads = 1; threads <= 1024; threads += 31) {
      for (int shared = 0; shared <= 48 << 10; shared += 3001) {
        cudaOccResult expected;
        int blocks;
        OK(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &same_device, &same_function, &state, threads, shared));
        OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, perform, threads, shared));
        EXPECT(blocks == expected.activeBlocksPerMultiprocessor);
      }
    }
  }
  std::printf("%s: sm_%d%d, %d SMs\n", device.name, device.major, device.minor, device.multiProcessorCount);
}

double host_ms() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

void times() {
  constexpr int kBytes = 50'000'000;
  int* values = zeros(kBytes / 4);
  char* pinned;
  OK(cudaMallocHost(&pinned, kBytes));
  cudaEvent_t events[4];
  cudaStream_t streams[2];
  for (cudaEvent_t& event : events) OK(cudaEventCreate(&event));
  for (cudaStream_t& stream : streams) OK(cudaStreamCreate(&stream));
  float kernel_ms, copies_ms;
  EXPECT(cudaEventElapsedTime(&kernel_ms, events[0], events[1]) == cudaErrorInvalidResourceHandle);
  OK(cudaEventRecord(events[0]));
  count_cycles<<<1, 1>>>(values);
  OK(cudaEventRecord(events[1]));
  const int cycles = fetch(values);
  EXPECT(fetch(values + 1) == 1);
  const double start = host_ms();
  OK(cudaEventRecord(events[2]));
  OK(cudaMemcpyAsync(values, pinned, kBytes, cudaMemcpyHostToDevice, streams[0]));
  OK(cudaMemcpyAsync(pinned, values, kBytes, cudaMemcpyDeviceToHost, streams[1]));
  OK(cudaEventRecord(events[3]));
  OK(cudaEventSynchronize(events[3]));
  const double waited = host_ms() - start;
  OK(cudaEventElapsedTime(&kernel_ms, events[0], events[1]));
  OK(cudaEventElapsedTime(&copies_ms, events[2], events[3]));
  std::printf("%d %g %g %g\n", cycles, kernel_ms, copies_ms, waited);
}

// Prints the time of each way to order two kernels. In the last two, that of the second kernel.
void overlap() {
  int* values = zeros(1 << 20);
  cudaStream_t first, second, urgent;
  cudaEvent_t start, end, fork;
  for (cudaStream_t* stream : {&first, &second}) OK(cudaStreamCreate(stream));
  OK(cudaStreamCreateWithPriority(&urgent, 0, -1));
  for (cudaEvent_t* event : {&start, &end, &fork}) OK(cudaEventCreate(event));
  const auto time = [&](const char* name, const std::function<void()>& work, cudaStream_t last = nullptr) {
    OK(cudaDeviceSynchronize());
    OK(cudaEventRecord(start));
    work();
    OK(cudaEventRecord(end, last));
    float ms;
    OK(cudaEventElapsedTime(&ms, start, end));
    std::printf("%s %g\n", name, ms);
  };
  const auto small = [](cudaStream_t stream, int early = 0) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = early;
    const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
    OK(cudaLaunchKernelEx(&config, perform, kRelease, nullptr, nullptr));
  };
  const auto order = [&](cudaStream_t from, cudaStream_t to) {
    OK(cudaEventRecord(fork, from));
    OK(cudaStreamWaitEvent(to, fork));
  };
  time("alone", [&] { small(first); });
  time("one_stream", [&] { small(first), small(first); });
  time("two_streams", [&] { small(first), small(second); });
  time("event", [&] { small(first), order(first, second), small(second); });
  time("legacy", [&] { small(first), small(nullptr); });
  time("host", [&] { small(first), cudaStreamSynchronize(first), small(second); });
  time("programmatic", [&] { small(first), small(first, 1); });
  for (const cudaStream_t other : {first, second}) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    order(first, other), small(first), small(other), order(other, first), small(first);
    OK(cudaStreamEndCapture(first, &graph));
    size_t edges;
    EXPECT(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges) == cudaSuccess && edges == 2);
    OK(cudaGraphInstantiate(&executable, graph));
    time(other == first ? "chain" : "branches", [&] { OK(cudaGraphLaunch(executable, first)); });
    time("graph_twice", [&] { cudaGraphLaunch(executable, first), cudaGraphLaunch(executable, second); });
  }
  for (const cudaStream_t other : {second, urgent}) {
    const auto fill = [&] { add<<<8, 1024, 0, first>>>(values, 1), add<<<8, 1024, 0, other>>>(values, 1); };
    time(other == second ? "behind" : "urgent", fill, other);
  }
}

// Four launches: on what the host wrote, again, after it writes once more, and after that with a prefetch.
void migration() {
  int* values;
  OK(cudaMallocManaged(&values, 128));
  for (int turn = 0; turn < 4; ++turn) {
    if (turn != 1) *values = 10 * turn + 1;
    if (turn == 3) OK(cudaMemPrefetchAsync(values, 128, {cudaMemLocationTypeDevice, 0}, 0));
    add<<<1, 32>>>(values, 1);
    OK(cudaDeviceSynchronize());
  }
  EXPECT(cudaMemPrefetchAsync(values, 128, {cudaMemLocationTypeDevice, 1}, 0) == cudaErrorInvalidDevice);
  EXPECT(cudaMemPrefetchAsync(values, 128, {cudaMemLocationTypeDevice, 0}, 1) == cudaErrorInvalidValue);
}

void graphs() {
  int* values = zeros(1);
  cudaStream_t origin, side;
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamCreate(&origin));
  OK(cudaStreamCreate(&side));
  OK(cudaEventCreate(&event));
  int calls = 0;
  for (const bool joins : {false, true}) {
    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, origin>>>(values, 1);
    OK(cudaEventRecord(event, origin));
    OK(cudaStreamWaitEvent(side, event));
    add<<<1, 1, 0, side>>>(values, 10);
    OK(cudaLaunchHostFunc(
        side, [](void* count) { ++*static_cast<int*>(count); }, &calls));
    OK(cudaEventRecord(event, side));
    if (joins) OK(cudaStreamWaitEvent(origin, event));
    EXPECT(cudaStreamEndCapture(origin, &graph) == (joins ? cudaSuccess : cudaErrorStreamCaptureUnjoined));
  }
  EXPECT(fetch(values) == 0);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  for (int i = 0; i < 2; ++i) OK(cudaGraphLaunch(executable, origin));
  EXPECT(fetch(values) == 22 && calls == 2);

  // The edge, and not the order of adding, decides.
  OK(cudaGraphCreate(&graph, 0));
  int amount = 5;
  void* arguments[] = {&values, &amount};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, 1, 0, arguments};
  const cudaMemsetParams fill{values, 0, 100, 4, 1, 1};
  cudaGraphNode_t last, first;
  OK(cudaGraphAddKernelNode(&last, graph, nullptr, 0, &kernel));
  OK(cudaGraphAddMemsetNode(&first, graph, nullptr, 0, &fill));
  OK(cudaGraphAddDependencies(graph, &first, &last, nullptr, 1));
  OK(cudaGraphInstantiate(&executable, graph));
  amount = 6;
  OK(cudaGraphExecKernelNodeSetParams(executable, last, &kernel));
  OK(cudaGraphLaunch(executable, origin));
  EXPECT(fetch(values) == 106);
}

void textures() {
  const float texels[2][2] = {{1, 2}, {3, 5}};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  OK(cudaMallocArray(&resource.res.array.array, &format, 2, 2));
  OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 8, 8, 2, cudaMemcpyHostToDevice));
  cudaTextureDesc sampler{};
  sampler.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  auto* out = reinterpret_cast<float*>(zeros(1));
  sample<<<1, 1>>>(out, texture);
  EXPECT(fetch(out) == 4);

  // The driver's terms for the same, with the upper row in both.
  const CUDA_ARRAY_DESCRIPTOR shape{2, 2, CU_AD_FORMAT_FLOAT, 1};
  CUDA_RESOURCE_DESC array{CU_RESOURCE_TYPE_ARRAY};
  OK(cuArrayCreate(&array.res.array.hArray, &shape));
  CUDA_MEMCPY2D copy{0, 0, CU_MEMORYTYPE_HOST, texels};
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array.res.array.hArray;
  copy.WidthInBytes = 8;
  copy.Height = 1;
  for (copy.dstY = 0; copy.dstY < 2; ++copy.dstY) OK(cuMemcpy2D(&copy));
  const CUDA_TEXTURE_DESC linear{{}, CU_TR_FILTER_MODE_LINEAR};
  OK(cuTexObjectCreate(&texture, &array, &linear, nullptr));
  sample<<<1, 1>>>(out, texture);
  EXPECT(fetch(out) == 1.5F);
}

void tensor_maps() {
  int matrix[32];
  for (int i = 0; i < 32; ++i) matrix[i] = i;
  int* values = zeros(32);
  OK(cudaMemcpy(values, matrix, sizeof matrix, cudaMemcpyHostToDevice));
  void* found;
  OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault));
  CUtensorMap map;
  const auto encode = [&](cuuint64_t stride) {
    const cuuint64_t sizes[] = {8, 4};
    const cuuint32_t box[] = {4, 2}, steps[] = {1, 1};
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(found)(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, values,
                                                                      sizes, &stride, box, steps, {}, {}, {}, {});
  };
  EXPECT(encode(36) == CUDA_ERROR_INVALID_VALUE);
  OK(encode(32));
  load_tile<<<1, 1>>>(map, values);
  EXPECT(fetch(values) == 2 * 8 + 6);
}

void driver(const char* file) {
  CUcontext context;
  CUmodule module;
  CUfunction function;
  struct {
    CUdeviceptr values;
    int amount = 3;
  } packed;
  OK(cuInit(0));
  OK(cuCtxCreate(&context, nullptr, 0, 0));
  EXPECT(cuModuleLoad(&module, "absent") == CUDA_ERROR_FILE_NOT_FOUND);
  if (const CUresult result = cuModuleLoad(&module, file)) std::printf("%d\n", result), std::exit(1);
  EXPECT(cuModuleGetFunction(&function, module, "absent") == CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&function, module, "add"));
  OK(cuMemAlloc(&packed.values, 4));
  OK(cuMemsetD32(packed.values, 1000, 1));
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  int value;
  OK(cuMemcpyDtoH(&value, packed.values, 4));
  EXPECT(value == 1003);
  OK(cuModuleUnload(module));
  EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra) == CUDA_ERROR_INVALID_HANDLE);
  OK(cudaGetLastError());
}

// A library, and then the same PTX through the linker.
void linking(const char* file) {
  int* values = zeros(1);
  int amount = 4;
  void* arguments[] = {&values, &amount};
  cudaLibrary_t library;
  cudaKernel_t kernel;
  OK(cudaLibraryLoadFromFile(&library, file, nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT(cudaLibraryGetKernel(&kernel, library, "absent") == cudaErrorSymbolNotFound);
  OK(cudaLibraryGetKernel(&kernel, library, "add"));
  OK(cudaLaunchKernel(kernel, 1, 1, arguments));
  OK(cudaLibraryUnload(library));

  char log[256];
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* settings[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUlinkState link;
  CUmodule module;
  CUfunction function;
  void* cubin;
  OK(cuLinkCreate(2, options, settings, &link));
  OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, file, 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &cubin, nullptr));
  OK(cuModuleLoadData(&module, cubin));
  OK(cuLinkDestroy(link));
  OK(cuModuleGetFunction(&function, module, "add"));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(fetch(values) == 8);
  EXPECT(cuModuleLoadDataEx(&module, ".version 8.0 and no more", 2, options, settings) == CUDA_ERROR_INVALID_PTX);
  EXPECT(std::strstr(log, "line 1") != nullptr);
}

void pools() {
  cudaMemPoolProps properties{cudaMemAllocationTypePinned};
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = 2 << 20;
  cudaMemPool_t pool;
  OK(cudaMemPoolCreate(&pool, &properties));
  const auto bytes = [&](cudaMemPoolAttr attribute) {
    size_t value;
    OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
  };
  void *first, *second;
  OK(cudaMallocFromPoolAsync(&first, 1 << 20, pool, nullptr));
  EXPECT(cudaMallocFromPoolAsync(&second, 64 << 20, pool, nullptr) == cudaErrorMemoryAllocation);
  OK(cudaFreeAsync(first, nullptr));
  EXPECT(bytes(cudaMemPoolAttrUsedMemCurrent) == 0 && bytes(cudaMemPoolAttrUsedMemHigh) == 1 << 20);
  OK(cudaMemPoolDestroy(pool));

  // What a graph allocates outlasts it, and must be freed between launches.
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  int* values;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&values, 4, stream));
  OK(cudaMemsetAsync(values, 0, 4, stream));
  add<<<1, 1, 0, stream>>>(values, 9);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, stream));
  EXPECT(cudaGraphLaunch(executable, stream) == cudaErrorInvalidValue);
  OK(cudaFree(values));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(graph));
  EXPECT(fetch(values) == 9);
  OK(cudaFree(values));
  EXPECT(cudaFree(values) == cudaErrorInvalidValue);
}

// One piece of memory at two addresses.
void mapping() {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page;
  CUdeviceptr range;
  CUmemGenericAllocationHandle memory;
  OK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemAddressReserve(&range, 2 * page, 0, 0, 0));
  OK(cuMemCreate(&memory, page, &properties, 0));
  for (const size_t offset : {size_t{0}, page}) OK(cuMemMap(range + offset, page, 0, memory, 0));
  EXPECT(cuMemMap(range, page, 0, memory, 0) == CUDA_ERROR_INVALID_VALUE);
  OK(cuMemRelease(memory));
  EXPECT(cuMemsetD32(range, 20, 1) == CUDA_ERROR_INVALID_VALUE);
  OK(cuMemSetAccess(range, 2 * page, &access, 1));
  OK(cuMemsetD32(range, 20, 1));
  add<<<1, 1>>>(reinterpret_cast<int*>(range + page), 3);
  EXPECT(fetch(reinterpret_cast<int*>(range)) == 23);
  EXPECT(cuMemAddressFree(range, 2 * page) == CUDA_ERROR_INVALID_VALUE);
  OK(cuMemUnmap(range, 2 * page));
  OK(cuMemAddressFree(range, 2 * page));
}

// A kernel on pinned memory. Then a table is used before and after a larger stream: plainly, and under a policy.
void residence() {
  int* pinned;
  OK(cudaMallocHost(&pinned, 128));
  add<<<1, 32>>>(pinned, 1);
  int *table = zeros(32), *large = zeros(1 << 20);
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  OK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 20));
  for (const size_t bytes : {0, 128}) {
    cudaStreamAttrValue policy{};
    policy.accessPolicyWindow = {table, bytes, 1, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    OK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &policy));
    add<<<1, 32, 0, stream>>>(table, 1);
    add<<<1024, 1024, 0, stream>>>(large, 1);
    add<<<1, 32, 0, stream>>>(table, 1);
  }
  EXPECT(fetch(table) == 4);
}

// Rules of NVIDIA's reference that other cases do not meet.
void rules() {
  int *pooled, *values = zeros(4), value = 0;
  OK(cudaMemset3D({values, 0}, 1, {4, 1, 1}));
  EXPECT(cuMemsetD2D16(reinterpret_cast<CUdeviceptr>(values), 3, 0, 1, 2) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cudaFuncSetAttribute(add, cudaFuncAttribute(CU_FUNC_ATTRIBUTE_NUM_REGS), 8) == cudaErrorInvalidValue);
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaMemcpy3DParms copy{};
  OK(cudaMallocArray(&copy.dstArray, &format, 1, 1));
  copy.srcPtr = {&value, 4, 1, 1};
  copy.extent = {1, 1, 1};
  copy.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&copy));

  cudaStream_t streams[2];
  cudaGraph_t graph;
  for (cudaStream_t& stream : streams) OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  std::thread([&] { EXPECT(cudaStreamEndCapture(streams[0], &graph) == cudaErrorStreamCaptureWrongThread); }).join();
  OK(cudaStreamBeginCapture(streams[1], cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, streams[1]>>>(values, 1);
  OK(cudaStreamUpdateCaptureDependencies(streams[1], nullptr, nullptr, 0, cudaStreamSetCaptureDependencies));
  OK(cudaStreamEndCapture(streams[1], &graph));

  OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
  perform<<<1, 1>>>(kAssert, values, nullptr);
  EXPECT(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20) == cudaErrorInvalidValue);
  OK(cudaMallocAsync(&pooled, 4, nullptr));
  OK(cudaDeviceReset());
  OK(cudaFree(pooled));
}

// A fault shows at the next wait, and stays until a reset.
void fault(const char* kind) {
  int* values = zeros(4);
  if (!std::strcmp(kind, "far")) add<<<1, 1>>>(values + (1 << 26), 1);
  if (!std::strcmp(kind, "near")) add<<<1, 5>>>(values, 1);
  if (!std::strcmp(kind, "misaligned")) add<<<1, 1>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(values) + 1), 1);
  if (!std::strcmp(kind, "assert")) perform<<<1, 1>>>(kAssert, nullptr, nullptr);
  if (!std::strcmp(kind, "trap")) perform<<<1, 1>>>(kTrap, nullptr, nullptr);
  OK(cudaGetLastError());
  const cudaError_t error = cudaDeviceSynchronize();
  EXPECT(cudaGetLastError() == error && cudaGetLastError() == error && cudaMalloc(&values, 4) == error);
  std::puts(cudaGetErrorName(error));
  OK(cudaDeviceReset());
  values = zeros(1);
  add<<<1, 1>>>(values, 1);
  EXPECT(fetch(values) == 1);
}

void repeat(int count) {
  int* values = zeros(32);
  for (int i = 0; i < count; ++i) add<<<1, 32>>>(values, 1);
  use_variables<<<1, 1>>>();
  EXPECT(fetch(values) == count && shared_with_host == 22);
}

int main(int, char** words) {
  const auto is = [&](const char* name) { return std::strcmp(words[1], name) == 0; };
  if (is("memory")) memory();
  if (is("variables")) variables();
  if (is("launches")) launches();
  if (is("occupancy")) occupancy();
  if (is("times")) times();
  if (is("overlap")) overlap();
  if (is("migration")) migration();
  if (is("rules")) rules();
  if (is("graphs")) graphs();
  if (is("textures")) textures();
  if (is("tensor_maps")) tensor_maps();
  if (is("driver")) driver(words[2]);
  if (is("linking")) linking(words[2]);
  if (is("pools")) pools();
  if (is("mapping")) mapping();
  if (is("residence")) residence();
  if (is("fault")) fault(words[2]);
  if (is("repeat")) repeat(std::atoi(words[2]));
  if (is("signal")) std::raise(SIGTERM);
  if (is("touch")) return *zeros(1);
  if (is("unimplemented")) return cudaIpcCloseMemHandle(nullptr) == cudaErrorNotSupported ? 0 : 99;
  if (is("print")) {
    perform<<<1, 2>>>(kPrint, nullptr, nullptr);
    std::puts("launched");
    OK(cudaDeviceSynchronize());
    std::puts("waited");
    return 7;
  }
}
