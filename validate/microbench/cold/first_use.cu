// What the first use of a page, a descriptor or a constant costs. Each step depends on the one before it.
#include "../async/frame.cuh"

constexpr int kSteps = 12;

// Stamp 0 is the warp's start, and stamp 1 when it has its arguments. All memory holds zeros.
template <class Step>
DEVICE void chain(u32* clocks, int zero, Step step) {
  Stamps stamps;
  stamps.take(0);
  u32 value = __shfl_sync(~0u, zero, 0);
  UNROLL for (int index = 0; index <= kSteps; ++index) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p trap; }" ::"r"(value) : "memory");
    stamps.take(1 + index);
    if (index < kSteps) value = step(index, value);
  }
  stamps.take_sm(kStamps - 1);
  stamps.store(clocks);
}

DEVICE u32 global_warp() { return (blockIdx.x * blockDim.x + threadIdx.x) / 32; }

extern "C" __global__ void loads(u32* clocks, const u8* data, int step, int between_warps, int zero) {
  chain(clocks, zero, [&](int index, u32 value) {
    return *reinterpret_cast<const u32*>(data + index * step + global_warp() * between_warps + lane_id() * 4 + value);
  });
}

// Independent loads, as a kernel starts with.
extern "C" __global__ __launch_bounds__(1024, 2) void burst(u32* clocks, const u8* data, int step, int between_warps,
                                                            int zero) {
  u32 values[kSteps];
  chain(clocks, zero, [&](int index, u32 value) {
    const u8* first = data + global_warp() * between_warps + lane_id() * 4 + value;
    if (index == 0) UNROLL for (int each = 0; each < kSteps; ++each) {
        asm volatile("ld.global.u32 %0, [%1];" : "=r"(values[each]) : "l"(first + each * step));
      }
    return values[index];
  });
}

// Three steps for each of the objects, and then the first again.
#define OBJECTS(name, ...)                                                                                          \
  extern "C" __global__ void name(u32* clocks, cudaTextureObject_t a, cudaTextureObject_t b, cudaTextureObject_t c, \
                                  int zero) {                                                                       \
    chain(clocks, zero, [&](int index, u32 value) {                                                                 \
      const cudaTextureObject_t object = index / 3 == 1 ? b : index / 3 == 2 ? c : a;                               \
      const int x = lane_id() + value + global_warp() % 32 * 32, y = index * 64 + global_warp() / 32 * 8;           \
      return __float_as_uint(__VA_ARGS__);                                                                          \
    });                                                                                                             \
  }
OBJECTS(samples, tex2D<float>(object, x, y))
OBJECTS(fetches, tex1Dfetch<float>(object, y * 1024 + x))
OBJECTS(surfaces, surf2Dread<float>(object, x * 4, y))

// The third map is prefetched at the start.
extern "C" __global__ void maps(u32* clocks, TENSOR_MAP a, TENSOR_MAP b, TENSOR_MAP c, int zero) {
  Barrier& done = shared_at<Barrier>(1024);
  if (elect_one()) done.init(1);
  fence_async_proxy();
  chain(clocks, zero, [&](int index, u32 value) {
    if (elect_one()) {
      if (index == 0) asm volatile("prefetch.tensormap [%0];" ::"l"(&c));
      done.expect(128);
      tma_load(smem,
               index / 3 == 1   ? b
               : index / 3 == 2 ? c
                                : a,
               done, value + blockIdx.x % 32 * 32, index * 64 + blockIdx.x / 32);
    }
    done.wait(index % 2);
    return value;
  });
}

__constant__ u32 table[kSteps * 1024];

extern "C" __global__ void constants(u32* clocks, int step, int zero) {
  chain(clocks, zero, [&](int index, u32 value) { return table[index * step + value]; });
}

extern "C" __global__ void cluster_syncs(u32* clocks, int relaxed, int zero) {
  chain(clocks, zero, [&](int, u32 value) {
    if (relaxed != 0) {
      relaxed_cluster_sync();
    } else {
      asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    }
    return value;
  });
}

// A store and a fence, then an atomic, then a load, as when the last block finishes a sum.
extern "C" __global__ void handshakes(u32* clocks, u8* data, int step, int between_warps, int zero) {
  chain(clocks, zero, [&](int index, u32 value) {
    u32* const word = reinterpret_cast<u32*>(data + index * step + global_warp() * between_warps + value);
    if (lane_id() != 0) return value;
    if (index % 3 == 1) return atomicAdd(word, value);
    if (index % 3 == 2) return __ldcg(word - 2 * step / 4);
    *word = value;
    __threadfence();
    return value;
  });
}

DEVICE u32 folded(u32 value) { return value; }
DEVICE u32 folded(uint4 value) { return value.x | value.y | value.z | value.w; }

// Who gets what of a busy memory system. Every `period`-th block has only `few` warps at work. A step is `count` loads.
template <class T>
DEVICE void unequal(u32* clocks, const u8* data, int few, int period, int count, int lane_stride, int mask, int zero) {
  const bool light = blockIdx.x % period == 0;
  if (light && threadIdx.x / 32 >= few) return;
  u32 at = global_warp() * 32 * lane_stride + lane_id() * lane_stride;
  const u32 advance = gridDim.x * blockDim.x * lane_stride;
  chain(clocks, zero, [&](int, u32 value) {
    ROLLED for (int done = 0; done < count; done += 4) {
      T values[4];
      UNROLL for (T& each : values) {
        each = __ldcg(reinterpret_cast<const T*>(data + (at & mask) + value));
        at += advance;
      }
      UNROLL for (const T& each : values) value |= folded(each);
    }
    return value;
  });
}
extern "C" __global__ void unequal4(u32* clocks, const u8* data, int few, int period, int count, int lane_stride,
                                    int mask, int zero) {
  unequal<u32>(clocks, data, few, period, count, lane_stride, mask, zero);
}
extern "C" __global__ void unequal16(u32* clocks, const u8* data, int few, int period, int count, int lane_stride,
                                     int mask, int zero) {
  unequal<uint4>(clocks, data, few, period, count, lane_stride, mask, zero);
}
