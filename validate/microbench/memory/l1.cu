// The L1's miss path: order of returns, outstanding misses and stores, write allocation, capacity and replacement.
#include "common.cuh"

enum Level { kNothing, kShared, kL1, kL2, kDram };
constexpr const char* kLevelNames[] = {"nothing", "shared", "l1", "l2", "dram"};

// Warp 0 loads `first`; warp `second_warp` then times a load of `second`.
template <bool kSameWarp, bool kFromShared>
__global__ void overtake(const char* first, const char* second, bool in_l1, int second_warp, unsigned* cycles) {
  __shared__ volatile unsigned shared[32];
  const int warp = threadIdx.x / 32;
  shared[0] = 0;
  unsigned sum = 0;
#pragma unroll 1
  for (int i = 0; i < 32; ++i) {
    const char* const early = first + i * 4224;
    const char* const late = second + i * 4224;
    if (in_l1) sum += now_after(load_l1(late));
    __syncthreads();
    if (kSameWarp) {
      const unsigned slow = load_l1(early);
      const unsigned start = now();
      const unsigned taken = now_after(kFromShared ? shared[0] : load_l1(late)) - start;
      sum += now_after(slow ^ (taken >> 31));
      cycles[i] = taken;
    } else if (warp == 0) {
      sum += now_after(load_l1(early));
    } else if (warp == second_warp) {
      wait(40);
      const unsigned start = now();
      cycles[i] = now_after(kFromShared ? shared[0] : load_l1(late)) - start;
    }
    __syncthreads();
  }
  cycles[32] = sum;
}

// Every warp issues a burst, and notes when each access issued and when all had returned. Each access touches
// 32 >> `lanes_log2` lines; the first pass only warms the instruction cache and the TLB.
constexpr int kBurst = 48;
template <bool kStore>
__global__ void __launch_bounds__(512) burst(char* base, int lanes_log2, int lane_bytes, int step, unsigned* cycles) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  char* address =
      base + warp * kBurst * 4096 + (lane >> lanes_log2) * 128 + (lane & ((1 << lanes_log2) - 1)) * lane_bytes;
  __shared__ unsigned start;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass, address += step) {
    unsigned values[kBurst], times[kBurst / 2], sum = 0;
    __syncthreads();
    if (threadIdx.x == 0) start = now();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kBurst; ++i) {
      values[i] = 0;
      if (kStore) store(address + i * 4096, 0);
      if (!kStore) values[i] = load_l1(address + i * 4096);
      if (i % 2 == 1) times[i / 2] = now();
    }
#pragma unroll
    for (int i = 0; i < kBurst; ++i) sum += values[i] * times[kBurst / 2 - 1];
    const unsigned end = now_after(sum);
    __syncthreads();
    unsigned* const out = cycles + warp * (kBurst / 2 + 1);
#pragma unroll
    for (int i = 0; i < kBurst / 2; ++i) out[i] = times[i] - start;
    out[kBurst / 2] = end - start;
    __threadfence();
  }
}

// Times a load, `offset` bytes on, of what `lanes` lanes stored 2000 cycles before.
__global__ void load_after_store(char* base, int lanes, bool load_first, int offset, unsigned* cycles) {
  if (threadIdx.x >= lanes) return;
#pragma unroll 1
  for (int i = 0; i < 16; ++i) {
    char* const address = base + i * 4224 + threadIdx.x * 4;
    if (load_first) cycles[16] = now_after(load_l1(address));
    store(address, 0);
    wait(2000);
    const unsigned start = now();
    cycles[i] = now_after(load_l1(address + offset)) - start;
  }
}

// Counts the hits of the last of four passes over `lines` lines, in order or at random.
__global__ void sweep(const char* base, unsigned lines, unsigned stride, bool random, unsigned* hits) {
  unsigned count = 0, state = 1;
#pragma unroll 1
  for (unsigned i = 0; i < 4 * lines; ++i) {
    state = state * 1664525 + 1013904223;
    const char* const address = base + (random ? __umulhi(state, lines) : i % lines) * stride + threadIdx.x * 4;
    const unsigned start = now_after(static_cast<unsigned>(reinterpret_cast<std::size_t>(address)));
    count += now_after(load_l1(address)) - start < 150 && i >= 3 * lines;
  }
  *hits = count;
}

// One warp times a load that touches 32 >> `lanes_log2` lines.
__global__ void wide_load(const char* base, int lanes_log2, int lane_bytes, unsigned* cycles) {
  const char* address = base + (threadIdx.x >> lanes_log2) * 128 + (threadIdx.x & ((1 << lanes_log2) - 1)) * lane_bytes;
#pragma unroll 1
  for (int i = 0; i < 64; ++i, address += 4096) {
    const unsigned start = now();
    cycles[i] = now_after(load_l1(address)) - start;
  }
}

char* const memory = device_array<char>(64 << 20);
unsigned* const results = device_array<unsigned>(4096);

// From every SM, so that both partitions hold it.
__global__ void warm(const char* base, int bytes, unsigned* sink) {
  unsigned sum = 0;
  for (int i = threadIdx.x * 32; i < bytes; i += blockDim.x * 32) sum += load_l2(base + i);
  if (sum != 0) *sink = sum;
}

void warm_l2(const char* base, int bytes) { warm<<<sm_count(), 1024>>>(base, bytes, results); }

void print_overtaking() {
  for (const Level first : {kL2, kDram}) {
    for (const Level second : {kShared, kL1, kL2}) {
      for (const int warp : {0, 1, 4}) {
        evict_l2();
        warm_l2(memory, first == kL2 ? 2 << 20 : 1 << 20);
        const auto kernel = warp == 0 ? (second == kShared ? overtake<true, true> : overtake<true, false>)
                                      : (second == kShared ? overtake<false, true> : overtake<false, false>);
        kernel<<<1, 32 * (warp + 1)>>>(memory + (1 << 20), memory, second == kL1, warp, results);
        print(std::string(kLevelNames[second]) + "_after_" + kLevelNames[first] + "_warp" + std::to_string(warp),
              to_host(results, 32));
      }
    }
  }
}

struct Shape {
  int lanes_log2, lane_bytes;
  const char* name;
};
constexpr Shape kShapes[] = {{5, 0, "1x1"}, {5, 4, "1x4"},  {4, 8, "2x4"},  {3, 16, "4x4"},
                             {3, 4, "4x1"}, {2, 32, "8x4"}, {1, 4, "16x1"}, {0, 0, "32x1"}};  // lines x sectors

void print_bursts() {
  char* host = nullptr;  // slow enough for every queue to fill
  check(cudaMallocHost(&host, 8 << 20));
  std::fill_n(host, 8 << 20, 0);
  constexpr int kValues = kBurst / 2 + 1;
  for (const Shape& shape : kShapes) {
    const std::string name = shape.name;
    for (const int carveout : {0, 100}) {
      check(cudaFuncSetAttribute(burst<false>, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
      for (char* const base : {host, memory}) {
        evict_l2();
        burst<false><<<1, 512>>>(base, shape.lanes_log2, shape.lane_bytes, 3 << 20, results);
        print((base == host ? "burst_host_" : "burst_dram_") + name + "_carveout" + std::to_string(carveout),
              to_host(results, 16 * kValues));
      }
    }
    warm_l2(memory, 6 << 20);
    burst<true><<<1, 32>>>(memory, shape.lanes_log2, shape.lane_bytes, 3 << 20, results);
    print("burst_store_w1_" + name, to_host(results, kValues));
    burst<true><<<1, 512>>>(memory, shape.lanes_log2, shape.lane_bytes, 3 << 20, results);
    print("burst_store_" + name, to_host(results, 16 * kValues));
    evict_l2();
    for (const char* const level : {"dram_", "l2_"}) {
      wide_load<<<1, 32>>>(memory, shape.lanes_log2, shape.lane_bytes, results);
      print("wide_" + (level + name), to_host(results, 64));
    }
  }
}

void print_write_allocation() {
  for (const int lanes : {1, 8, 32}) {
    for (const bool loaded : {false, true}) {
      for (const int offset : {0, 4}) {
        warm_l2(memory, 1 << 20);
        load_after_store<<<1, 32>>>(memory, lanes, loaded, offset, results);
        print("after_store_lanes" + std::to_string(lanes) + (loaded ? "_loaded" : "") + "_offset" +
                  std::to_string(offset),
              to_host(results, 16));
      }
    }
  }
}

void print_capacity() {
  for (const int carveout : {0, 25, 50, 100}) {
    check(cudaFuncSetAttribute(sweep, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
    for (const int stride : {128, 1024}) {
      for (const bool random : {false, true}) {
        for (const int threads : {1, 32}) {
          for (int i = 0; i < 48; ++i) sweep<<<1, threads>>>(memory, 64 * (i + 1), stride, random, results + i);
          print("hits_by_64_lines_carveout" + std::to_string(carveout) + "_stride" + std::to_string(stride) +
                    (random ? "_random" : "") + "_lanes" + std::to_string(threads),
                to_host(results, 48));
        }
      }
    }
  }
}

int main() {
  for (int i = 0; i < 2000; ++i) evict_l2();  // raises the clocks
  print_overtaking();
  print_write_allocation();
  print_capacity();
  print_bursts();
}
