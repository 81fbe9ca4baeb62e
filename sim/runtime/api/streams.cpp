// Streams, events and callbacks.
#include <algorithm>

#include "sim/runtime/work.h"

using namespace smsim::runtime;

namespace {

constexpr int kGreatestPriority = -5;

// A node that reaches an event outside the graph that is being captured.
void add_event_node(Context& context, cudaStream_t stream, cudaGraphNodeType type, cudaEvent_t event) {
  require(context.streams.at(stream).capture.graph != nullptr, cudaErrorIllegalState);
  context.streams.submit(stream, event_work(context, type, event));
}

}  // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int priority) {
  return call([&](Context& context) {
    context.streams.create(given(pStream), flags, std::clamp(priority, kGreatestPriority, 0));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return cudaStreamCreateWithPriority(pStream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* pStream) { return cudaStreamCreateWithFlags(pStream, cudaStreamDefault); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&](Context& context) { context.streams.destroy(stream); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  if (leastPriority != nullptr) *leastPriority = 0;
  if (greatestPriority != nullptr) *greatestPriority = kGreatestPriority;
  return cudaSuccess;
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int* priority) {
  return call([&](Context& context) { given(priority) = context.streams.at(hStream).priority; });
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return call([&](Context& context) { given(flags) = context.streams.at(hStream).flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
  return call([&](Context& context) { given(streamId) = context.streams.at(hStream).id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return call([&](Context& context) {
    context.streams.at(hStream);
    given(device) = 0;
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaStreamAttrID attr, const cudaStreamAttrValue* value) {
  return call([&](Context& context) {
    if (attr != cudaStreamAttributeAccessPolicyWindow) lack("attribute " + std::to_string(attr));
    context.streams.at(hStream).access_policy = policy_of(given(value).accessPolicyWindow);
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaStreamAttrID attr, cudaStreamAttrValue* value_out) {
  return call([&](Context& context) {
    const Stream& stream = context.streams.at(hStream);
    given(value_out) = {};
    if (attr == cudaStreamAttributePriority) {
      value_out->priority = stream.priority;
    } else if (attr != cudaStreamAttributeAccessPolicyWindow) {
      lack("attribute " + std::to_string(attr));
    } else if (const auto& policy = stream.access_policy) {
      value_out->accessPolicyWindow = {
          pointer_to(policy->address), policy->bytes, static_cast<float>(policy->hit_ratio),
          static_cast<cudaAccessProperty>(policy->hit), static_cast<cudaAccessProperty>(policy->miss)};
    }
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&](Context& context) {
    const Moment end = context.streams.end_of(stream);
    context.streams.forbid_strict_capture();
    context.wait_until(end);
  });
}

// A program that polls would wait in the end, so a query waits at once.
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return call([&](Context& context) {
    require(flags == cudaEventWaitDefault || flags == cudaEventWaitExternal);
    if (flags == cudaEventWaitExternal) return add_event_node(context, stream, cudaGraphNodeTypeWaitEvent, event);
    context.streams.wait(stream, event);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  return call([&](Context& context) {
    require(fn != nullptr);
    context.streams.submit(stream, host_work(context, [=] { fn(userData); }));
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* userData, unsigned flags) {
  return call([&](Context& context) {
    require(callback != nullptr && flags == 0);
    context.streams.end_of(stream);  // it cannot be captured
    const cudaError_t status = context.fault();
    Inside::call_back([&] { callback(stream, status, userData); });
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&](Context& context) {
    require((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess)) == 0);
    require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0);
    context.streams.events.add(given(event), {flags});
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&](Context& context) { context.streams.events.erase(event); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return call([&](Context& context) {
    require(flags == cudaEventRecordDefault || flags == cudaEventRecordExternal);
    if (flags == cudaEventRecordExternal) return add_event_node(context, stream, cudaGraphNodeTypeEventRecord, event);
    context.streams.record(stream, event);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&](Context& context) {
    const Event& awaited = context.streams.events.at(event);
    context.streams.forbid_capture_of(awaited.capture, cudaErrorCapturedEvent);
    context.streams.forbid_strict_capture();
    context.wait_until(awaited.recorded.value_or(0));
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return call([&](Context& context) {
    const auto nanoseconds = [&](cudaEvent_t handle) {
      const Event& event = context.streams.events.at(handle);
      require(event.recorded && (event.flags & cudaEventDisableTiming) == 0, cudaErrorInvalidResourceHandle);
      context.wait_until(event.recorded);
      return context.streams.time_of(*event.recorded);
    };
    given(ms) = static_cast<float>((nanoseconds(end) - nanoseconds(start)) / 1e6);
  });
}
