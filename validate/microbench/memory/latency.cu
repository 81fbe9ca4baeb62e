// Unloaded latencies beyond the L1, one access at a time. `latency pages` is for Nsight Compute's cache flush.
#include <cooperative_groups.h>

#include <algorithm>

#include "common.cuh"

enum Access { kHitL1, kLoad, kLoadL2, kAtomic, kStoreFence, kFence, kPartialStore, kSystemFence };

template <Access kAccess>
__global__ void timed(char* base, std::size_t stride, int count, unsigned sm, unsigned* cycles) {
  __shared__ unsigned taken[4096];
  if (sm_id() != sm) return;
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    char* address = base + i * stride;
    unsigned value = 0;
    if (kAccess == kHitL1) address += 4 * (now_after(load_l1(address + 4)) == 0);
    const unsigned start = now();
    if (kAccess == kHitL1 || kAccess == kLoad) value = load_l1(address);
    if (kAccess == kLoadL2) value = load_l2(address);
    if (kAccess == kAtomic) value = atomicOr(reinterpret_cast<unsigned*>(address) + threadIdx.x, threadIdx.x);
    if (kAccess == kStoreFence || kAccess == kPartialStore || kAccess == kSystemFence) store(address, 0);
    if (kAccess == kStoreFence || kAccess == kFence) asm volatile("fence.acq_rel.gpu;" ::: "memory");
    if (kAccess == kSystemFence) __threadfence_system();
    taken[i] = now_after(value) - start;
  }
  for (int i = 0; i < count; ++i) cycles[i] = taken[i];
}

// Each cluster lies in one GPC.
__global__ void cluster_members(unsigned* sms) {
  if (threadIdx.x == 0) sms[blockIdx.x] = sm_id();
  cooperative_groups::this_cluster().sync();
}

__global__ void block_places(unsigned* sms) {
  if (threadIdx.x == 0) sms[blockIdx.x] = sm_id();
  wait(20000);
}

// Blocks take turns to read lines of their own, `per_page` in each of the same pages.
__global__ void pages(const char* base, std::size_t page_bytes, int count, int per_page, unsigned* cycles) {
  __shared__ unsigned taken[1024];
  wait(blockIdx.x * 400000);
#pragma unroll 1
  for (int i = 0; i < count * per_page; ++i) {
    const char* address = base + i / per_page * page_bytes + (i % per_page * gridDim.x + blockIdx.x) * 4096;
    const unsigned start = now();
    taken[i] = now_after(load_l1(address)) - start;
  }
  for (int i = 0; i < count * per_page; ++i) cycles[blockIdx.x * count * per_page + i] = taken[i];
}

char* const memory = device_array<char>(std::size_t{2} << 30);
unsigned* const results = device_array<unsigned>(1 << 16);

template <Access kAccess>
std::vector<unsigned> run(int sm, std::size_t stride, int count, std::size_t offset = 0) {
  check(cudaMemset(results, 0, count * sizeof(unsigned)));
  timed<kAccess><<<sm_count() * 2, 1>>>(memory + offset, stride, count, sm, results);
  return to_host(results, count);
}

void print_gpcs() {
  std::vector<unsigned> first(sm_count());
  for (unsigned sm = 0; sm < first.size(); ++sm) first[sm] = sm;
  for (int round = 0; round < 21; ++round) {
    const unsigned size = 2 + round % 7;
    cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {size, 1, 1};
    const cudaLaunchConfig_t config{size * 512, 256, 0, nullptr, &attribute, 1};
    check(cudaLaunchKernelEx(&config, cluster_members, results));
    const std::vector<unsigned> sms = to_host(results, size * 512);
    for (std::size_t i = 0; i < sms.size(); ++i) {
      const unsigned a = first[sms[i]], b = first[sms[i / size * size]];
      std::replace(first.begin(), first.end(), std::max(a, b), std::min(a, b));
    }
  }
  print("first_sm_of_gpc", first);
}

void print_by_sm() {
  constexpr std::size_t kStride = 4096 + 128;
  constexpr int kCount = 128;
  for (int sm = 0; sm < sm_count(); sm += 6) {
    const std::string suffix = "_sm" + std::to_string(sm);
    evict_l2();
    print("miss" + suffix, run<kLoad>(sm, kStride, kCount));
    print("hit" + suffix, run<kLoad>(sm, kStride, kCount));
    print("atomic" + suffix, run<kAtomic>(sm, kStride, kCount));
    evict_l2();
    run<kLoad>(0, kStride, kCount);
    print("read_by_sm0" + suffix, run<kLoad>(sm, kStride, kCount));
  }
}

void print_by_address() {
  print("l1_hit", run<kHitL1>(0, 128, 32));
  run<kLoad>(0, 128, 4096);
  print("hit_by_line", run<kLoad>(0, 128, 4096));
  print("atomic_by_line", run<kAtomic>(0, 128, 4096));
  print("hit_same_line", run<kLoadL2>(0, 0, 32));
  print("store_fence", run<kStoreFence>(0, 4224, 128));
  print("fence", run<kFence>(0, 4224, 32));
  print("store_system_fence", run<kSystemFence>(0, 4224, 32));
  for (const int stride : {32, 128, 4224}) {
    evict_l2();
    print("miss_stride" + std::to_string(stride), run<kLoad>(0, stride, stride == 32 ? 256 : 4096));
  }
  evict_l2();
  print("cold_atomic", run<kAtomic>(0, 4224, 128));
  evict_l2();
  print("cold_store_fence", run<kStoreFence>(0, 4224, 128));
  evict_l2();
  run<kPartialStore>(0, 4224, 128);
  print("read_after_partial_store", run<kLoad>(0, 4224, 128));
  run<kPartialStore>(0, 4224, 128);
  print("read_after_store_hit", run<kLoad>(0, 4224, 128));
}

int main(int argc, char** argv) {
  const std::string part = argc > 1 ? argv[1] : "";
  if (part == "pages") {
    for (const int page_mib : {2, 32}) {
      pages<<<12, 1>>>(memory, std::size_t(page_mib) << 20, 48, 3, results);
      print("pages_" + std::to_string(page_mib) + "mib", to_host(results, 12 * 48 * 3));
    }
  } else if (part == "gpcs") {
    print_gpcs();
    for (const int threads : {128, 256, 1024}) {
      for (const int blocks : {64, 132, 1056}) {
        block_places<<<blocks, threads>>>(results);
        print("sms_of_" + std::to_string(blocks) + "x" + std::to_string(threads), to_host(results, blocks));
      }
    }
  } else {
    for (int i = 0; i < 2000; ++i) evict_l2();  // raises the clocks
    print_by_sm();
    print_by_address();
  }
}
