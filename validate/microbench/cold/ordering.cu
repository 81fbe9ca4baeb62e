// What a fence waits for, and in which order warps get a place in a full LSU queue.
#include "../async/frame.cuh"

constexpr int kSteps = 12;

// Stamp 1 follows a barrier. The last two are the warp's slot and its SM.
template <class Step>
DEVICE void stamp_steps(u32* clocks, Step step) {
  Stamps stamps;
  stamps.take(0);
  __syncthreads();
  UNROLL for (int index = 0; index <= kSteps; ++index) {
    stamps.take(1 + index);
    if (index < kSteps) step(index);
  }
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(stamps.at[kStamps - 2]));
  stamps.take_sm(kStamps - 1);
  stamps.store(clocks);
}

// Each step stores `lines` whole lines of the warp's own, and then fences.
#define FENCE(name, text)                                                                           \
  extern "C" __global__ __launch_bounds__(1024, 2) void name(u32* clocks, u32* data, int lines) {   \
    u32* const mine = data + (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 32 * lines + lane_id(); \
    stamp_steps(clocks, [&](int index) {                                                            \
      ROLLED for (int line = 0; line < lines; ++line) mine[line * 32] = index;                      \
      asm volatile(text ::: "memory");                                                              \
    });                                                                                             \
  }
FENCE(sc_gpu, "fence.sc.gpu;")
FENCE(acq_rel_gpu, "fence.acq_rel.gpu;")
FENCE(acq_rel_cta, "fence.acq_rel.cta;")
FENCE(sc_sys, "fence.sc.sys;")
FENCE(acq_rel_sys, "fence.acq_rel.sys;")
FENCE(cluster_sync, "barrier.cluster.arrive; barrier.cluster.wait;")

// The first warp fences `fences` times a step, while each of the others makes `count` accesses.
#define BESIDE_FENCES(name, ...)                                                                           \
  extern "C" __global__ void name(u32* clocks, u32* data, int fences, int count) {                         \
    u32* const mine = data + threadIdx.x;                                                                  \
    u32 value = 0;                                                                                         \
    stamp_steps(clocks, [&](int) {                                                                         \
      if (threadIdx.x < 32) {                                                                              \
        ROLLED for (int each = 0; each < fences; ++each) asm volatile("fence.release.gpu;" :: : "memory"); \
      } else {                                                                                             \
        ROLLED for (int each = 0; each < count; ++each) __VA_ARGS__;                                       \
      }                                                                                                    \
    });                                                                                                    \
    if (value != 0) *mine = value;                                                                         \
  }
BESIDE_FENCES(beside_loads, value = __ldcg(mine + value))
BESIDE_FENCES(beside_hits, value = __ldca(mine + value))
BESIDE_FENCES(beside_stores, mine[each * 1024] = 0)

// Each step is `count` accesses that nothing waits for, with lanes `stride` bytes apart.
#define TURNS(name, count, ...)                                                                           \
  extern "C" __global__ __launch_bounds__(1024, 2) void name(u32* clocks, u8* data, int stride) {         \
    u8* const global = data + (threadIdx.x / 32 * 32 + lane_id()) * stride;                               \
    volatile u32* const shared = &shared_at<u32>(lane_id() * stride);                                     \
    stamp_steps(clocks, [&](int index) { UNROLL for (int each = 0; each < count; ++each) __VA_ARGS__; }); \
  }
TURNS(shared1, 1, shared[index] = stride)
TURNS(shared4, 4, shared[index * 4 + each] = stride)
TURNS(global1, 1, asm volatile("st.global.u8 [%0], %1;" ::"l"(global + index), "r"(stride)))
TURNS(global4, 4,
      asm volatile("st.global.u8 [%0], %1;" ::"l"(global + index / 4 * 32768 + index % 4 * 4 + each), "r"(stride)))
