// Kernels and variables: their registration by nvcc's start-up code, launches, attributes and occupancy.
#include <algorithm>
#include <utility>

#include "sim/runtime/work.h"

using namespace smsim;
using namespace smsim::runtime;

namespace {

// The <<<...>>> of a launch whose arguments are being evaluated, and may launch too.
std::vector<cudaLaunchConfig_t>& configurations() {
  thread_local auto* const kStack = new std::vector<cudaLaunchConfig_t>;  // a destructor may launch
  return *kStack;
}

// Pointers of the host's, and the __managed__ variables that they are to point to.
std::multimap<void**, std::pair<void**, std::string>>& managed_variables() {
  static auto* const kByModule = new std::multimap<void**, std::pair<void**, std::string>>;
  return *kByModule;
}

Kernel shaped(Context& context, const void* handle, const cudaLaunchConfig_t& config) {
  const Function& function = context.function(handle);
  return kernel_of(function, describe_launch(context, function, config));
}

int blocks_per_sm(Context& context, const void* handle, int threads, std::size_t shared) {
  require(threads > 0);
  const Function& function = context.function(handle);
  // CUDA pays no heed to the kernel's launch bounds here.
  if (threads > static_cast<int>(kMostThreads) ||
      shared > static_cast<std::size_t>(most_dynamic_shared(context, function)))
    return 0;
  return context.simulator.blocks_per_sm(shaped(context, handle, {{}, threads, shared, nullptr, nullptr, 0}));
}

}  // namespace

// The calls of crt/host_runtime.h and crt/device_functions.h, which only nvcc may include.
extern "C" {

void** __cudaRegisterFatBinary(void* image) {
  void** handle = nullptr;
  query([&](Context& context) { context.modules.add(handle, {image, context.sizes().architecture, context.memory}); });
  return handle;
}

void __cudaRegisterFatBinaryEnd(void**) {}

// The module stays, since destructors that run later may still use it.
void __cudaUnregisterFatBinary(void**) {}

void __cudaRegisterFunction(void** module, const char* twin, char*, const char* name, int, uint3*, uint3*, dim3*, dim3*,
                            int*) {
  query([&](Context& context) { context.functions[twin] = {&context.modules.at(module), name}; });
}

void __cudaRegisterVar(void** module, char* twin, char*, const char* name, int, size_t, int, int) {
  query([&](Context& context) { context.variables[twin] = {&context.modules.at(module), name}; });
}

void __cudaRegisterManagedVar(void** module, void** pointer, char*, const char* name, int, size_t, int, int) {
  query([&](Context&) { managed_variables().emplace(module, std::pair(pointer, name)); });
}

char __cudaInitModule(void** handle) {
  return cudaSuccess == query([&](Context& context) {
           Module& module = context.modules.at(handle);
           for (auto [next, end] = managed_variables().equal_range(handle); next != end; ++next) {
             const auto& [pointer, name] = next->second;
             *pointer = pointer_to(given(module.variable(name)).address);
             context.variables[*pointer] = {&module, name};
           }
         });
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations().push_back({grid, block, shared, stream, nullptr, 0});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
  if (configurations().empty()) return Inside::last_error() = cudaErrorMissingConfiguration;
  const cudaLaunchConfig_t config = configurations().back();
  configurations().pop_back();
  std::tie(*grid, *block, *shared, *stream) =
      std::tie(config.gridDim, config.blockDim, config.dynamicSmemBytes, config.stream);
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* twin) { return cudaGetKernel(kernel, twin); }

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

}  // extern "C"

cudaError_t cudaGetKernel(cudaKernel_t* kernelPtr, const void* entryFuncAddr) {
  return query([&](Context& context) {
    require(context.functions.contains(entryFuncAddr), cudaErrorInvalidDeviceFunction);
    given(kernelPtr) = static_cast<cudaKernel_t>(const_cast<void*>(entryFuncAddr));
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* functionPtr, const void* symbolPtr) {
  return cudaGetKernel(reinterpret_cast<cudaKernel_t*>(functionPtr), symbolPtr);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  return call(
      [&](Context& context) {
        context.streams.submit(given(config).stream, launch_work(context, func, given(config), args));
      },
      "a launch");
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  const cudaLaunchConfig_t config{gridDim, blockDim, sharedMem, stream, nullptr, 0};
  return cudaLaunchKernelExC(&config, func, args);
}

cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                                        cudaStream_t stream) {
  cudaLaunchAttribute cooperative{};
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{gridDim, blockDim, sharedMem, stream, &cooperative, 1};
  return cudaLaunchKernelExC(&config, func, args);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return call([&](Context& context) {
    const Function& function = context.function(func);
    const sass::Attributes& attributes = function.attributes;
    const sass::Cubin& cubin = function.module->load();
    const sass::Section* constants = cubin.find_section(".nv.constant3");
    const Dim3 cluster = attributes.required_cluster.value_or(Dim3{0, 0, 0});
    given(attr) = {};
    attr->sharedSizeBytes = attributes.static_shared;
    attr->constSizeBytes = constants != nullptr ? constants->size : 0;
    attr->localSizeBytes = attributes.stack_bytes;
    attr->maxThreadsPerBlock = most_threads(context, function);
    attr->numRegs = static_cast<int>(attributes.registers);
    attr->binaryVersion = cubin.architecture();
    attr->ptxVersion = function.module->source_architecture();
    attr->maxDynamicSharedSizeBytes = most_dynamic_shared(context, function);
    attr->preferredShmemCarveout = function.carve_out.value_or(cudaSharedmemCarveoutDefault);
    attr->clusterDimMustBeSet = attributes.needs_cluster;
    std::tie(attr->requiredClusterWidth, attr->requiredClusterHeight, attr->requiredClusterDepth) =
        std::tie(cluster.x, cluster.y, cluster.z);
    attr->nonPortableClusterSizeAllowed = function.large_clusters;
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return call([&](Context& context) {
    Function& function = context.function(func);
    const int room = context.sizes().shared - context.sizes().reserved_shared;
    switch (attr) {
      case cudaFuncAttributeMaxDynamicSharedMemorySize:
        require(value >= 0 && value <= room - static_cast<int>(function.attributes.static_shared));
        function.most_dynamic_shared = value;
        return;
      case cudaFuncAttributePreferredSharedMemoryCarveout:
        require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
        function.carve_out = value >= 0 ? std::optional(value) : std::nullopt;
        return;
      case cudaFuncAttributeNonPortableClusterSizeAllowed:
        function.large_clusters = value != 0;
        return;
      case cudaFuncAttributeClusterSchedulingPolicyPreference:
        return context.note_unmodelled("a cluster scheduling policy");
      default:
        require(attr >= cudaFuncAttributeRequiredClusterWidth && attr < cudaFuncAttributeMax);  // or it is only read
        lack("attribute " + std::to_string(attr));
    }
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* func, cudaFuncCache cacheConfig) {
  return call([&](Context& context) {
    require(static_cast<unsigned>(cacheConfig) <= cudaFuncCachePreferEqual);
    context.function(func).cache_preference = cacheConfig;
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* func) {
  return call([&](Context& context) { given(name) = context.function(func).name.c_str(); });
}

cudaError_t cudaFuncGetParamInfo(const void* func, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  return call([&](Context& context) {
    const auto& slots = context.function(func).attributes.parameters;
    require(paramIndex < slots.size());
    given(paramOffset) = slots[paramIndex].offset;
    if (paramSize != nullptr) *paramSize = slots[paramIndex].size;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func, int blockSize,
                                                          size_t dynamicSMemSize) {
  return call([&](Context& context) { given(numBlocks) = blocks_per_sm(context, func, blockSize, dynamicSMemSize); });
}

// The one flag is about GPUs older than any here.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void* func, int blockSize,
                                                                   size_t dynamicSMemSize, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* dynamicSmemSize, const void* func, int numBlocks,
                                                      int blockSize) {
  return call([&](Context& context) {
    require(numBlocks > 0 && blocks_per_sm(context, func, blockSize, 0) >= numBlocks);
    // As in CUDA, this overlooks the part of each block's shared memory that the driver reserves.
    const int unit = context.sizes().architecture >= 80 ? 128 : 256;
    const Function& function = context.function(func);
    const int share = context.sizes().shared / numBlocks / unit * unit;
    given(dynamicSmemSize) =
        std::min(share - static_cast<int>(function.attributes.static_shared), most_dynamic_shared(context, function));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* numClusters, const void* func, const cudaLaunchConfig_t* launchConfig) {
  return call([&](Context& context) {
    const Kernel kernel = shaped(context, func, given(launchConfig));
    require(kernel.cluster && kernel.cluster->count() > 0, cudaErrorInvalidClusterSize);
    given(numClusters) = static_cast<int>(context.simulator.blocks_at_once(kernel) / kernel.cluster->count());
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* clusterSize, const void* func,
                                                 const cudaLaunchConfig_t* launchConfig) {
  return call([&](Context& context) {
    const Function& function = context.function(func);
    Kernel kernel = shaped(context, func, given(launchConfig));
    kernel.cluster = {function.large_clusters ? kMostClusterBlocks : kPortableCluster};
    while (kernel.cluster->x > 0 && context.simulator.blocks_at_once(kernel) == 0) --kernel.cluster->x;
    given(clusterSize) = static_cast<int>(function.attributes.required_cluster.value_or(*kernel.cluster).count());
  });
}
