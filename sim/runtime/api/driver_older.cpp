// The revisions of the driver's calls that a program built with CUDA 12 names. cuda.h's macros would rename them.
#include "sim/runtime/api/driver.h"

namespace smsim::runtime {

CUresult older_create(CUcontext* context, unsigned flags, CUdevice device) asm("cuCtxCreate_v2");
CUresult older_elapsed(float* milliseconds, CUevent start, CUevent end) asm("cuEventElapsedTime");
CUresult older_uuid(CUuuid* uuid, CUdevice device) asm("cuDeviceGetUuid");
CUresult older_prefetch(CUdeviceptr start, size_t bytes, CUdevice to, CUstream stream) asm("cuMemPrefetchAsync");
CUresult older_advise(CUdeviceptr start, size_t bytes, CUmem_advise advice, CUdevice device) asm("cuMemAdvise");
CUresult older_depend(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                      size_t count) asm("cuGraphAddDependencies");

namespace {

CUmemLocation location_of_device(CUdevice device) {
  return {device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

}  // namespace

CUresult older_create(CUcontext* context, unsigned flags, CUdevice device) {
  return cuCtxCreate(context, nullptr, flags, device);
}
CUresult older_elapsed(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime(milliseconds, start, end);
}
CUresult older_uuid(CUuuid* uuid, CUdevice device) { return cuDeviceGetUuid(uuid, device); }
CUresult older_prefetch(CUdeviceptr start, size_t bytes, CUdevice to, CUstream stream) {
  return cuMemPrefetchAsync(start, bytes, location_of_device(to), 0, stream);
}
CUresult older_advise(CUdeviceptr start, size_t bytes, CUmem_advise advice, CUdevice device) {
  return cuMemAdvise(start, bytes, advice, location_of_device(device));
}
CUresult older_depend(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphAddDependencies(graph, from, to, nullptr, count);
}

}  // namespace smsim::runtime
