// How fast blocks start and where they go. Prints JSON: for each shape, every block's SM and its warps' clocks.
// Under Nsight Compute, `launch empty` instead runs the kernels whose cycle counts show the cost of a launch.
#include <cstdio>
#include <string>
#include <vector>

struct Record {
  unsigned sm, slot, start, end, nanoseconds;
};

__global__ void linger(Record* records, unsigned cycles, unsigned staying) {
  if (threadIdx.x >= staying) cycles = 0;
  const unsigned start = clock();
  unsigned sm, slot, nanoseconds;
  asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(nanoseconds));
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(slot));
  while (static_cast<unsigned>(clock()) - start < cycles) {
  }
  Record* record = records + (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (threadIdx.x % 32 == 0) *record = {sm, slot, start, static_cast<unsigned>(clock()), nanoseconds};
}

__global__ void empty() {}
__global__ void store(unsigned* words) { words[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

struct Shape {
  int blocks, threads, shared, cycles;
  int staying = 1024;  // the other threads exit at once
};

int main(int argc, char** argv) {
  Record* records;
  cudaMalloc(&records, 64 << 20);
  cudaFuncSetAttribute(linger, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
  cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
  if (argc > 1 && std::string(argv[1]) == "empty") {
    for (int blocks : {1, 132, 1056, 4224, 16896}) {
      for (int threads : {32, 128, 256, 512, 1024}) {
        for (int shared : {0, 24 << 10, 200 << 10}) empty<<<blocks, threads, shared>>>();
        if (blocks < 5000) store<<<blocks, threads>>>(&records->sm);
      }
    }
    return cudaDeviceSynchronize();
  }
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  printf(
      "{\"format\": 1, \"gpu\": \"%s\", \"columns\": [\"sm\", \"slot\", \"start\", \"end\", \"ns\", \"last warp's "
      "start\"], \"launches\": [\n",
      device.name);
  const char* comma = "";
  for (Shape shape :
       {Shape{100, 128, 0, 20000}, Shape{144, 256, 0, 20000}, Shape{400, 32, 0, 20000}, Shape{768, 128, 0, 20000},
        Shape{400, 96, 0, 20000}, Shape{660, 1024, 0, 3000}, Shape{528, 128, 200 << 10, 3000},
        Shape{528, 1024, 200 << 10, 3000}, Shape{2112, 256, 0, 3000}, Shape{1056, 1024, 0, 20000, 32},
        Shape{1056, 1024, 0, 20000, 512}, Shape{2640, 256, 0, 20000, 64}}) {
    const int warps = shape.threads / 32;
    std::vector<Record> seen(shape.blocks * warps);
    for (int run = 0; run < 2; run++)
      linger<<<shape.blocks, shape.threads, shape.shared>>>(records, shape.cycles, shape.staying);
    cudaMemcpy(seen.data(), records, seen.size() * sizeof(Record), cudaMemcpyDeviceToHost);
    printf("%s{\"threads\": %d, \"shared\": %d, \"cycles\": %d, \"staying\": %d, \"blocks\": [", comma, shape.threads,
           shape.shared, shape.cycles, shape.staying);
    for (int block = 0; block < shape.blocks; block++) {
      const Record& first = seen[block * warps];
      const Record& last = seen[block * warps + warps - 1];
      printf("%s[%u,%u,%d,%d,%d,%d]", block ? "," : "", first.sm, first.slot, first.start - seen[0].start,
             last.end - seen[0].start, first.nanoseconds - seen[0].nanoseconds, last.start - seen[0].start);
    }
    printf("]}");
    comma = ",\n";
  }
  printf("\n]}\n");
  return cudaDeviceSynchronize();
}
