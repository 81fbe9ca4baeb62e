// Kernels that are timed from start to end.
#include "../async/frame.cuh"

extern "C" __global__ void nothing() {}

// Each thread writes `kCount` neighbouring elements, one store each. With `pause`, a load that hits parts the stores.
template <class T, int kCount>
DEVICE void write_members(T* data, const u32* zeros, int pause) {
  T* mine = data + (blockIdx.x * blockDim.x + threadIdx.x) * kCount;
  u32 value = 0;
  UNROLL for (int each = 0; each < kCount; ++each) {
    asm volatile("" ::: "memory");
    if (pause != 0 && each % pause == 0) value = zeros[value + each];
    mine[each] = value;
  }
}
#define MEMBERS(name, type, count)                                           \
  extern "C" __global__ void name(type* data, const u32* zeros, int pause) { \
    write_members<type, count>(data, zeros, pause);                          \
  }
MEMBERS(bytes1, u8, 1)
MEMBERS(bytes3, u8, 3)
MEMBERS(bytes6, u8, 6)
MEMBERS(bytes16, u8, 16)
MEMBERS(halves3, uint16_t, 3)
MEMBERS(words2, u32, 2)
MEMBERS(words3, u32, 3)
MEMBERS(words4, u32, 4)
MEMBERS(words8, u32, 8)
MEMBERS(pairs4, u64, 4)

// Lanes are `stride` words apart, so with 0 all name one word.
#define ATOMIC(name, type, ...)                                          \
  extern "C" __global__ void name(type* data, int stride, int returns) { \
    type* const word = data + lane_id() * stride;                        \
    const type value = threadIdx.x;                                      \
    ROLLED for (int each = 0; each < 4; ++each) {                        \
      if (returns == 0) {                                                \
        __VA_ARGS__;                                                     \
      } else if (__VA_ARGS__ == 0x12345677) {                            \
        data[64] = value;                                                \
      }                                                                  \
    }                                                                    \
  }
ATOMIC(add, u32, atomicAdd(word, value))
ATOMIC(add64, unsigned long long, atomicAdd(word, value))
ATOMIC(add_float, float, atomicAdd(word, value))
ATOMIC(add_double, double, atomicAdd(word, value))
ATOMIC(maximum, u32, atomicMax(word, value))
ATOMIC(bit_or, u32, atomicOr(word, value))
ATOMIC(increment, u32, atomicInc(word, 17))
ATOMIC(exchange, u32, atomicExch(word, value))
ATOMIC(compare, u32, atomicCAS(word, value - 1, value))

// Boxes of 8 KiB, four at a time. `sharers` blocks in a row read the same ones, from `rows` rows.
extern "C" __global__ void boxes(TENSOR_MAP map, int count, int width, int sharers, int rows) {
  constexpr int kDepth = 4, kBytes = 8192;
  Barrier* const done = &shared_at<Barrier>(kDepth * kBytes);
  if (!elect_one()) return;
  for (int each = 0; each < kDepth; ++each) done[each].init(1);
  fence_async_proxy();
  const int height = kBytes / 4 / width, across = 1024 / width;
  ROLLED for (int box = 0; box < count + kDepth; ++box) {
    Barrier& mine = done[box % kDepth];
    if (box >= kDepth) mine.wait((box / kDepth - 1) % 2);
    if (box >= count) continue;
    mine.expect(kBytes);
    tma_load(smem + box % kDepth * kBytes, map, mine, box % across * width, blockIdx.x / sharers * height % rows);
  }
}
