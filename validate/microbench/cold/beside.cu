// What global traffic takes from L1's banks. Eight warps keep shared memory busy, and eight others make the traffic.
#include "../async/frame.cuh"

// Lane l of the i-th access is at (i * step & mask) + (l >> shift) * stride.
struct Beside {
  int stores, wavefronts, count, step, mask, shift, stride;
};

constexpr int kLanding = 8192;

DEVICE void use_banks(const Beside& beside) {
  const u32 at = address(smem) + threadIdx.x * 16;
  ROLLED for (int done = 0; done < beside.wavefronts; done += 8 * 8 * 4) {
    u32 words[8][4] = {};
    if (beside.stores != 0) {
      UNROLL for (int each = 0; each < 8; ++each) {
        asm volatile("st.volatile.shared.v4.u32 [%0], {%1,%1,%1,%1};" ::"r"(at), "r"(done));
      }
    } else {
      UNROLL for (auto& word : words) {
        asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                     : "r"(at));
      }
    }
  }
}

// The first pass brings the code and the data near. Stamps 2 and 3 enclose the second.
template <class Traffic>
DEVICE void beside_banks(u32* clocks, const Beside& beside, Traffic traffic) {
  Stamps stamps;
  stamps.take(0);
  ROLLED for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    stamps.take(2);
    if (threadIdx.x < 256) {
      use_banks(beside);
    } else {
      traffic(threadIdx.x / 32 - 8);
    }
    stamps.take(3);
  }
  stamps.store(clocks);
}

#define ACCESS(name, ...)                                                                                        \
  extern "C" __global__ __launch_bounds__(512) void name(u32* clocks, u8* data, Beside beside) {                 \
    beside_banks(clocks, beside, [&](int warp) {                                                                 \
      u32 sum = 0;                                                                                               \
      ROLLED for (int first = warp * 8; first < beside.count; first += 64) {                                     \
        uint4 values[8] = {};                                                                                    \
        UNROLL for (int each = 0; each < 8; ++each) {                                                            \
          u8* const at =                                                                                         \
              data + ((first + each) * beside.step & beside.mask) + (lane_id() >> beside.shift) * beside.stride; \
          [[maybe_unused]] u8* const landing = smem + kLanding + (threadIdx.x % 256 + each % 4 * 256) * 16;      \
          [[maybe_unused]] uint4& value = values[each];                                                          \
          __VA_ARGS__;                                                                                           \
        }                                                                                                        \
        UNROLL for (const uint4& value : values) sum += value.x ^ value.y ^ value.z ^ value.w;                   \
      }                                                                                                          \
      copy_commit();                                                                                             \
      copy_wait<0>();                                                                                            \
      if (sum != 0) *data = 1;                                                                                   \
    });                                                                                                          \
  }
ACCESS(load4, value.x = *reinterpret_cast<u32*>(at))
ACCESS(load16, value = *reinterpret_cast<uint4*>(at))
ACCESS(bypass4, value.x = __ldcg(reinterpret_cast<u32*>(at)))
ACCESS(store4, *reinterpret_cast<u32*>(at) = 0)
ACCESS(store16, *reinterpret_cast<uint4*>(at) = value)
ACCESS(reduce4, atomicAdd(reinterpret_cast<u32*>(at), 0))
ACCESS(copy_bypass, copy16(landing, at))
ACCESS(copy_cached, copy16_or_zero(landing, at, true))

// Boxes of 8 KiB, `step` elements wide.
extern "C" __global__ __launch_bounds__(512) void tiles(u32* clocks, TENSOR_MAP map, Beside beside) {
  Barrier* const done = &shared_at<Barrier>(5 * kLanding);
  if (threadIdx.x < 4) done[threadIdx.x].init(1);
  fence_async_proxy();
  beside_banks(clocks, beside, [&](int warp) {
    if (warp >= 4 || !elect_one()) return;
    ROLLED for (int box = 0; box < beside.count / 4; ++box) {
      done[warp].expect(kLanding);
      tma_load(smem + (1 + warp) * kLanding, map, done[warp], (box * 4 + warp) * beside.step % 1024, 0);
      done[warp].wait(box % 2);
    }
  });
}
