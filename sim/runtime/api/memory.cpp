// Allocations, copies and fills.
#include <algorithm>

#include "sim/runtime/work.h"

using namespace smsim::runtime;

namespace {

constexpr std::size_t kAllocatedPitch = 512;

void allocate(Context& context, void*& pointer, Place place, std::size_t bytes, const char* call, unsigned flags = 0) {
  pointer = nullptr;
  if (bytes == 0) return;
  context.streams.forbid_strict_capture();
  DeviceMemory::Buffer& buffer = context.allocate(place, bytes, call);
  buffer.flags = flags;
  pointer = pointer_to(buffer.address);
}

void release(Context& context, void* pointer, std::initializer_list<Place> places) {
  if (pointer == nullptr) return;
  const Place place = given(context.memory.find(address_of(pointer))).place;
  require(std::ranges::count(places, place) != 0);
  if (place == Place::kGraph) return context.graph_memory.free(address_of(pointer));
  context.memory.release(address_of(pointer));
}

void wait_and_release(Context& context, void* pointer, std::initializer_list<Place> places) {
  if (pointer == nullptr) return;
  context.streams.forbid_strict_capture();
  if (const auto* buffer = context.memory.find(address_of(pointer)); buffer == nullptr || !buffer->pool)
    context.wait_for_all();
  release(context, pointer, places);
}

void* within_symbol(const Context& context, const void* symbol, std::size_t offset, std::size_t bytes) {
  const DeviceMemory::Buffer& variable = context.variable(symbol);
  require(offset <= variable.bytes.size() && bytes <= variable.bytes.size() - offset);
  return pointer_to(variable.address + offset);
}

Work to_symbol(Context& context, const void* symbol, const void* from, size_t bytes, size_t offset,
               cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, cudaErrorInvalidMemcpyDirection);
  return copy_work(context, within_symbol(context, symbol, offset, bytes), from, bytes, kind);
}

Work from_symbol(Context& context, void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, cudaErrorInvalidMemcpyDirection);
  return copy_work(context, to, within_symbol(context, symbol, offset, bytes), bytes, kind);
}

void check_managed(const Context& context, const void* pointer, std::size_t bytes) {
  const Place place = given(context.memory.find(address_of(pointer))).place;
  require(place == Place::kManaged || place == Place::kVariable);
  context.memory.bytes_at(address_of(pointer), bytes);
}

bool is_gpu(cudaMemLocation location) {
  require(location.type != cudaMemLocationTypeInvalid && location.type <= cudaMemLocationTypeHostNumaCurrent);
  if (location.type == cudaMemLocationTypeDevice) check_device(location.id);
  return location.type == cudaMemLocationTypeDevice;
}

}  // namespace

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return call([&](Context& context) { allocate(context, given(devPtr), Place::kDevice, size, "cudaMalloc"); });
}

cudaError_t cudaMallocManaged(void** devPtr, size_t size, unsigned flags) {
  return call([&](Context& context) {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    context.note_unmodelled("the time that a page fault of managed memory takes");
    allocate(context, given(devPtr), Place::kManaged, size, "cudaMallocManaged");
  });
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned flags) {
  return call([&](Context& context) {
    require((flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined)) == 0);
    allocate(context, given(pHost), Place::kPinned, size, "cudaHostAlloc", flags);
  });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) { return cudaHostAlloc(ptr, size, cudaHostAllocDefault); }

cudaError_t cudaMallocPitch(void** devPtr, size_t* pitch, size_t width, size_t height) {
  return call([&](Context& context) {
    const std::uint64_t most = context.memory.capacity();
    require(width <= most && height <= most / std::max<size_t>(width, 1), cudaErrorMemoryAllocation);
    given(pitch) = (width + kAllocatedPitch - 1) / kAllocatedPitch * kAllocatedPitch;
    allocate(context, given(devPtr), Place::kDevice, *pitch * height, "cudaMallocPitch");
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pitchedDevPtr, cudaExtent extent) {
  if (pitchedDevPtr == nullptr) return Inside::last_error() = cudaErrorInvalidValue;
  *pitchedDevPtr = {nullptr, 0, extent.width, extent.height};
  return cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaFree(void* devPtr) {
  return call([&](Context& context) {
    wait_and_release(context, devPtr, {Place::kDevice, Place::kGraph, Place::kManaged});
  });
}

cudaError_t cudaFreeHost(void* ptr) {
  return call([&](Context& context) { wait_and_release(context, ptr, {Place::kPinned}); });
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return call([&](Context& context) {
    if (context.streams.at(hStream).capture.graph != nullptr)
      return context.streams.submit(hStream, free_work(context, devPtr));
    release(context, devPtr, {Place::kDevice, Place::kGraph});
  });
}

cudaError_t cudaHostRegister(void* ptr, size_t size, unsigned flags) {
  constexpr unsigned kKnown =
      cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
  return call([&](Context& context) {
    require((flags & ~kKnown) == 0);
    context.memory.adopt(ptr, size).flags = flags;
  });
}

cudaError_t cudaHostUnregister(void* ptr) {
  return call([&](Context& context) {
    require(context.memory.find(address_of(ptr)) != nullptr, cudaErrorHostMemoryNotRegistered);
    release(context, ptr, {Place::kRegistered});
  });
}

cudaError_t cudaHostGetDevicePointer(void** pDevice, void* pHost, unsigned flags) {
  return call([&](Context& context) {
    require(flags == 0 && given(context.memory.find(address_of(pHost))).on_host());
    given(pDevice) = pHost;
  });
}

cudaError_t cudaHostGetFlags(unsigned* pFlags, void* pHost) {
  return call([&](Context& context) {
    const DeviceMemory::Buffer& buffer = given(context.memory.find(address_of(pHost)));
    require(buffer.on_host());
    given(pFlags) = buffer.flags | cudaHostAllocMapped;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return call([&](Context& context) {
    const DeviceMemory::Buffer* buffer = context.memory.find(address_of(ptr));
    given(attributes) = {};
    attributes->device = buffer != nullptr ? 0 : cudaInvalidDeviceId;
    if (buffer != nullptr) {
      attributes->devicePointer = const_cast<void*>(ptr);
      attributes->type = buffer->on_host()                  ? cudaMemoryTypeHost
                         : buffer->place == Place::kManaged ? cudaMemoryTypeManaged
                                                            : cudaMemoryTypeDevice;
    }
    if (attributes->type != cudaMemoryTypeDevice) attributes->hostPointer = const_cast<void*>(ptr);
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call([&](Context& context) {
    if (free != nullptr) *free = context.memory.capacity() - context.memory.used();
    if (total != nullptr) *total = context.memory.capacity();
  });
}

cudaError_t cudaMemPrefetchAsync(const void* devPtr, size_t count, cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream) {
  return call([&](Context& context) {
    require(flags == 0 && count != 0);
    check_managed(context, devPtr, count);
    context.streams.submit(stream, prefetch_work(context, devPtr, count, is_gpu(location)));
  });
}

cudaError_t cudaMemAdvise(const void* devPtr, size_t count, cudaMemoryAdvise advice, cudaMemLocation location) {
  return call([&](Context& context) {
    require(count != 0 && advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy);
    check_managed(context, devPtr, count);
    if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy) is_gpu(location);
    context.note_unmodelled("advice about managed memory");
  });
}

// It only says when the host may touch the memory, which here it always may.
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* devPtr, size_t length, unsigned flags) {
  return call([&](Context& context) {
    context.streams.at(stream);
    check_managed(context, devPtr, length);
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
            (flags == cudaMemAttachSingle && stream != nullptr));
    require(length == 0 || length == context.memory.find(address_of(devPtr))->bytes.size());
  });
}

cudaError_t cudaGetSymbolAddress(void** devPtr, const void* symbol) {
  return call([&](Context& context) { given(devPtr) = pointer_to(context.variable(symbol).address); });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return call([&](Context& context) { given(size) = context.variable(symbol).bytes.size(); });
}

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return call([&](Context& context) { submit_and_wait(context, copy_work(context, dst, src, count, kind)); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return call([&](Context& context) { context.streams.submit(stream, copy_work(context, dst, src, count, kind)); });
}

// The attributes only let a copy be later than it is here, or give hints.
cudaError_t cudaMemcpyBatchAsync(void* const* dsts, const void* const* srcs, const size_t* sizes, size_t count,
                                 cudaMemcpyAttributes* attrs, size_t* attrsIdxs, size_t numAttrs, cudaStream_t stream) {
  return call([&](Context& context) {
    require(attrs != nullptr && numAttrs >= 1 && numAttrs <= count && given(attrsIdxs) == 0);
    require(dsts != nullptr && srcs != nullptr && sizes != nullptr);
    std::vector<Work> copies;
    for (size_t index = 0; index < count; ++index)
      copies.push_back(copy_work(context, dsts[index], srcs[index], sizes[index], cudaMemcpyDefault));
    for (const Work& each : copies) context.streams.submit(stream, each);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice, size_t count,
                                cudaStream_t stream) {
  if (dstDevice != 0 || srcDevice != 0) return Inside::last_error() = cudaErrorInvalidDevice;
  return cudaMemcpyAsync(dst, src, count, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void* dst, int dstDevice, const void* src, int srcDevice, size_t count) {
  return cudaMemcpyPeerAsync(dst, dstDevice, src, srcDevice, count, nullptr);
}

cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return call([&](Context& context) {
    submit_and_wait(context, copy_work(context, {dst, dpitch}, {src, spitch}, {width, height, 1}, kind));
  });
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return call([&](Context& context) {
    context.streams.submit(stream, copy_work(context, {dst, dpitch}, {src, spitch}, {width, height, 1}, kind));
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* p) {
  return call([&](Context& context) { submit_and_wait(context, copy_work(context, given(p))); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* p, cudaStream_t stream) {
  return call([&](Context& context) { context.streams.submit(stream, copy_work(context, given(p))); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset, cudaMemcpyKind kind) {
  return call(
      [&](Context& context) { submit_and_wait(context, to_symbol(context, symbol, src, count, offset, kind)); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return call(
      [&](Context& context) { context.streams.submit(stream, to_symbol(context, symbol, src, count, offset, kind)); });
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind) {
  return call(
      [&](Context& context) { submit_and_wait(context, from_symbol(context, dst, symbol, count, offset, kind)); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return call([&](Context& context) {
    context.streams.submit(stream, from_symbol(context, dst, symbol, count, offset, kind));
  });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent, cudaStream_t stream) {
  return call([&](Context& context) {
    context.streams.submit(
        stream, fill_work(context, {pitchedDevPtr.ptr, pitchedDevPtr.pitch, pitchedDevPtr.ysize}, extent, value));
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent) {
  return cudaMemset3DAsync(pitchedDevPtr, value, extent, nullptr);
}

cudaError_t cudaMemset2DAsync(void* devPtr, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return cudaMemset3DAsync({devPtr, pitch, width, height}, value, {width, height, 1}, stream);
}

cudaError_t cudaMemset2D(void* devPtr, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(devPtr, pitch, value, width, height, nullptr);
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return cudaMemset2DAsync(devPtr, count, value, count, 1, stream);
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) { return cudaMemsetAsync(devPtr, value, count, nullptr); }
