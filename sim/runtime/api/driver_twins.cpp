// The driver's calls that differ from the runtime's in little but their names and types.
#include "sim/runtime/api/driver.h"

using namespace smsim::runtime;

namespace {

cudaMemLocation location_of(CUmemLocation own) { return {static_cast<cudaMemLocationType>(own.type), own.id}; }

cudaKernelNodeParams node_parameters(const CUDA_KERNEL_NODE_PARAMS& own) {
  return {own.func != nullptr ? static_cast<void*>(own.func) : own.kern,
          {own.gridDimX, own.gridDimY, own.gridDimZ},
          {own.blockDimX, own.blockDimY, own.blockDimZ},
          own.sharedMemBytes,
          own.kernelParams,
          own.extra};
}

}  // namespace

CUresult cuDriverGetVersion(int* driverVersion) { return SMSIM_FORWARD(cudaDriverGetVersion(driverVersion)); }
CUresult cuDeviceGetCount(int* count) { return SMSIM_FORWARD(cudaGetDeviceCount(count)); }
CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return SMSIM_FORWARD(cudaDeviceGetAttribute(pi, static_cast<cudaDeviceAttr>(attrib), dev));
}
CUresult cuDeviceCanAccessPeer(int* canAccessPeer, CUdevice dev, CUdevice peerDev) {
  return SMSIM_FORWARD(cudaDeviceCanAccessPeer(canAccessPeer, dev, peerDev));
}
CUresult cuCtxGetDevice(CUdevice* device) { return SMSIM_FORWARD(cudaGetDevice(device)); }
CUresult cuCtxSynchronize() { return SMSIM_FORWARD(cudaDeviceSynchronize()); }
CUresult cuCtxSynchronize_v2(CUcontext) { return cuCtxSynchronize(); }
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext) { return cuCtxGetDevice(device); }
CUresult cuCtxGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  return SMSIM_FORWARD(cudaDeviceGetStreamPriorityRange(leastPriority, greatestPriority));
}
CUresult cuCtxGetLimit(size_t* pvalue, CUlimit limit) {
  return SMSIM_FORWARD(cudaDeviceGetLimit(pvalue, static_cast<cudaLimit>(limit)));
}
CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return SMSIM_FORWARD(cudaDeviceSetLimit(static_cast<cudaLimit>(limit), value));
}
CUresult cuMemGetInfo(size_t* free, size_t* total) { return SMSIM_FORWARD(cudaMemGetInfo(free, total)); }
CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  if (bytesize == 0) return CUDA_ERROR_INVALID_VALUE;
  return SMSIM_FORWARD(cudaMalloc(as_pointer(dptr), bytesize));
}
CUresult cuMemAllocPitch(CUdeviceptr* dptr, size_t* pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes) {
  if (ElementSizeBytes != 4 && ElementSizeBytes != 8 && ElementSizeBytes != 16) return CUDA_ERROR_INVALID_VALUE;
  return SMSIM_FORWARD(cudaMallocPitch(as_pointer(dptr), pPitch, WidthInBytes, Height));
}
CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned flags) {
  if (bytesize == 0) return CUDA_ERROR_INVALID_VALUE;
  return SMSIM_FORWARD(cudaMallocManaged(as_pointer(dptr), bytesize, flags));
}
CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream hStream) {
  return SMSIM_FORWARD(cudaMallocAsync(as_pointer(dptr), bytesize, hStream));
}
CUresult cuMemAllocHost(void** pp, size_t bytesize) { return SMSIM_FORWARD(cudaMallocHost(pp, bytesize)); }
CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  return SMSIM_FORWARD(cudaHostAlloc(pp, bytesize, Flags));
}
CUresult cuMemHostRegister(void* p, size_t bytesize, unsigned Flags) {
  return SMSIM_FORWARD(cudaHostRegister(p, bytesize, Flags));
}
CUresult cuMemHostUnregister(void* p) { return SMSIM_FORWARD(cudaHostUnregister(p)); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned Flags) {
  return SMSIM_FORWARD(cudaHostGetDevicePointer(as_pointer(pdptr), p, Flags));
}
CUresult cuMemFree(CUdeviceptr dptr) { return SMSIM_FORWARD(cudaFree(pointer_to(dptr))); }
CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return SMSIM_FORWARD(cudaFreeAsync(pointer_to(dptr), hStream));
}
CUresult cuMemFreeHost(void* p) { return SMSIM_FORWARD(cudaFreeHost(p)); }
CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
  return SMSIM_FORWARD(cudaMemcpy(pointer_to(dst), pointer_to(src), ByteCount, cudaMemcpyDefault));
}
CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return SMSIM_FORWARD(cudaMemcpy(pointer_to(dstDevice), srcHost, ByteCount, cudaMemcpyHostToDevice));
}
CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return SMSIM_FORWARD(cudaMemcpy(dstHost, pointer_to(srcDevice), ByteCount, cudaMemcpyDeviceToHost));
}
CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
  return SMSIM_FORWARD(cudaMemcpy(pointer_to(dstDevice), pointer_to(srcDevice), ByteCount, cudaMemcpyDeviceToDevice));
}
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return SMSIM_FORWARD(cudaMemcpyAsync(pointer_to(dst), pointer_to(src), ByteCount, cudaMemcpyDefault, hStream));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount, CUstream hStream) {
  return SMSIM_FORWARD(cudaMemcpyAsync(pointer_to(dstDevice), srcHost, ByteCount, cudaMemcpyHostToDevice, hStream));
}
CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return SMSIM_FORWARD(cudaMemcpyAsync(dstHost, pointer_to(srcDevice), ByteCount, cudaMemcpyDeviceToHost, hStream));
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return SMSIM_FORWARD(
      cudaMemcpyAsync(pointer_to(dstDevice), pointer_to(srcDevice), ByteCount, cudaMemcpyDeviceToDevice, hStream));
}
CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return SMSIM_FORWARD(cudaStreamCreateWithFlags(phStream, Flags));
}
CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned flags, int priority) {
  return SMSIM_FORWARD(cudaStreamCreateWithPriority(phStream, flags, priority));
}
CUresult cuStreamDestroy(CUstream hStream) { return SMSIM_FORWARD(cudaStreamDestroy(hStream)); }
CUresult cuStreamQuery(CUstream hStream) { return SMSIM_FORWARD(cudaStreamQuery(hStream)); }
CUresult cuStreamSynchronize(CUstream hStream) { return SMSIM_FORWARD(cudaStreamSynchronize(hStream)); }
CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  return SMSIM_FORWARD(cudaStreamWaitEvent(hStream, hEvent, Flags));
}
CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return SMSIM_FORWARD(cudaStreamBeginCapture(hStream, static_cast<cudaStreamCaptureMode>(mode)));
}
CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus* captureStatus) {
  return SMSIM_FORWARD(cudaStreamIsCapturing(hStream, reinterpret_cast<cudaStreamCaptureStatus*>(captureStatus)));
}
CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return SMSIM_FORWARD(cudaStreamEndCapture(hStream, phGraph));
}
CUresult cuEventCreate(CUevent* phEvent, unsigned Flags) {
  return SMSIM_FORWARD(cudaEventCreateWithFlags(phEvent, Flags));
}
CUresult cuEventDestroy(CUevent hEvent) { return SMSIM_FORWARD(cudaEventDestroy(hEvent)); }
CUresult cuEventRecord(CUevent hEvent, CUstream hStream) { return SMSIM_FORWARD(cudaEventRecord(hEvent, hStream)); }
CUresult cuEventQuery(CUevent hEvent) { return SMSIM_FORWARD(cudaEventQuery(hEvent)); }
CUresult cuEventSynchronize(CUevent hEvent) { return SMSIM_FORWARD(cudaEventSynchronize(hEvent)); }
CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart, CUevent hEnd) {
  return SMSIM_FORWARD(cudaEventElapsedTime(pMilliseconds, hStart, hEnd));
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long flags) {
  return SMSIM_FORWARD(cudaGraphInstantiate(phGraphExec, hGraph, flags));
}
CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return SMSIM_FORWARD(cudaGraphLaunch(hGraphExec, hStream));
}
CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) { return SMSIM_FORWARD(cudaGraphExecDestroy(hGraphExec)); }
CUresult cuGraphDestroy(CUgraph hGraph) { return SMSIM_FORWARD(cudaGraphDestroy(hGraph)); }
CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  return SMSIM_FORWARD(cudaFuncSetAttribute(hfunc, static_cast<cudaFuncAttribute>(attrib), value));
}
CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config) {
  return SMSIM_FORWARD(cudaFuncSetCacheConfig(hfunc, static_cast<cudaFuncCache>(config)));
}
CUresult cuFuncGetName(const char** name, CUfunction hfunc) { return SMSIM_FORWARD(cudaFuncGetName(name, hfunc)); }
CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  return SMSIM_FORWARD(cudaFuncGetParamInfo(func, paramIndex, paramOffset, paramSize));
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return SMSIM_FORWARD(cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize));
}
CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return SMSIM_FORWARD(cudaLaunchHostFunc(hStream, fn, userData));
}
CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                                   CUstream hStream, void** kernelParams) {
  return SMSIM_FORWARD(cudaLaunchCooperativeKernel(f, {gridDimX, gridDimY, gridDimZ}, {blockDimX, blockDimY, blockDimZ},
                                                   kernelParams, sharedMemBytes, hStream));
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, CUfunction func, int blockSize,
                                                              size_t dynamicSMemSize, unsigned) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}
CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  return SMSIM_FORWARD(cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(config)));
}
CUresult cuCtxGetCacheConfig(CUfunc_cache* pconfig) {
  return SMSIM_FORWARD(cudaDeviceGetCacheConfig(reinterpret_cast<cudaFuncCache*>(pconfig)));
}
CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUmemLocation location, unsigned flags,
                            CUstream hStream) {
  return SMSIM_FORWARD(cudaMemPrefetchAsync(pointer_to(devPtr), count, location_of(location), flags, hStream));
}
CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location) {
  return SMSIM_FORWARD(
      cudaMemAdvise(pointer_to(devPtr), count, static_cast<cudaMemoryAdvise>(advice), location_of(location)));
}
CUresult cuStreamGetFlags(CUstream hStream, unsigned* flags) {
  return SMSIM_FORWARD(cudaStreamGetFlags(hStream, flags));
}
CUresult cuStreamGetPriority(CUstream hStream, int* priority) {
  return SMSIM_FORWARD(cudaStreamGetPriority(hStream, priority));
}
CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void* userData, unsigned flags) {
  return SMSIM_FORWARD(
      cudaStreamAddCallback(hStream, reinterpret_cast<cudaStreamCallback_t>(callback), userData, flags));
}
CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags) {
  return SMSIM_FORWARD(cudaEventRecordWithFlags(hEvent, hStream, flags));
}
CUresult cuGraphCreate(CUgraph* phGraph, unsigned flags) { return SMSIM_FORWARD(cudaGraphCreate(phGraph, flags)); }
CUresult cuGraphAddEmptyNode(CUgraphNode* phGraphNode, CUgraph hGraph, const CUgraphNode* dependencies,
                             size_t numDependencies) {
  return SMSIM_FORWARD(cudaGraphAddEmptyNode(phGraphNode, hGraph, dependencies, numDependencies));
}
CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode* from, const CUgraphNode* to, const CUgraphEdgeData*,
                                size_t numDependencies) {
  return SMSIM_FORWARD(cudaGraphAddDependencies(hGraph, from, to, nullptr, numDependencies));
}
CUresult cuGraphAddKernelNode(CUgraphNode* phGraphNode, CUgraph hGraph, const CUgraphNode* dependencies,
                              size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  if (nodeParams == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaKernelNodeParams same = node_parameters(*nodeParams);
  return SMSIM_FORWARD(cudaGraphAddKernelNode(phGraphNode, hGraph, dependencies, numDependencies, &same));
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  if (nodeParams == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaKernelNodeParams same = node_parameters(*nodeParams);
  return SMSIM_FORWARD(cudaGraphExecKernelNodeSetParams(hGraphExec, hNode, &same));
}
