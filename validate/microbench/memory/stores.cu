// When the L1 merges two stores to one line. Nsight Compute counts what reaches L2; this prints the launches' names.
#include "common.cuh"

// 256 times: a store by `lanes` lanes, `others` stores to other lines, a delay, and a store `offset` bytes further on.
__global__ void store_twice(char* base, int lanes, int lane_bytes, int offset, int others, unsigned delay) {
  if (threadIdx.x >= lanes) return;
  char* address = base + threadIdx.x * lane_bytes;
#pragma unroll 1
  for (int i = 0; i < 256; ++i, address += 16384) {
    store(address, i);
    if (others != 0 || delay != 0) {
#pragma unroll 1
      for (int other = 1; other <= others; ++other) store(address + other * 128, i);
      if (delay != 0) wait(delay);
    }
    store(address + offset, i + 1);
    wait(5000);
  }
}

int main() {
  struct Shape {
    const char* name;
    int lanes, lane_bytes, offset;
  };
  char* const memory = device_array<char>(8 << 20);
  for (const Shape& shape :
       {Shape{"halves", 16, 8, 4}, {"words", 1, 4, 4}, {"sectors", 8, 4, 32}, {"lines", 32, 4, 0}}) {
    const auto launch = [&](int others, int delay) {
      store_twice<<<1, 32>>>(memory, shape.lanes, shape.lane_bytes, shape.offset, others, delay);
      print(shape.name + ("_others" + std::to_string(others)) + "_delay" + std::to_string(delay), std::vector<int>());
    };
    for (const int delay : {0, 1, 60, 120, 250, 500, 1000, 4000}) launch(0, delay);
    for (const int others : {1, 2, 4, 8, 16, 64}) launch(others, 0);
  }
  check(cudaDeviceSynchronize());
}
