// Replays sequences of loads on one thread, and says which hit in the L1. Each line of input is a carve-out in KiB and
// then line numbers, where -1 empties the cache; each line of output has a 0 or 1 for each. l1_sets.py drives it.
// To judge by the capacity, the driver enlarges the carve-out for this kernel: 32 KiB gives 64, and 132 gives 196.
#include <iostream>
#include <sstream>

#include "common.cuh"

constexpr int kLongest = 16000;
__constant__ int sequence[kLongest];  // out of the L1's way

__global__ void __launch_bounds__(1024) replay(const char* base, int count, unsigned* hit_bits) {
  __shared__ unsigned bits[kLongest / 32];
  if (threadIdx.x < kLongest / 32) bits[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x != 0) return;
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    if (sequence[i] < 0) {
      asm volatile("fence.acq_rel.gpu;" ::: "memory");
      continue;
    }
    const char* const address = base + std::size_t{128} * sequence[i];
    const unsigned start = now_after(static_cast<unsigned>(reinterpret_cast<std::size_t>(address)));
    bits[i / 32] |= unsigned{now_after(load_l1(address)) - start < 150} << i % 32;
  }
  for (int i = 0; i < kLongest / 32; ++i) hit_bits[i] = bits[i];
}

int main() {
  constexpr std::size_t kSpan = std::size_t{4} << 30;
  const auto start = reinterpret_cast<std::size_t>(device_array<char>(2 * kSpan));
  const auto* const base = reinterpret_cast<const char*>((start + kSpan - 1) / kSpan * kSpan);
  unsigned* const hit_bits = device_array<unsigned>(kLongest / 32);
  for (std::string text; std::getline(std::cin, text);) {
    std::istringstream input(text);
    int kib = 0;
    input >> kib;
    std::vector<int> lines;
    for (int line = 0; input >> line;) lines.push_back(line);
    check(cudaMemcpyToSymbol(sequence, lines.data(), lines.size() * sizeof(int)));
    check(cudaFuncSetAttribute(replay, cudaFuncAttributePreferredSharedMemoryCarveout, kib * 100 / 228));
    replay<<<1, 1024>>>(base, lines.size(), hit_bits);
    const std::vector<unsigned> bits = to_host(hit_bits, kLongest / 32);
    for (std::size_t i = 0; i < lines.size(); ++i) std::cout << (bits[i / 32] >> i % 32 & 1);
    std::cout << std::endl;
  }
}
