// A program for traced_cuda.cpp. Each argument is a thing to do; it then prints the last element of y.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kCount = 512;

struct {
  int n = kCount;
  float a = 2;
  CUdeviceptr x = 0;
  CUdeviceptr y = 0;
} given;
void* each[] = {&given.n, &given.a, &given.x, &given.y};
CUfunction saxpy = nullptr;
CUstream stream = nullptr;
CUstream apart = nullptr;  // it does not wait for the default stream

void launch(unsigned blocks = 2, CUstream on = nullptr) {
  cuLaunchKernel(saxpy, blocks, 1, 1, 256, 1, 1, 0, on, each, nullptr);
}

void launch_packed() {
  std::size_t size = sizeof given;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &given, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUlaunchAttribute early{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {}, {}};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{4, 1, 1, 128, 1, 1, 0, stream, &early, 1};
  cuLaunchKernelEx(&config, saxpy, nullptr, extra);
}

void launch_with(const CUlaunchAttribute& attribute, CUstream on) {
  CUlaunchAttribute copy = attribute;
  const CUlaunchConfig config{2, 1, 1, 256, 1, 1, 0, on, &copy, 1};
  cuLaunchKernelEx(&config, saxpy, each, nullptr);
}

void set_cluster() {
  auto* const kernel = reinterpret_cast<CUkernel>(saxpy);
  cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2, kernel, 0);
  cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1, kernel, 0);
  cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1, kernel, 0);
}

// The first to the host, and the other two to the GPU.
void prefetch_batch() {
  CUdeviceptr starts[] = {0x1000, 0x2000, 0x3000};
  std::size_t sizes[] = {16, 32, 48};
  CUmemLocation places[] = {{CU_MEM_LOCATION_TYPE_HOST, 0}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
#if CUDA_VERSION >= 13000
  std::size_t firsts[] = {0, 1};
  cuMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, stream);
#else
  for (int i = 0; i < 3; ++i) cuMemPrefetchAsync_v2(starts[i], sizes[i], places[i > 0], 0, stream);
#endif
}

// Two kernels, with something between them.
void launch_graph(const std::function<void()>& between, unsigned flags = 0) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch(2, stream);
  between();
  launch(3, stream);
  cuStreamEndCapture(stream, &graph);
  cuGraphInstantiateWithFlags(&executable, graph, flags);
  cuGraphLaunch(executable, stream);
}

void allocate_x() {
  cuMemAllocAsync(&given.x, sizeof(float) * kCount, stream);
  cuMemsetD8Async(given.x, 0x42, sizeof(float) * kCount, stream);
}

void launch_in_helper() {
  nvtxRangePushW(L"hélper");
  launch();
  nvtxRangePop();
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<float> values(kCount);
  std::iota(values.begin(), values.end(), 0.0F);
  cuInit(0);
  cuLibraryGetKernel(reinterpret_cast<CUkernel*>(&saxpy), nullptr, "saxpy");
  cuStreamCreateWithPriority(&stream, 0, 0);
  cuStreamCreateWithPriority(&apart, CU_STREAM_NON_BLOCKING, -2);
  CUdeviceptr freed = 0;
  for (CUdeviceptr* buffer : {&given.x, &given.y, &freed}) cuMemAlloc(buffer, sizeof(float) * kCount);
  cuMemFree(freed);
  cuMemcpyHtoD(given.x, values.data(), sizeof(float) * kCount);
  int status = 0;
  const std::map<std::string, std::function<void()>> actions{
      {"launch", [] { launch(); }},
      {"blocking", [] { launch(2, stream); }},
      {"apart", [] { launch(2, apart); }},
      {"record", [] { cuEventRecord(nullptr, nullptr); }},
      {"wait", [] { cuStreamWaitEvent(apart, nullptr, 0); }},
      {"sync", [] { cuStreamSynchronize(apart); }},
      {"packed", launch_packed},
      {"refused", [] { launch(0); }},
      {"helper", [] { std::thread(launch_in_helper).join(); }},
      {"graph", [] { launch_graph([] { cuMemsetD8Async(given.x, 0, 64, stream); }); }},
      {"allocating graph", [] { launch_graph(allocate_x); }},
      {"host graph", [] { launch_graph([] { cuLaunchHostFunc(stream, nullptr, nullptr); }); }},
      {"beside graph", [] { launch_graph([] { launch(); }); }},
      {"forked graph",
       [] {
         launch_graph([] {
           cuStreamUpdateCaptureDependencies_v2(stream, nullptr, nullptr, 0, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
         });
       }},
      {"ranked graph", [] { launch_graph([] {}, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY); }},
      {"plain priority",
       [] {
         launch_with({CU_LAUNCH_ATTRIBUTE_PRIORITY, {}, {}}, apart);
       }},
      {"triggering",
       [] {
         launch_with({CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, {}, {}}, stream);
       }},
      {"new stream", [] { cuStreamCreateWithPriority(&stream, 0, 0); }},
      {"fill", [] { cuMemsetD32(given.x, 0, 1); }},
      {"copy", [] { cuMemcpyDtoD(given.y, given.x, 4); }},
      {"unified copy", [] { cuMemcpy(given.y, given.x, 4); }},
      {"unified download", [&] { cuMemcpy(reinterpret_cast<CUdeviceptr>(values.data()), given.x, 4); }},
      {"upload", [&] { cuMemcpyHtoD(given.x, values.data(), 4); }},
      {"cluster", set_cluster},
      {"variable", [] { cuModuleGetGlobal(&given.x, nullptr, nullptr, "elsewhere"); }},
      {"prefetch batch", prefetch_batch},
      {"prefer l1", [] { cuFuncSetCacheConfig(saxpy, CU_FUNC_CACHE_PREFER_L1); }},
      {"prefetch",
       [] {
         cuMemPrefetchAsync_v2(given.x, 64, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, nullptr);
       }},
      {"null", [] { given.y = 0; }},
      {"pop", [] { nvtxRangePop(); }},
      {"fail", [&] { status = 7; }},
      {"die", [] { std::raise(SIGKILL); }}};
  const CUdeviceptr y = given.y;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word.starts_with("push ")) nvtxRangePushA(word.c_str() + 5);
    if (!word.starts_with("push ")) actions.at(word)();
  }
  cuMemcpyDtoH(values.data(), y, sizeof(float) * kCount);
  std::printf("%g\n", values.back());
  return status;
}
