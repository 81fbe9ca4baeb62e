// mbarriers, fences, setmaxnreg and clusters. Stamps 0 and 1 enclose `a` repeats unless a kernel says otherwise.
#include "frame.cuh"

namespace {

constexpr int kWordsAt = 1024;

template <bool kClustered = false, class Body>
DEVICE void timed(u32* clocks, u32 arrivals, Body body) {
  if (threadIdx.x < 32) shared_at<Barrier[32]>(0)[threadIdx.x].init(arrivals);
  ROLLED for (int at = threadIdx.x * 16; at < 8192; at += blockDim.x * 16) shared_at<uint4>(kWordsAt + at) = {};
  publish_barriers();
  Stamps stamps;
  ROLLED for (int pass = 0; pass < 2; ++pass) {
    kClustered ? relaxed_cluster_sync() : __syncthreads();
    stamps.take(0);
    body(stamps, pass);
    stamps.take(1);
  }
  if (kClustered) cluster_sync();
  stamps.store(clocks);
}

DEVICE Barrier& barrier(int index) { return shared_at<Barrier[32]>(0)[index]; }

enum Access { kLoad, kLoad16, kStore, kStore16, kAtomic, kReduce, kChase, kAtomicChase };

// `stride` bytes from lane to lane, or scattered if that is 0. The lanes go round `ranks` blocks; 0 means their own.
template <Access kAccess>
DEVICE void time_remote(u32* clocks, u8* data, int repeats, int stride, int ranks, int d) {
  const u32 scattered = (threadIdx.x * 2654435761U >> 9) * 2246822519U >> 21;
  const u32 offset = stride != 0 ? lane_id() * stride % 8192 : scattered * 4;
  const u32 rank = ranks == 0 ? cluster_rank() : ranks == 1 ? cluster_rank() ^ 1 : (scattered >> 5) % ranks;
  u32 place = remote_address(smem + kWordsAt + offset, rank), sum = 0;
  timed<true>(clocks, 1, [&](Stamps&, int) {
    ROLLED for (int repeat = 0; repeat < repeats; ++repeat) {
      u32 x[4][4] = {};
      UNROLL for (auto& v : x) {
        if (kAccess == kLoad || kAccess == kChase)
          asm volatile("ld.volatile.shared::cluster.u32 %0, [%1];" : "=r"(v[0]) : "r"(place));
        if (kAccess == kLoad16)
          asm volatile("ld.volatile.shared::cluster.v4.u32 {%0,%1,%2,%3}, [%4];"
                       : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
                       : "r"(place));
        if (kAccess == kStore) asm volatile("st.volatile.shared::cluster.u32 [%0], %1;" ::"r"(place), "r"(d));
        if (kAccess == kStore16)
          asm volatile("st.volatile.shared::cluster.v4.u32 [%0], {%1,%1,%1,%1};" ::"r"(place), "r"(d));
        if (kAccess == kAtomic || kAccess == kAtomicChase)
          asm volatile("atom.shared::cluster.add.u32 %0, [%1], %2;" : "=r"(v[0]) : "r"(place), "r"(d));
        if (kAccess == kReduce) asm volatile("red.shared::cluster.add.u32 [%0], %1;" ::"r"(place), "r"(d));
        if (kAccess == kChase || kAccess == kAtomicChase) place += v[0];
      }
      UNROLL for (auto& v : x) sum += v[0] ^ v[3];
    }
  });
  keep(sum, data, d);
}

}  // namespace

#define REPEATED(name, clustered, ...)                      \
  KERNEL(name, 1024) {                                      \
    timed<clustered>(clocks, 1 << 19, [&](Stamps&, int) {   \
      ROLLED for (int repeat = 0; repeat < a; ++repeat) {   \
        UNROLL for (int i = 0; i < 4; ++i) { __VA_ARGS__; } \
      }                                                     \
    });                                                     \
  }
// `b` lanes take part, on barriers that are `c` apart.
REPEATED(empty_loop, false, asm volatile("pmevent 0;"))
REPEATED(arrive, false, if (lane_id() < b) barrier(lane_id() * c).arrive())
REPEATED(arrive_remote, true, if (lane_id() < b) barrier(lane_id() * c).arrive_at(cluster_rank() ^ 1))
REPEATED(wait_passed, false, barrier(lane_id() * c).wait(1))
REPEATED(arrive_and_wait_passed, false, if (lane_id() < b) barrier(0).arrive(); barrier(1).wait(1))
REPEATED(proxy_fence, false, fence_async_proxy())
REPEATED(store_and_proxy_fence, false, shared_at<volatile u32>(kWordsAt + threadIdx.x * 4) = d; fence_async_proxy())
REPEATED(global_store_and_proxy_fence, false, reinterpret_cast<volatile u32*>(data)[threadIdx.x] = d;
         fence_async_proxy())
REPEATED(copy_and_proxy_fence, false, copy16(smem + kWordsAt + lane_id() * 16, data + lane_id() * 16); copy_commit();
         fence_async_proxy())
REPEATED(global_proxy_fence, false, asm volatile("fence.proxy.async;" ::: "memory"))
REPEATED(empty_bulk_group, false, store_commit(); store_wait_read<0>())
REPEATED(warpgroup_fence, false, wgmma_fence(); wgmma_commit(); wgmma_wait<0>())
REPEATED(cluster_barrier, true, cluster_sync())
REPEATED(cluster_barrier_relaxed, true, relaxed_cluster_sync())

// Warp 0 arrives after `a` steps of delay (stamp 2); `b` lanes of each other warp wait. With `c`, the rest exit first.
KERNEL(wake, 1024) {
  if (c != 0 && threadIdx.x >= 32 && lane_id() >= b) return;
  timed(clocks, 1, [&](Stamps& stamps, int pass) {
    if (threadIdx.x < 32) {
      delay(a);
      stamps.take(2);
      if (lane_id() == 0) barrier(0).arrive();
    } else if (lane_id() < b) {
      barrier(0).wait(pass);
      stamps.take(2);
    }
  });
}

KERNEL(ping_pong, 64) {
  timed(clocks, 1, [&](Stamps&, int) {
    const int me = warp_id();
    ROLLED for (int repeat = 0; repeat < a; ++repeat) {
      if (me == 1) barrier(1).wait(repeat & 1);
      if (lane_id() == 0) barrier(me ^ 1).arrive();
      if (me == 0) barrier(0).wait(repeat & 1);
    }
  });
}

KERNEL(ping_pong_remote, 32) {
  timed<true>(clocks, 1, [&](Stamps&, int) {
    const u32 me = cluster_rank();
    ROLLED for (int repeat = 0; repeat < a; ++repeat) {
      if (me & 1) barrier(0).wait(repeat & 1);
      if (lane_id() == 0) barrier(0).arrive_at(me ^ 1);
      if (!(me & 1)) barrier(0).wait(repeat & 1);
    }
  });
}

// Stamps: before and after the change. The first warpgroup gives registers up after `a` steps of delay.
extern "C" __global__ __launch_bounds__(384, 1) void trade_registers(TENSOR_MAP map, u32* clocks, u8* data, int a,
                                                                     int b, int c, int d) {
  Stamps stamps;
  __syncthreads();
  if (warp_id() < 4) {
    delay(a);
    stamps.take(0);
    shrink_registers<40>();
    stamps.take(1);
  } else {
    delay(b);
    stamps.take(0);
    grow_registers<232>();
    stamps.take(1);
  }
  stamps.store(clocks);
}

// Stamps: start, end, the same in nanoseconds, and the SM.
KERNEL(placement, 128) {
  Stamps stamps;
  stamps.take(0), stamps.take_ns(2), stamps.take_sm(4);
  delay(a + blockIdx.x % 2 * b);
  stamps.take(1), stamps.take_ns(3);
  stamps.store(clocks);
}

#define REMOTE(name, access) \
  KERNEL(name, 1024) { time_remote<access>(clocks, data, a, b, c, d); }
REMOTE(remote_load, kLoad)
REMOTE(remote_load16, kLoad16)
REMOTE(remote_store, kStore)
REMOTE(remote_store16, kStore16)
REMOTE(remote_atomic, kAtomic)
REMOTE(remote_reduce, kReduce)
REMOTE(remote_chase, kChase)
REMOTE(remote_atomic_chase, kAtomicChase)
