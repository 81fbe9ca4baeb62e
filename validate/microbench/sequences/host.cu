// `host` lends its ELF to the sequences: 64 registers, 32 KiB of shared memory, two barriers, a constant bank and room
// for 320 KiB of code, which sequences.py overwrites. `forms` only shows the assembler instructions that no reference
// has.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__constant__ float table[16384];

extern "C" __global__ void __maxnreg__(64) host(float* data, unsigned* stamps) {
  __shared__ float shared[8192];
  float value[56];
#pragma unroll
  for (int i = 0; i < 56; i++) value[i] = data[threadIdx.x + 1024 * i];
  shared[threadIdx.x] = table[stamps[0]];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 20480; i++)
    asm volatile("fma.rn.f32 %0, %0, %1, %0;" : "+f"(value[i % 56]) : "f"(value[(i + 7) % 56]));
  asm volatile("bar.sync 1;");
#pragma unroll
  for (int i = 0; i < 56; i++) data[threadIdx.x + 1024 * i] = value[i] + shared[stamps[1]];
}

extern "C" __global__ void forms(volatile unsigned* data, unsigned* words, double* reals, float* floats) {
  __shared__ unsigned shared[1024];
  const unsigned lane = threadIdx.x;
#pragma unroll
  for (int i = 0; i < 3; i++) {
    unsigned first;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(first));
    unsigned word = data[lane];
    __syncwarp(word);
    word = atomicAdd(shared + (word & 1023), word);
    word = atomicCAS(shared + (word & 1023), word, first);
    word = atomicAdd(words + word, word);
    __threadfence_block();
    word += __syncthreads_count(word);
    asm volatile("bar.arrive 1, 64;");
    __threadfence();
    __nanosleep(word);
    data[lane + 32 * i] = word + clock() - first;
    reals[lane + 32 * i] = rint(reals[word]) + __double2int_rz(reals[first]) + __drcp_rn(reals[lane]);
    floats[lane + 32 * i] = __half2float(__float2half_rd(floats[word])) + __ll2float_rn(words[first] * 77777777777LL);
  }
}
