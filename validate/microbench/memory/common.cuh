// What the memory microbenchmarks share. Each prints one JSON object a line.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

// Zeroed, and aligned to a 2 MiB page if at least that large.
template <class T>
T* device_array(std::size_t count) {
  T* array = nullptr;
  check(cudaMalloc(&array, count * sizeof(T)));
  check(cudaMemset(array, 0, count * sizeof(T)));
  return array;
}

template <class T>
std::vector<T> to_host(const T* array, std::size_t count) {
  check(cudaGetLastError());
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

template <class T>
void print(const std::string& name, const std::vector<T>& values) {
  std::string list;
  for (const T value : values) list += (list.empty() ? "" : ",") + std::to_string(value);
  std::printf("{\"name\":\"%s\",\"values\":[%s]}\n", name.c_str(), list.c_str());
  std::fflush(stdout);
}

inline int sm_count() {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

__device__ inline unsigned sm_id() {
  unsigned id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

// Using the top bit, which is 0, keeps the compiler from reading the clock through the slow uniform datapath.
__device__ inline unsigned now() {
  unsigned long long cycles;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
  return static_cast<unsigned>(cycles) + static_cast<unsigned>(cycles >> 63);
}

__device__ inline void wait(unsigned cycles) {
  for (const unsigned start = now(); now() - start < cycles;) {
  }
}

// The clock once `value`, which is never all ones, has arrived.
__device__ inline unsigned now_after(unsigned value) {
  unsigned long long cycles = 0;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %1, -1; @p mov.u64 %0, %%clock64;}"
               : "+l"(cycles)
               : "r"(value)
               : "memory");
  return static_cast<unsigned>(cycles);
}

__device__ inline unsigned load_l1(const void* address) {
  unsigned value;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline unsigned load_l2(const void* address) {
  unsigned value;
  asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline void store(void* address, unsigned value) {
  asm volatile("st.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

static __global__ void evict(const uint4* other, std::size_t count, unsigned* sink) {
  unsigned sum = 0;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) sum += other[i].x;
  if (sum != 0) *sink = sum;
}

// Fills L2 with clean lines of another buffer.
inline void evict_l2() {
  constexpr std::size_t kCount = (256 << 20) / sizeof(uint4);
  static uint4* const other = device_array<uint4>(kCount);
  evict<<<1024, 512>>>(other, kCount, &other->x);
}
