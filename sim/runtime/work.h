// Launches, copies and fills, checked as CUDA checks them and made ready for a stream or a graph. Throws Failure.
#pragma once

#include "sim/runtime/context.h"

namespace smsim::runtime {

inline constexpr int kDefaultSharedBytes = 48 << 10;  // of a block, unless its kernel asks for more
inline constexpr unsigned kPortableCluster = 8;
inline constexpr int kMostPitch = INT32_MAX;
inline constexpr int kLargestPolicyWindow = 128 << 20;

inline Dim3 shape_of(dim3 shape) { return {shape.x, shape.y, shape.z}; }

// The shape and the attributes that `config` and the function give.
capture::Record describe_launch(Context& context, const Function& function, const cudaLaunchConfig_t& config);
// What that launch takes from the GPU, with no code.
Kernel kernel_of(const Function& function, const capture::Record& record);
std::optional<capture::AccessPolicy> policy_of(const cudaAccessPolicyWindow& window);
int most_dynamic_shared(const Context& context, const Function& function);
int most_threads(const Context& context, const Function& function);
// The parameters come one by one in `arguments`, or packed in `extra`.
Work launch_work(Context& context, const void* function, const cudaLaunchConfig_t& config, void** arguments,
                 void** extra = nullptr);

// Rows of bytes in memory.
struct Rows {
  const void* start = nullptr;
  std::size_t pitch = 0;
  std::size_t rows = 0;  // from one slice to the next
};

// The extent's width is in bytes.
Work copy_work(Context& context, Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind);
Work copy_work(Context& context, const cudaMemcpy3DParms& copy);
Work fill_work(Context& context, Rows to, cudaExtent extent, unsigned value, unsigned element_bytes = 1);
Work prefetch_work(Context& context, const void* start, std::size_t bytes, bool to_gpu);
Work host_work(Context& context, const std::function<void()>& function);
// Nodes of a graph. The first chooses its address at once.
Work allocation_work(Context& context, void*& pointer, std::size_t bytes);
Work free_work(Context& context, const void* pointer);

inline Work event_work(const Context& context, cudaGraphNodeType type, cudaEvent_t event) {
  context.streams.events.at(event);
  return {.type = type, .event = event};
}

// For a copy with no stream. CUDA returns before one within the device has ended.
inline void submit_and_wait(Context& context, const Work& work) {
  context.streams.submit(nullptr, work);
  if (work.engine != Engine::kNone) context.wait_for(nullptr);
}

inline Work copy_work(Context& context, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return copy_work(context, {to, bytes, 1}, {from, bytes, 1}, {bytes, 1, 1}, kind);
}

}  // namespace smsim::runtime
