// TMA: `a` copies of `b` bytes, whose outermost coordinate goes up by `c`; block n starts at n * `d`.
// Stamps: start, all issued, done (of a store: read); then the same three for the first pass.
#include "frame.cuh"

namespace {

constexpr int kTileBytes = 65536;
constexpr int kWarmBytes = 262144;

enum Copy { kBulkIn, kBulkOut, kBulkAdd, kBulkRemote, kLoad2, kLoad3, kLoad5, kStore2, kAdd2, kMulticast2 };

DEVICE void store_wait() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

template <Copy kCopy>
DEVICE void copy(const CUtensorMap& map, u8* data, Barrier& landed, int bytes, int at) {
  if (kCopy == kBulkIn) bulk_load(smem, data + at, bytes, landed);
  if (kCopy == kBulkOut) bulk_store(data + at, smem, bytes);
  if (kCopy == kBulkAdd)
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(data + at),
                 "r"(address(smem)), "r"(bytes)
                 : "memory");
  if (kCopy == kBulkRemote)
    asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     remote_address(smem + kTileBytes / 2, cluster_rank() ^ 1)),
                 "r"(address(smem)), "r"(bytes), "r"(remote_address(&landed, cluster_rank() ^ 1))
                 : "memory");
  if (kCopy == kLoad2) tma_load(smem, map, landed, 0, at);
  if (kCopy == kLoad3) tma_load(smem, map, landed, 0, 0, at);
  if (kCopy == kLoad5)
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3,%3,%3,%3,%4}], "
        "[%2];" ::"r"(address(smem)),
        "l"(&map), "r"(address(&landed)), "r"(0), "r"(at)
        : "memory");
  if (kCopy == kStore2) tma_store(map, smem, 0, at);
  if (kCopy == kAdd2)
    asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {%2,%3}], [%1];" ::"l"(&map),
                 "r"(address(smem)), "r"(0), "r"(at)
                 : "memory");
  if (kCopy == kMulticast2) {
    u32 blocks;
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
    tma_multicast((1 << blocks) - 1, smem, map, landed, 0, at);
  }
}

template <Copy kCopy, bool kPrefetchMap = false, bool kWaitsForWrites = false>
DEVICE void time_copies(const CUtensorMap& map, u32* clocks, u8* data, int count, int bytes, int step, int block_step) {
  constexpr bool kStores = kCopy == kBulkOut || kCopy == kBulkAdd || kCopy == kStore2 || kCopy == kAdd2;
  constexpr bool kClustered = kCopy == kMulticast2 || kCopy == kBulkRemote;
  auto& landed = shared_at<Barrier>(kTileBytes);
  if (kPrefetchMap) prefetch_map(map);
  if (threadIdx.x == 0) landed.init(1);
  publish_barriers();
  // The first pass finds its data in L2, and misses only the descriptor.
  u32 sum = 0;
  if (count == 1)
    UNROLL for (int at = 0; at < kWarmBytes; at += 32 * 1024) sum +=
        __ldcg(reinterpret_cast<u32*>(data + at / 8 + threadIdx.x * 128));
  keep(sum, data, block_step);
  u32 senders = 1;
  if (kCopy == kMulticast2) asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(senders));
  Stamps stamps;
  ROLLED for (int pass = 0; pass < 3; ++pass) {
    __syncthreads();
    if (kClustered) relaxed_cluster_sync();
    if (elect_one()) {
      if (!kStores) landed.expect(count * bytes * senders);
      stamps.take(0);
      int at = blockIdx.x * block_step;
      ROLLED for (int i = 0; i < count; ++i, at += step) copy<kCopy>(map, data, landed, bytes, at);
      stamps.take(1);
      if (kStores) store_commit(), kWaitsForWrites ? store_wait() : store_wait_read<0>();
    }
    __syncwarp();
    if (!kStores) landed.wait(pass & 1);
    stamps.take(2);
    if (pass == 0) UNROLL for (int i = 0; i < 3; ++i) stamps.at[3 + i] = stamps.at[i];
  }
  __syncwarp();
  if (kClustered) relaxed_cluster_sync();
  stamps.store(clocks);
}

}  // namespace

#define COPIES(name, ...) \
  KERNEL(name, 32) { time_copies<__VA_ARGS__>(map, clocks, data, a, b, c, d); }
COPIES(bulk_in, kBulkIn)
COPIES(bulk_out, kBulkOut)
COPIES(bulk_add, kBulkAdd)
COPIES(bulk_remote, kBulkRemote)
COPIES(load2, kLoad2)
COPIES(load2_prefetched, kLoad2, true)
COPIES(load3, kLoad3)
COPIES(load5, kLoad5)
COPIES(store2, kStore2)
COPIES(store2_written, kStore2, false, true)
COPIES(add2, kAdd2)
COPIES(multicast2, kMulticast2)
