// The state of the one GPU that a process sees, and the way in for every call.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>

#include "sim/runtime/graph_memory.h"
#include "sim/runtime/simulator.h"
#include "sim/runtime/streams.h"
#include "traces/exec/device_heap.h"

namespace smsim::runtime {

// A cudaArray, or all levels of a mipmapped one.
struct Array {
  Image image;
  cudaChannelFormatDesc format{};
  cudaExtent extent{};
  unsigned flags = 0;
  std::vector<cudaArray_t> levels{};
};

class Context {
 public:
  // How the program names a kernel or a variable: by the address of its twin on the host, or by a handle.
  struct Name {
    Module* module = nullptr;
    std::string symbol;
  };

  Context();

  const Sizes& sizes() const { return simulator.sizes(); }
  Function& function(const void* handle) const;
  const DeviceMemory::Buffer& variable(const void* handle) const;
  DeviceMemory::Buffer& allocate(Place place, std::uint64_t bytes, const char* call, std::shared_ptr<Usage> pool = {});

  // Runs a kernel. A fault shows at the next wait, and from then on in every call.
  Course run(Function& function, capture::Record record);
  // The host waits, and sees what kernels have printed.
  void wait_until(std::optional<Moment> moment);
  void wait_for(cudaStream_t stream) { wait_until(streams.end_of(stream)); }
  void wait_for_all() { wait_until(std::nullopt); }
  void check_health() const { require(sticky_ == cudaSuccess, sticky_); }
  cudaError_t fault() const { return fault_; }
  bool faulted() const { return fault_ != cudaSuccess; }
  bool has_heap() const { return heap_.has_value(); }
  bool has_printf() const { return has_printf_; }

  // Tells the user, once, of something that a GPU would time otherwise.
  void note_unmodelled(const std::string& feature);
  void reset();
  void finish();

  Simulator simulator;
  DeviceMemory memory;
  GraphMemory graph_memory;
  Streams streams;
  Handles<Module> modules;
  std::map<const void*, Name> functions;
  std::map<const void*, Name> variables;
  Handles<Array> arrays;
  std::map<std::uint32_t, Texture> textures;
  std::map<cudaLimit, std::size_t> limits;
  unsigned device_flags = 0;
  cudaFuncCache cache_preference = cudaFuncCachePreferNone;

 private:
  DeviceHeap* heap_for(const Launch& launch);
  void flush_printed();

  std::optional<DeviceHeap> heap_;
  std::string printed_;
  bool has_printf_ = false;  // some kernel that calls it has been launched
  std::set<std::string> noted_;
  std::uint64_t allocations_ = 0;
  cudaError_t fault_ = cudaSuccess;
  cudaError_t sticky_ = cudaSuccess;
};

// One thread at a time is inside the runtime. There, the program's clocks stand and its rounding mode does not apply.
class Inside {
 public:
  Inside();
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();

  static Context& context();
  // Runs the program's own code from within a call.
  static void call_back(const std::function<void()>& function);
  // The code for the exception in flight, which becomes the thread's last error.
  static cudaError_t fail(const char* call);
  static cudaError_t& last_error();
};

// For a call that works even after a kernel has faulted.
template <class Body>
cudaError_t query(const Body& body, const char* name = __builtin_FUNCTION()) noexcept {
  const Inside inside;
  try {
    body(Inside::context());
    return cudaSuccess;
  } catch (...) {
    return Inside::fail(name);
  }
}

template <class Body>
cudaError_t call(const Body& body, const char* name = __builtin_FUNCTION()) noexcept {
  return query(
      [&](Context& context) {
        context.check_health();
        body(context);
      },
      name);
}

}  // namespace smsim::runtime
