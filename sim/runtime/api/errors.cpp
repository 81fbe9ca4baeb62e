// Error codes, and their names. Programs print the descriptions, so those are CUDA's own words.
#include <cuda.h>

#include "sim/runtime/context.h"

using namespace smsim::runtime;

namespace {

struct Text {
  int code;
  const char* text;
};

#define SMSIM_ERROR(name) {name, #name},
constexpr Text kRuntimeNames[] = {
#include "runtime_errors.inc"
};
constexpr Text kDriverNames[] = {
#include "driver_errors.inc"
};

// Of the errors that smsim gives. The driver's have the same numbers.
constexpr Text kDescriptions[] = {
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidChannelDescriptor, "invalid channel descriptor"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInvalidFilterSetting, "linear filtering not supported for non-float type"},
    {cudaErrorInvalidNormSetting, "read as normalized float not supported for data type"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorInvalidKernelImage, "device kernel image is invalid"},
    {cudaErrorDeviceUninitialized, "invalid device context"},
    {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
    {cudaErrorInvalidPtx, "a PTX JIT compilation failed"},
    {cudaErrorFileNotFound, "file not found"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorIllegalState, "the operation cannot be performed in the present state"},
    {cudaErrorSymbolNotFound, "named symbol not found"},
    {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
    {cudaErrorLaunchOutOfResources, "too many resources requested for launch"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorHostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped"},
    {cudaErrorHostMemoryNotRegistered, "pointer does not correspond to a registered memory region"},
    {cudaErrorMisalignedAddress, "misaligned address"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
    {cudaErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"},
    {cudaErrorStreamCaptureUnmatched, "capture was not ended in the same stream as it began"},
    {cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work"},
    {cudaErrorStreamCaptureImplicit, "operation would make the legacy stream depend on a capturing blocking stream"},
    {cudaErrorCapturedEvent, "operation not permitted on an event last recorded in a capturing stream"},
    {cudaErrorInvalidClusterSize, "a kernel launch error has occurred due to cluster misconfiguration"},
    {cudaErrorMissingConfiguration, "__global__ function call is not configured"},
    {cudaErrorUnsupportedLimit, "limit is not supported on this architecture"},
    {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
    {cudaErrorInvalidPc, "invalid program counter"},
    {cudaErrorStreamCaptureMerge, "operation would result in a merge of separate capture sequences"},
    {cudaErrorGraphExecUpdateFailure,
     "the graph update was not performed because it included changes which violated constraints specific to "
     "instantiated graph update"},
    {cudaErrorStreamCaptureWrongThread, "attempt to terminate a thread-local capture sequence from another thread"},
    {cudaErrorUnknown, "unknown error"}};

const char* find(std::span<const Text> texts, int code, const char* otherwise) {
  const auto found = std::ranges::find(texts, code, &Text::code);
  return found == texts.end() ? otherwise : found->text;
}

CUresult answer(const char** out, const char* text) {
  if (out != nullptr) *out = text;
  return out != nullptr && text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) { return find(kRuntimeNames, error, "unrecognized error code"); }

const char* cudaGetErrorString(cudaError_t error) { return find(kDescriptions, error, cudaGetErrorName(error)); }

cudaError_t cudaPeekAtLastError() {
  call([](Context&) {});
  return Inside::last_error();
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  Inside::last_error() = cudaSuccess;
  return error;
}

CUresult cuGetErrorName(CUresult error, const char** pStr) { return answer(pStr, find(kDriverNames, error, nullptr)); }

CUresult cuGetErrorString(CUresult error, const char** pStr) {
  const char* name = find(kDriverNames, error, nullptr);
  return answer(pStr, name == nullptr ? nullptr : find(kDescriptions, error, name));
}
