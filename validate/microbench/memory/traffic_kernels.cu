// Streams of loads, stores and atomics whose addresses are set by parameters. The same cubin runs in smsim.
#include "common.cuh"

// Lane l of warp w makes its i-th access at
//   ((i * all warps + w) * step + (l >> lanes_log2) * group_stride) & mask) + (l % 2^lanes_log2) * lane_stride.
// `sharers` blocks in a row read the same addresses, each starting `lag` cycles after the one before.
struct Traffic {
  unsigned step, lanes_log2, group_stride, lane_stride, mask, count, passes, blocks, sharers, lag;
};

enum Op { kRead, kReadL2, kWrite, kCopy, kUpdate, kReduce, kReduceFloat, kReduceDouble, kAtomic };

template <Op kOp, class T>
__device__ T issue(char* address) {
  T value{};
  if constexpr (kOp == kReadL2) {
    value = __ldcg(reinterpret_cast<T*>(address));
  } else if constexpr (kOp == kRead || kOp == kCopy || kOp == kUpdate) {
    value = *reinterpret_cast<T*>(address);
  } else if constexpr (kOp == kWrite) {
    *reinterpret_cast<T*>(address) = value;
  } else if constexpr (kOp == kReduce) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(address), "r"(threadIdx.x));
  } else if constexpr (kOp == kReduceFloat) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address), "f"(1.0f));
  } else if constexpr (kOp == kReduceDouble) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(1.0));
  } else {
    value = atomicAdd(reinterpret_cast<unsigned*>(address), threadIdx.x);
  }
  return value;
}

__device__ unsigned fold(unsigned value) { return value; }
__device__ unsigned fold(uint4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

// With `ranks`, only the SMs that have a rank take part, and they note their cycles.
template <Op kOp, class T, int kUnroll>
__device__ void stream(char* in, char* out, const Traffic& traffic, const int* ranks, unsigned* cycles) {
  const int block = ranks ? ranks[sm_id()] : blockIdx.x;
  if (block < 0) return;
  const unsigned lane = threadIdx.x % 32, warps = blockDim.x / 32;
  const unsigned first = (block / traffic.sharers * warps + threadIdx.x / 32) * traffic.step +
                         (lane >> traffic.lanes_log2) * traffic.group_stride;
  const unsigned within = (lane & ((1 << traffic.lanes_log2) - 1)) * traffic.lane_stride;
  const unsigned advance = traffic.blocks / traffic.sharers * warps * traffic.step;
  if (traffic.lag != 0) wait(block % traffic.sharers * traffic.lag);
  const unsigned start = ranks ? now() : 0;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned pass = 0; pass < traffic.passes; ++pass) {
    unsigned offset = first;
#pragma unroll 1
    for (unsigned i = 0; i < traffic.count; i += kUnroll, offset += kUnroll * advance) {
      T values[kUnroll];
      const auto at = [&](int k) { return ((offset + k * advance) & traffic.mask) + within; };
#pragma unroll
      for (int k = 0; k < kUnroll; ++k) values[k] = issue<kOp, T>(in + at(k));
#pragma unroll
      for (int k = 0; k < kUnroll; ++k) {
        if (kOp == kCopy || kOp == kUpdate) *reinterpret_cast<T*>(out + at(k)) = values[k];
        sum += fold(values[k]);
      }
    }
  }
  if (sum == 0x12345677) *out = 1;
  if (!ranks) return;
  if (kOp >= kWrite) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) cycles[block] = now() - start;
}

#define KERNEL(name, op, type, unroll)                                                                    \
  extern "C" __global__ void __launch_bounds__(1024)                                                      \
      name(char* in, char* out, const Traffic traffic, const int* ranks, unsigned* cycles) {              \
    stream<op, type, unroll>(in, op == kUpdate ? in + (traffic.lag >> 31) : out, traffic, ranks, cycles); \
  }

KERNEL(read4x1, kRead, unsigned, 1)
KERNEL(read4x8, kRead, unsigned, 8)
KERNEL(read16x1, kRead, uint4, 1)
KERNEL(read16x4, kRead, uint4, 4)
KERNEL(bypass4x1, kReadL2, unsigned, 1)
KERNEL(bypass4x8, kReadL2, unsigned, 8)
KERNEL(bypass16x4, kReadL2, uint4, 4)
KERNEL(write4, kWrite, unsigned, 4)
KERNEL(write16, kWrite, uint4, 4)
KERNEL(copy4x1, kCopy, unsigned, 1)
KERNEL(copy16x1, kCopy, uint4, 1)
KERNEL(copy16x4, kCopy, uint4, 4)
KERNEL(update16x4, kUpdate, uint4, 4)
KERNEL(reduce, kReduce, unsigned, 4)
KERNEL(reduce_float, kReduceFloat, unsigned, 4)
KERNEL(reduce_double, kReduceDouble, unsigned, 4)
KERNEL(atomic, kAtomic, unsigned, 4)
