// What a module can hold beside a kernel's code. The cubins here are made from it with nvcc 13.0:
//   module.cubin         nvcc -cubin -arch=sm_90 -lineinfo
//   module_debug.cubin   nvcc -cubin -arch=sm_90 -G
//   module_rdc.cubin     nvcc -cubin -arch=sm_90 -rdc=true
//   module_linked.cubin  nvlink -arch=sm_90 module_rdc.cubin
//   module_abi7.cubin    nvcc -ptx -arch=sm_90, its .version set to 8.4, then the ptxas of CUDA 12.4
#include <cstdio>

__constant__ int table[4] = {10, 20, 30, 40};
__device__ int initial[3] = {7, 8, 9};
__device__ int* middle = &initial[1];

__noinline__ __device__ int twice(int x) { return 2 * x; }
__noinline__ __device__ int fibonacci(int x) { return x < 2 ? x : fibonacci(x - 1) + fibonacci(x - 2); }
__device__ int (*functions[2])(int) = {twice, fibonacci};

__global__ void __launch_bounds__(64) calls(int* out, int n) {
  __shared__ int slots[64];
  slots[threadIdx.x] = functions[threadIdx.x & 1](n);
  __syncthreads();
  out[threadIdx.x] = slots[threadIdx.x ^ 1] + table[threadIdx.x & 3] + *middle;
  if (n < 0) printf("negative\n");
}

namespace shapes {
template <int kFactor>
__global__ void __cluster_dims__(2, 1, 1) scale(float* x) {
  x[threadIdx.x] *= kFactor;
}
template __global__ void scale<2>(float*);
template __global__ void scale<3>(float*);
}  // namespace shapes

struct Mixed {
  const int* pointer;
  short number;
};
struct alignas(64) TensorMap {
  unsigned words[32];
};
extern "C" __global__ void arguments(char small, Mixed mixed, double real) {}
extern "C" __global__ void tiles(const __grid_constant__ TensorMap map) {}
extern "C" __global__ void nothing() {}

// Times a load that misses every cache.
extern "C" __global__ void stopwatch(long long* out) {
  const long long start = clock64();
  const long long loaded = *static_cast<volatile long long*>(out + 1);
  if (loaded == 0) out[0] = clock64() - start;
}

extern "C" __global__ void talking_stopwatch(volatile int* zero) {
  const long long start = clock64();
  if (*zero == 0) printf("%lld\n", clock64() - start);
}
