// The driver API. Every context is the one that the runtime uses, and their handles are the same objects.
#include "sim/runtime/api/driver.h"

#include <cstring>

#include "sim/runtime/work.h"

using namespace smsim;
using namespace smsim::runtime;

namespace {

static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));

int the_context;
const auto kContext = reinterpret_cast<CUcontext>(&the_context);

CUresult give_context(CUcontext* handle, CUdevice device) {
  return driver_call([&](Context&) {
    check_device(device);
    if (handle != nullptr) *handle = kContext;
  });
}

CUresult check_context(CUcontext handle) { return handle == kContext ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

cudaLaunchConfig_t config_of(const CUlaunchConfig& own) {
  return {{own.gridDimX, own.gridDimY, own.gridDimZ},
          {own.blockDimX, own.blockDimY, own.blockDimZ},
          own.sharedMemBytes,
          own.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(own.attrs),
          own.numAttrs};
}

template <class Element>
CUresult fill(CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height, CUstream stream = nullptr) {
  return driver_call([&](Context& context) {
    require(width <= context.memory.capacity());
    const size_t row = width * sizeof value;
    context.streams.submit(stream, fill_work(context, {pointer_to(to), pitch}, {row, height, 1}, value, sizeof value));
  });
}

}  // namespace

CUresult cuInit(unsigned Flags) {
  return driver_call([&](Context&) { require(Flags == 0); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call([&](Context&) {
    check_device(ordinal);
    given(device) = 0;
  });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  if (name == nullptr || len <= 0) return CUDA_ERROR_INVALID_VALUE;
  cudaDeviceProp properties{};
  const CUresult result = SMSIM_FORWARD(cudaGetDeviceProperties(&properties, dev));
  std::snprintf(name, len, "%s", properties.name);
  return result;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice dev) {
  return driver_call([&](Context& context) {
    check_device(dev);
    given(bytes) = context.memory.capacity();
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice dev) {
  return driver_call([&](Context& context) {
    check_device(dev);
    given(major) = context.sizes().architecture / 10;
    given(minor) = context.sizes().architecture % 10;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice dev) {
  return driver_call([&](Context&) {
    check_device(dev);
    given(uuid) = {};
  });
}

CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams* ctxCreateParams, unsigned, CUdevice dev) {
  if (ctxCreateParams != nullptr &&
      (ctxCreateParams->numExecAffinityParams > 0 || ctxCreateParams->cigParams != nullptr))
    return driver_call([](Context&) { lack("a context with a part of the GPU"); });
  return give_context(pctx, dev);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) { return give_context(pctx, dev); }
CUresult cuDevicePrimaryCtxRelease(CUdevice dev) { return give_context(nullptr, dev); }
CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  return dev == 0 ? SMSIM_FORWARD(cudaDeviceReset()) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags) {
  return dev == 0 ? SMSIM_FORWARD(cudaSetDeviceFlags(flags)) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned* flags, int* active) {
  return driver_call([&](Context& context) {
    check_device(dev);
    given(flags) = context.device_flags;
    given(active) = 1;
  });
}
CUresult cuStreamGetCtx(CUstream, CUcontext* pctx) { return give_context(pctx, 0); }
CUresult cuStreamGetCtx_v2(CUstream, CUcontext* pCtx, CUgreenCtx* pGreenCtx) {
  if (pGreenCtx != nullptr) *pGreenCtx = nullptr;
  return give_context(pCtx, 0);
}
CUresult cuCtxGetCurrent(CUcontext* pctx) { return give_context(pctx, 0); }
CUresult cuCtxPopCurrent(CUcontext* pctx) { return give_context(pctx, 0); }
CUresult cuCtxPushCurrent(CUcontext ctx) { return check_context(ctx); }
CUresult cuCtxSetCurrent(CUcontext ctx) { return ctx == nullptr ? CUDA_SUCCESS : check_context(ctx); }
CUresult cuCtxDestroy(CUcontext ctx) { return check_context(ctx); }

CUresult cuFuncGetAttribute(int* pi, CUfunction_attribute attrib, CUfunction hfunc) {
  cudaFuncAttributes all{};
  const CUresult result = SMSIM_FORWARD(cudaFuncGetAttributes(&all, hfunc));
  const std::array<int, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1> in_order{
      all.maxThreadsPerBlock,
      static_cast<int>(all.sharedSizeBytes),
      static_cast<int>(all.constSizeBytes),
      static_cast<int>(all.localSizeBytes),
      all.numRegs,
      all.ptxVersion,
      all.binaryVersion,
      all.cacheModeCA,
      all.maxDynamicSharedSizeBytes,
      all.preferredShmemCarveout,
      all.clusterDimMustBeSet,
      all.requiredClusterWidth,
      all.requiredClusterHeight,
      all.requiredClusterDepth,
      all.nonPortableClusterSizeAllowed,
      all.clusterSchedulingPolicyPreference};
  if (pi == nullptr || static_cast<unsigned>(attrib) >= in_order.size()) return CUDA_ERROR_INVALID_VALUE;
  *pi = in_order[attrib];
  return result;
}

CUresult cuOccupancyMaxActiveClusters(int* numClusters, CUfunction func, const CUlaunchConfig* config) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t same = config_of(*config);
  return SMSIM_FORWARD(cudaOccupancyMaxActiveClusters(numClusters, func, &same));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  return driver_call([&](Context& context) {
    const cudaLaunchConfig_t same = config_of(given(config));
    context.streams.submit(same.stream, launch_work(context, f, same, kernelParams, extra));
  });
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void** kernelParams, void** extra) {
  const CUlaunchConfig config{gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                              blockDimZ, sharedMemBytes, hStream,  nullptr,   0};
  return cuLaunchKernelEx(&config, f, kernelParams, extra);
}

CUresult cuOccupancyMaxPotentialBlockSize(int* minGridSize, int* blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize, size_t dynamicSMemSize,
                                          int blockSizeLimit) {
  return driver_call([&](Context& context) {
    const int most = most_threads(context, context.function(func));
    int best = given(minGridSize) = given(blockSize) = 0;
    for (int threads = blockSizeLimit > 0 ? std::min(blockSizeLimit, most) : most; threads > 0;
         threads = (threads - 1) / kLanes * kLanes) {
      int blocks = 0;
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(
          &blocks, func, threads,
          blockSizeToDynamicSMemSize != nullptr ? blockSizeToDynamicSMemSize(threads) : dynamicSMemSize);
      if (blocks * threads <= best) continue;
      best = blocks * threads;
      *blockSize = threads;
      *minGridSize = blocks * context.sizes().sm_count;
    }
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* pbase, size_t* psize, CUdeviceptr dptr) {
  return driver_call([&](Context& context) {
    const DeviceMemory::Buffer* buffer = context.memory.find(dptr);
    require(buffer != nullptr, cudaErrorSymbolNotFound);
    if (pbase != nullptr) *pbase = buffer->address;
    if (psize != nullptr) *psize = buffer->bytes.size();
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr ptr) {
  return driver_call([&](Context& context) {
    const DeviceMemory::Buffer& buffer = given(context.memory.find(ptr));
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
      given(static_cast<CUdeviceptr*>(data)) = ptr;
    } else if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      given(static_cast<unsigned*>(data)) = buffer.on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    } else {
      lack("attribute " + std::to_string(attribute));
    }
  });
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) { return fill(dstDevice, 0, uc, N, 1); }
CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  return fill(dstDevice, 0, uc, N, 1, hStream);
}
CUresult cuMemsetD2D8(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width, size_t Height) {
  return fill(dstDevice, dstPitch, uc, Width, Height);
}
CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N) { return fill(dstDevice, 0, us, N, 1); }
CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream) {
  return fill(dstDevice, 0, us, N, 1, hStream);
}
CUresult cuMemsetD2D16(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us, size_t Width, size_t Height) {
  return fill(dstDevice, dstPitch, us, Width, Height);
}
CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N) { return fill(dstDevice, 0, ui, N, 1); }
CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  return fill(dstDevice, 0, ui, N, 1, hStream);
}
CUresult cuMemsetD2D32(CUdeviceptr dstDevice, size_t dstPitch, unsigned ui, size_t Width, size_t Height) {
  return fill(dstDevice, dstPitch, ui, Width, Height);
}
