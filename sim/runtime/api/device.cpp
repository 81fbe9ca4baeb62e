// The device, and what it says of itself.
#include <cuda.h>
#include <cuda_profiler_api.h>

#include <algorithm>

#include "sim/runtime/work.h"

using namespace smsim;
using namespace smsim::runtime;

namespace {

// An H100's share of L2, which is assumed for the others.
int most_persisting(const Sizes& gpu) { return gpu.architecture >= 80 ? gpu.l2_bytes / 8 * 5 : 0; }

// What is not set is 0, which is how CUDA says that a feature is absent.
struct Properties {
  explicit Properties(const Context& context);

  cudaDeviceProp all{};
  std::map<int, int> attributes;
};

Properties::Properties(const Context& context) {
  const Sizes& gpu = context.sizes();
  const auto set = [&](cudaDeviceAttr attribute, auto& field, int value) { field = attributes[attribute] = value; };
  std::snprintf(all.name, sizeof all.name, "smsim %s", gpu.name.c_str());
  all.totalGlobalMem = context.memory.capacity();
  set(cudaDevAttrMaxThreadsPerBlock, all.maxThreadsPerBlock, kMostThreads);
  set(cudaDevAttrMaxBlockDimX, all.maxThreadsDim[0], kLargestBlock.x);
  set(cudaDevAttrMaxBlockDimY, all.maxThreadsDim[1], kLargestBlock.y);
  set(cudaDevAttrMaxBlockDimZ, all.maxThreadsDim[2], kLargestBlock.z);
  set(cudaDevAttrMaxGridDimX, all.maxGridSize[0], kLargestGrid.x);
  set(cudaDevAttrMaxGridDimY, all.maxGridSize[1], kLargestGrid.y);
  set(cudaDevAttrMaxGridDimZ, all.maxGridSize[2], kLargestGrid.z);
  set(cudaDevAttrWarpSize, all.warpSize, kLanes);
  set(cudaDevAttrComputeCapabilityMajor, all.major, gpu.architecture / 10);
  set(cudaDevAttrComputeCapabilityMinor, all.minor, gpu.architecture % 10);
  set(cudaDevAttrMultiProcessorCount, all.multiProcessorCount, gpu.sm_count);
  set(cudaDevAttrMaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor, gpu.threads);
  set(cudaDevAttrMaxBlocksPerMultiprocessor, all.maxBlocksPerMultiProcessor, gpu.blocks);
  set(cudaDevAttrMaxRegistersPerBlock, all.regsPerBlock, gpu.registers);
  set(cudaDevAttrMaxRegistersPerMultiprocessor, all.regsPerMultiprocessor, gpu.registers);
  set(cudaDevAttrMaxSharedMemoryPerBlock, all.sharedMemPerBlock,
      std::min(kDefaultSharedBytes, gpu.shared - gpu.reserved_shared));
  set(cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin, gpu.shared - gpu.reserved_shared);
  set(cudaDevAttrMaxSharedMemoryPerMultiprocessor, all.sharedMemPerMultiprocessor, gpu.shared);
  set(cudaDevAttrReservedSharedMemoryPerBlock, all.reservedSharedMemPerBlock, gpu.reserved_shared);
  set(cudaDevAttrGlobalMemoryBusWidth, all.memoryBusWidth, gpu.bus_bits);
  set(cudaDevAttrL2CacheSize, all.l2CacheSize, gpu.l2_bytes);
  set(cudaDevAttrMaxPersistingL2CacheSize, all.persistingL2CacheMaxSize, most_persisting(gpu));
  set(cudaDevAttrMaxAccessPolicyWindowSize, all.accessPolicyMaxWindowSize,
      gpu.architecture >= 80 ? kLargestPolicyWindow : 0);
  set(cudaDevAttrClusterLaunch, all.clusterLaunch, gpu.architecture >= 90);
  set(cudaDevAttrTotalConstantMemory, all.totalConstMem, 65536);
  set(cudaDevAttrMaxPitch, all.memPitch, kMostPitch);
  set(cudaDevAttrTextureAlignment, all.textureAlignment, 512);
  set(cudaDevAttrTexturePitchAlignment, all.texturePitchAlignment, 32);
  set(cudaDevAttrSurfaceAlignment, all.surfaceAlignment, 512);
  set(cudaDevAttrAsyncEngineCount, all.asyncEngineCount, 2);
  set(cudaDevAttrMaxTexture1DWidth, all.maxTexture1D, 131072);
  set(cudaDevAttrMaxTexture1DMipmappedWidth, all.maxTexture1DMipmap, 32768);
  set(cudaDevAttrMaxTextureCubemapWidth, all.maxTextureCubemap, 32768);
  set(cudaDevAttrMaxSurface1DWidth, all.maxSurface1D, 32768);
  set(cudaDevAttrMaxSurfaceCubemapWidth, all.maxSurfaceCubemap, 32768);
  set(cudaDevAttrMaxTexture2DWidth, all.maxTexture2D[0], 131072);
  set(cudaDevAttrMaxTexture2DHeight, all.maxTexture2D[1], 65536);
  set(cudaDevAttrMaxTexture3DWidth, all.maxTexture3D[0], 16384);
  set(cudaDevAttrMaxTexture3DHeight, all.maxTexture3D[1], 16384);
  set(cudaDevAttrMaxTexture3DDepth, all.maxTexture3D[2], 16384);
  set(cudaDevAttrMaxTexture1DLayeredWidth, all.maxTexture1DLayered[0], 32768);
  set(cudaDevAttrMaxTexture1DLayeredLayers, all.maxTexture1DLayered[1], 2048);
  set(cudaDevAttrMaxTexture2DLayeredWidth, all.maxTexture2DLayered[0], 32768);
  set(cudaDevAttrMaxTexture2DLayeredHeight, all.maxTexture2DLayered[1], 32768);
  set(cudaDevAttrMaxTexture2DLayeredLayers, all.maxTexture2DLayered[2], 2048);
  set(cudaDevAttrMaxTexture2DLinearWidth, all.maxTexture2DLinear[0], 131072);
  set(cudaDevAttrMaxTexture2DLinearHeight, all.maxTexture2DLinear[1], 65000);
  set(cudaDevAttrMaxTexture2DLinearPitch, all.maxTexture2DLinear[2], 2097120);
  set(cudaDevAttrMaxTexture2DGatherWidth, all.maxTexture2DGather[0], 32768);
  set(cudaDevAttrMaxTexture2DGatherHeight, all.maxTexture2DGather[1], 32768);
  set(cudaDevAttrMaxSurface2DWidth, all.maxSurface2D[0], 131072);
  set(cudaDevAttrMaxSurface2DHeight, all.maxSurface2D[1], 65536);
  set(cudaDevAttrMaxSurface3DWidth, all.maxSurface3D[0], 16384);
  set(cudaDevAttrMaxSurface3DHeight, all.maxSurface3D[1], 16384);
  set(cudaDevAttrMaxSurface3DDepth, all.maxSurface3D[2], 16384);
  set(cudaDevAttrMaxTexture3DWidthAlt, all.maxTexture3DAlt[0], 8192);
  set(cudaDevAttrMaxTexture3DHeightAlt, all.maxTexture3DAlt[1], 8192);
  set(cudaDevAttrMaxTexture3DDepthAlt, all.maxTexture3DAlt[2], 32768);
  set(cudaDevAttrMaxTexture2DMipmappedWidth, all.maxTexture2DMipmap[0], 32768);
  set(cudaDevAttrMaxTexture2DMipmappedHeight, all.maxTexture2DMipmap[1], 32768);
  set(cudaDevAttrMaxTextureCubemapLayeredWidth, all.maxTextureCubemapLayered[0], 32768);
  set(cudaDevAttrMaxTextureCubemapLayeredLayers, all.maxTextureCubemapLayered[1], 2046);
  set(cudaDevAttrMaxSurface1DLayeredWidth, all.maxSurface1DLayered[0], 32768);
  set(cudaDevAttrMaxSurface1DLayeredLayers, all.maxSurface1DLayered[1], 2048);
  set(cudaDevAttrMaxSurface2DLayeredWidth, all.maxSurface2DLayered[0], 32768);
  set(cudaDevAttrMaxSurface2DLayeredHeight, all.maxSurface2DLayered[1], 32768);
  set(cudaDevAttrMaxSurface2DLayeredLayers, all.maxSurface2DLayered[2], 2048);
  set(cudaDevAttrMaxSurfaceCubemapLayeredWidth, all.maxSurfaceCubemapLayered[0], 32768);
  set(cudaDevAttrMaxSurfaceCubemapLayeredLayers, all.maxSurfaceCubemapLayered[1], 2046);
  set(cudaDevAttrCanMapHostMemory, all.canMapHostMemory, 1);
  set(cudaDevAttrUnifiedAddressing, all.unifiedAddressing, 1);
  set(cudaDevAttrStreamPrioritiesSupported, all.streamPrioritiesSupported, 1);
  set(cudaDevAttrGlobalL1CacheSupported, all.globalL1CacheSupported, 1);
  set(cudaDevAttrLocalL1CacheSupported, all.localL1CacheSupported, 1);
  set(cudaDevAttrConcurrentKernels, all.concurrentKernels, 1);
  set(cudaDevAttrManagedMemory, all.managedMemory, 1);
  set(cudaDevAttrConcurrentManagedAccess, all.concurrentManagedAccess, 1);
  set(cudaDevAttrCanUseHostPointerForRegisteredMem, all.canUseHostPointerForRegisteredMem, 1);
  set(cudaDevAttrCooperativeLaunch, all.cooperativeLaunch, 1);
  set(cudaDevAttrHostRegisterSupported, all.hostRegisterSupported, 1);
  set(cudaDevAttrHostRegisterReadOnlySupported, all.hostRegisterReadOnlySupported, 1);
  set(cudaDevAttrMemoryPoolsSupported, all.memoryPoolsSupported, 1);
  attributes[cudaDevAttrGpuOverlap] = 1;
  attributes[cudaDevAttrClockRate] = gpu.sm_khz;
  attributes[cudaDevAttrMemoryClockRate] = gpu.dram_khz;
  attributes[cudaDevAttrSingleToDoublePrecisionPerfRatio] = gpu.f32_per_f64;
  attributes[cudaDevAttrMaxTexture1DLinearWidth] = 1 << 28;
  attributes[CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1;
  attributes[CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED] = gpu.architecture >= 90;
}

std::size_t& limit_of(Context& context, cudaLimit limit) {
  require(static_cast<unsigned>(limit) <= cudaLimitPersistingL2CacheSize);
  require(context.limits.contains(limit), cudaErrorUnsupportedLimit);
  return context.limits[limit];
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  return query([&](Context&) { given(count) = 1; });
}

cudaError_t cudaGetDevice(int* device) {
  return query([&](Context&) { given(device) = 0; });
}

cudaError_t cudaSetDevice(int device) {
  return query([&](Context&) { check_device(device); });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) { return cudaGetDevice(device); }

cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return cudaSetDevice(device); }

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return query([&](Context&) { given(driverVersion) = CUDART_VERSION; });
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) { return cudaDriverGetVersion(runtimeVersion); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return query([&](Context& context) {
    check_device(device);
    given(prop) = Properties(context).all;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return query([&](Context& context) {
    check_device(device);
    require(attr > 0 && attr < cudaDevAttrMax);
    given(value) = Properties(context).attributes[attr];
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return query([&](Context&) {
    check_device(device);
    check_device(peerDevice);
    given(canAccessPeer) = 0;
  });
}

// The flags say how the host waits, and it never does.
cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return call([&](Context& context) {
    require((flags & ~cudaDeviceMask) == 0);
    context.device_flags = flags;
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return call([&](Context& context) { given(flags) = context.device_flags | cudaDeviceMapHost; });
}

cudaError_t cudaDeviceGetLimit(size_t* pValue, cudaLimit limit) {
  return call([&](Context& context) { given(pValue) = limit_of(context, limit); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return call([&](Context& context) {
    require(limit != cudaLimitMallocHeapSize || !context.has_heap());
    require(limit != cudaLimitPrintfFifoSize || !context.has_printf());
    if (limit == cudaLimitMaxL2FetchGranularity) context.note_unmodelled("a change of L2's fetch granularity");
    if (limit == cudaLimitPersistingL2CacheSize) value = std::min<size_t>(value, most_persisting(context.sizes()));
    limit_of(context, limit) = value;
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cacheConfig) {
  return call([&](Context& context) {
    require(static_cast<unsigned>(cacheConfig) <= cudaFuncCachePreferEqual);
    context.cache_preference = cacheConfig;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* pCacheConfig) {
  return call([&](Context& context) { given(pCacheConfig) = context.cache_preference; });
}

// Banks have had one width since Maxwell, and these two have done nothing.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }

cudaError_t cudaFuncSetSharedMemConfig(const void*, cudaSharedMemConfig) { return cudaSuccess; }

cudaError_t cudaCtxResetPersistingL2Cache() {
  return call([](Context& context) { context.note_unmodelled("resetting L2's persisting lines"); });
}

cudaError_t cudaDeviceSynchronize() {
  return call([](Context& context) {
    context.streams.forbid_any_capture();
    context.wait_for_all();
  });
}

cudaError_t cudaDeviceReset() {
  return query([](Context& context) {
    context.reset();
    context.wait_for_all();
    Inside::last_error() = cudaSuccess;
  });
}

// These speak to a profiler, and do nothing without one.
cudaError_t cudaProfilerStart() { return cudaSuccess; }

cudaError_t cudaProfilerStop() { return cudaSuccess; }
