// What every kernel here shares. A warp stores its clock reads; cases.py says what each one means.
#pragma once

#include "../../reference/tensor/hopper.cuh"

constexpr int kStamps = 16;

// `a` to `d` are the case's own parameters.
#define KERNEL(name, threads)                                                                                     \
  extern "C" __global__ __launch_bounds__(threads) void name(TENSOR_MAP map, u32* clocks, u8* data, int a, int b, \
                                                             int c, int d)
#define ROLLED _Pragma("unroll 1")

struct Stamps {
  u32 at[kStamps] = {};

  DEVICE void take(int index) { asm volatile("mov.u32 %0, %%clock;" : "=r"(at[index])::"memory"); }
  DEVICE void take_ns(int index) { asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(at[index])::"memory"); }
  DEVICE void take_sm(int index) { asm volatile("mov.u32 %0, %%smid;" : "=r"(at[index])); }
  DEVICE void store(u32* clocks) const {
    u32* mine = clocks + (blockIdx.x * blockDim.x + threadIdx.x) / 32 * kStamps;
    if (lane_id() != 0) return;
    UNROLL for (int index = 0; index < kStamps; ++index) mine[index] = at[index];
  }
};

// Takes time without reading the clock, so that a simulation follows the same path.
DEVICE void delay(int steps) { ROLLED for (int step = 0; step < steps; ++step) asm volatile("pmevent 0;"); }

// Keeps a result alive. No case has a negative `d`.
template <class T>
DEVICE void keep(T value, u8* data, int d) {
  if (d < 0) *reinterpret_cast<volatile T*>(data) = value;
}

DEVICE void clear_shared(int bytes) {
  ROLLED for (int at = threadIdx.x * 16; at < bytes; at += blockDim.x * 16) shared_at<uint4>(at) = {};
  fence_async_proxy();
  __syncthreads();
}

DEVICE void relaxed_cluster_sync() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}
