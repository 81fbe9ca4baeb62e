// TMA, mbarriers and distributed shared memory. A block of `copy` runs one row of a table that copies.py makes.
#include "operands.cuh"

constexpr u32 kWindowWords = 2048;

struct alignas(128) Case {
  u32 map[16];  // its address is an offset
  u32 kind, variant, shared_offset, bytes;
  int at[5];
  unsigned short offsets[4];
};
enum Kind { kLoad, kLoadPixels, kStore, kStorePixels, kReduce, kReduceBulk };

__device__ u32 pattern(u32 seed, u32 index) {
  const u32 random = mix(seed * 0x10001 + index);
  // Floats of every width then meet infinities, NaNs, subnormals and near neighbours.
  const u32 masks[] = {~0U, 0x807fffff, 0x83ff83ff, 0x81ffffff};
  return random & (random & 3 ? random & 2 ? random & 1 ? masks[3] : masks[2] : masks[1] : masks[0]);
}

#define ARGUMENTS                                                                                          \
  ::"r"(box), "l"(&c), "r"(barrier), "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), "r"(c.at[4]), \
      "h"(c.offsets[0]), "h"(c.offsets[1]), "h"(c.offsets[2]), "l"(window), "r"(c.bytes) : "memory"
#define CASE(kind, variant, text) \
  case 32 * kind + variant:       \
    asm volatile(text ARGUMENTS); \
    break;
#define AT1 "[%1, {%3}]"
#define AT2 "[%1, {%3, %4}]"
#define AT3 "[%1, {%3, %4, %5}]"
#define AT4 "[%1, {%3, %4, %5, %6}]"
#define AT5 "[%1, {%3, %4, %5, %6, %7}]"
#define COMPLETES ".mbarrier::complete_tx::bytes"
#define LOAD(rank, mode) \
  "cp.async.bulk.tensor." #rank "d.shared::cluster.global" mode COMPLETES " [%0], " AT##rank ", [%2]"
#define STORE(rank, mode) "cp.async.bulk.tensor." #rank "d.global.shared::cta" mode ".bulk_group " AT##rank ", [%0];"
#define TILED(rank)                                                                                        \
  CASE(kLoad, rank, "cp.async.bulk.prefetch.tensor." #rank "d.L2.global " AT##rank ";" LOAD(rank, "") ";") \
  CASE(kStore, rank, STORE(rank, ""))
#define PIXELS(rank, offsets)                                     \
  CASE(kLoadPixels, rank, LOAD(rank, ".im2col") ", " offsets ";") \
  CASE(kStorePixels, rank, STORE(rank, ".im2col_no_offs"))
#define REDUCE(variant, name) \
  CASE(kReduce, variant, "cp.reduce.async.bulk.tensor.2d.global.shared::cta." name ".bulk_group " AT2 ", [%0];")
#define BULK(variant, name) \
  CASE(kReduceBulk, variant, "cp.reduce.async.bulk.global.shared::cta.bulk_group." name " [%11], [%0], %12;")

__device__ void issue(const Case& c, u32 box, u32 barrier, u32* window) {
  switch (32 * c.kind + c.variant) {
    // clang-format off
    TILED(1) TILED(2) TILED(3) TILED(4) TILED(5)
    PIXELS(3, "{%8}") PIXELS(4, "{%8, %9}") PIXELS(5, "{%8, %9, %10}")
    REDUCE(0, "add") REDUCE(1, "min") REDUCE(2, "max") REDUCE(3, "inc") REDUCE(4, "dec") REDUCE(5, "and")
    REDUCE(6, "or") REDUCE(7, "xor")
    BULK(0, "add.u32") BULK(1, "min.s32") BULK(2, "max.u32") BULK(3, "inc.u32") BULK(4, "dec.u32") BULK(5, "and.b32")
    BULK(6, "or.b64") BULK(7, "xor.b64") BULK(8, "add.u64") BULK(9, "min.s64") BULK(10, "max.u64") BULK(11, "add.f32")
    BULK(12, "add.f64") BULK(13, "add.noftz.f16") BULK(14, "min.f16") BULK(15, "max.f16") BULK(16, "add.noftz.bf16")
    BULK(17, "min.bf16") BULK(18, "max.bf16")
    // clang-format on
  }
}

__device__ u64 word_of(u32 barrier) {
  u64 word;
  asm volatile("mbarrier.inval.shared.b64 [%1]; ld.volatile.shared.u64 %0, [%1];"
               : "=l"(word)
               : "r"(barrier)
               : "memory");
  return word;
}

// Writes the window that the copy went to, then the barrier's word, which shows the bytes credited. Nothing waits on
// the barrier, so a wrong guess of that number cannot hang a GPU.
extern "C" __global__ void copy(Case* cases, const u32* tensor, u32* out) {
  Case& c = cases[blockIdx.x];
  u32* const window = out + blockIdx.x * (kWindowWords + 8);
  const bool loads = c.kind <= kLoadPixels;
  for (u32 i = threadIdx.x; i < kWindowWords; i += blockDim.x) {
    shared[i] = pattern(2 * blockIdx.x, i);
    window[i] = pattern(2 * blockIdx.x + 1, i);
  }
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    const u32 barrier = address(shared + kWindowWords);
    *reinterpret_cast<u64*>(c.map) += reinterpret_cast<u64>(loads ? tensor : window);
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; fence.proxy.tensormap::generic.release.gpu;"
        "fence.proxy.tensormap::generic.acquire.gpu [%1], 128;" ::"r"(barrier),
        "l"(&c)
        : "memory");
    issue(c, address(shared) + c.shared_offset, barrier, window);
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    for (int i = 0; i < 8; ++i) __nanosleep(100000);
    *reinterpret_cast<u64*>(window + kWindowWords) = word_of(barrier);
  }
  __syncthreads();
  for (u32 i = threadIdx.x; loads && i < kWindowWords; i += blockDim.x) window[i] = shared[i];
}

__device__ u32 in_block(u32 address, u32 rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

__device__ void meet() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

__device__ bool has_ended(u32 barrier, u32 parity) {
  u32 ended;
  asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
               : "=r"(ended)
               : "r"(barrier), "r"(parity)
               : "memory");
  return ended;
}

// What every form of arrival returns and leaves behind. Each of the first lanes has a barrier of its own.
__device__ void count_arrivals(u32 barrier, u32* results) {
  u64 states[4];
  u32 pending, early, late;
  asm volatile(
      "{.reg .pred p; mbarrier.init.shared.b64 [%7], %8; mbarrier.arrive.shared.b64 %0, [%7];"
      "mbarrier.arrive.expect_tx.shared.b64 %1, [%7], 48; mbarrier.arrive.noComplete.shared.b64 %2, [%7], 2;"
      "mbarrier.pending_count.b64 %4, %2; mbarrier.arrive_drop.shared.b64 %3, [%7], 3;"
      "mbarrier.expect_tx.shared.b64 [%7], 16; mbarrier.test_wait.shared.b64 p, [%7], %0; selp.u32 %5, 1, 0, p;"
      "mbarrier.complete_tx.shared.b64 [%7], 64; mbarrier.test_wait.shared.b64 p, [%7], %0; selp.u32 %6, 1, 0, p;}"
      : "=l"(states[0]), "=l"(states[1]), "=l"(states[2]), "=l"(states[3]), "=r"(pending), "=r"(early), "=r"(late)
      : "r"(barrier), "r"(7 + threadIdx.x % 2)
      : "memory");
  for (int i = 0; i < 4; ++i) results[i] = states[i] >> 32;
  results[4] = pending;
  results[5] = early + 2 * late;
  *reinterpret_cast<u64*>(results + 6) = word_of(barrier);
}

// A cluster of four blocks of 64 threads, each of which writes out its shared memory.
extern "C" __global__ void __cluster_dims__(4) exchange(const u32* tensor, const __grid_constant__ Case map, u32* out) {
  const u32 rank = blockIdx.x % 4;
  const u32 next = (rank + 1) % 4;
  const u32 base = address(shared);
  const u32 barrier = base + 4 * kWindowWords;
  for (u32 i = threadIdx.x; i < kWindowWords; i += blockDim.x) shared[i] = pattern(blockIdx.x, i);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 66;" ::"r"(barrier) : "memory");
  asm volatile("fence.proxy.async;" ::: "memory");
  meet();
  if (threadIdx.x == 0) {
    const u32 bytes = 512 + 256 + 256 + 64 * (16 + 4 + 8) + (rank == 1 ? 0 : 1024);
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 128, [%2], "
        "%3;" ::"r"(base + 128 * rank),
        "l"(tensor + 100 * blockIdx.x), "r"(barrier), "h"(static_cast<unsigned short>(15))
        : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
        "cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.max.s32 [%0 + 256], [%1], 256, "
        "[%2];"
        "mbarrier.arrive.shared::cluster.b64 _, [%2];" ::"r"(in_block(base + 512, next)),
        "r"(base + 7168), "r"(in_block(barrier, next))
        : "memory");
    if (rank == 1) {
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
          " [%0], [%1, {16, 3}], [%2], %3;" ::"r"(base + 1024),
          "l"(&map), "r"(barrier), "h"(static_cast<unsigned short>(13))
          : "memory");
    }
  }
  const u32 own = pattern(99, blockIdx.x * 64 + threadIdx.x);
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%4, %5, %4, %5}, [%3];"
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.min.s32 [%1], %4, [%3];"
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u64 [%2], %6, [%3];" ::"r"(
          in_block(base + 2048 + 16 * threadIdx.x, next)),
      "r"(in_block(base + 3072 + threadIdx.x / 2 * 4, next)), "r"(in_block(base + 3328 + threadIdx.x / 4 * 8, next)),
      "r"(in_block(barrier, next)), "r"(own), "r"(~own), "l"(own * 0x10001ULL)
      : "memory");
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.shared.b64 [%2];"
      "cp.async.mbarrier.arrive.noinc.shared.b64 [%2];" ::"r"(base + 3584 + 4 * threadIdx.x),
      "l"(tensor + own % 999), "r"(barrier)
      : "memory");
  for (int tries = 0; tries < 1000 && !has_ended(barrier, 0);) ++tries;
  if (threadIdx.x < 8) count_arrivals(barrier + 8 + 8 * threadIdx.x, shared + 1024 + 8 * threadIdx.x);
  meet();
  if (threadIdx.x == 0) *reinterpret_cast<u64*>(shared + 1100) = word_of(barrier);
  __syncthreads();
  for (u32 i = threadIdx.x; i < kWindowWords; i += blockDim.x) out[blockIdx.x * kWindowWords + i] = shared[i];
}
