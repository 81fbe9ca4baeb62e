#include <assert.h>
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <stdio.h>
namespace cg = cooperative_groups;
#define K(n) extern "C" __global__ void n(int* o, int* f, int N)
#define T threadIdx.x
#define B blockIdx.x
#define G (B * blockDim.x + T)
K(gsync) {
  auto g = cg::this_grid();
  int n = gridDim.x * blockDim.x;
  int v = G;
  for (int i = 0; i < 3; i++) {
    f[G] = v;
    g.sync();
    v = f[(G + 64) % n] + 1;
    g.sync();
  }
  o[G] = v;
}
K(gbar) {
  int n = gridDim.x * blockDim.x;
  int v = G;
  for (int i = 0; i < 3; i++) {
    f[64 + G + i * n] = v;
    __threadfence();
    __syncthreads();
    if (T == 0) {
      atomicAdd(f, 1);
      while (*(volatile int*)f < (i + 1) * gridDim.x)
        ;
    }
    __syncthreads();
    v = ((volatile int*)f)[64 + i * n + (G + 64) % n] + 1;
  }
  o[G] = v;
}
K(lock) {
  if (T == 0)
    for (int i = 0; i < 3; i++) {
      while (atomicCAS(f, 0, 1))
        ;
      __threadfence();
      *(volatile int*)o += 1;
      __threadfence();
      atomicExch(f, 0);
    }
}
K(lockall) {
  while (atomicCAS(f, 0, 1))
    ;
  __threadfence();
  *(volatile int*)o += 1;
  __threadfence();
  atomicExch(f, 0);
}
K(slock) {
  __shared__ int l, c;
  if (!T) l = c = 0;
  __syncthreads();
  if (T % 32 < 2) {
    while (atomicCAS(&l, 0, 1))
      ;
    __threadfence_block();
    *(volatile int*)&c += 1;
    __threadfence_block();
    atomicExch(&l, 0);
  }
  __syncthreads();
  o[B] = c;
}
K(backoff) {
  if (T == 0) {
    unsigned ns = 8;
    while (atomicCAS(f, 0, 1)) {
      __nanosleep(ns);
      if (ns < 256) ns *= 2;
    }
    *(volatile int*)o += 1;
    __threadfence();
    atomicExch(f, 0);
  }
}
K(ticket) {
  if (T == 0) {
    int t = atomicAdd(f, 1);
    while (((volatile int*)f)[1] != t)
      ;
    *(volatile int*)o += 1;
    __threadfence();
    ((volatile int*)f)[1] = t + 1;
  }
}
K(look) {
  __shared__ int id;
  if (!T) id = atomicAdd(f, 1);
  __syncthreads();
  volatile int* s = f + 32;
  int b = id;
  if (T < 32) {
    if (!T) s[b] = (5 << 2) | (b ? 1 : 2);
    int sum = 0;
    for (int p = b - 1 - T; b; p -= 32) {
      int v;
      do {
        v = p >= 0 ? s[p] : 2;
      } while (__any_sync(~0u, (v & 3) == 0));
      unsigned m = __ballot_sync(~0u, (v & 3) == 2);
      int l = m ? __ffs(m) - 1 : 31;
      sum += __reduce_add_sync(~0u, T <= l ? v >> 2 : 0);
      if (m) break;
    }
    if (!T) {
      s[b] = ((sum + 5) << 2) | 2;
      o[b] = sum;
    }
  }
}
K(clk) {
  float x = N;
  long long a = clock64();
  for (int i = 0; i < N; i++) x = x * x + 1;
  f[G] = x;
  int c = clock();
  int y = ((volatile int*)f)[4096 + G];
  f[G] = y;
  int d = clock();
  o[0] = c - a;
  o[1] = d - c;
}
K(clkspin) {
  long long a = clock64();
  while (clock64() - a < 5000)
    ;
  o[G] = clock64() - a;
}
K(gtime) {
  unsigned long long a, b;
  asm volatile("mov.u64 %0,%%globaltimer;" : "=l"(a));
  do asm volatile("mov.u64 %0,%%globaltimer;" : "=l"(b));
  while (b - a < 3000);
  o[G] = b - a;
}
K(named) {
  __shared__ int s[32];
  int a = 0;
  for (int i = 0; i < 5; i++) {
    if (T < 32) {
      s[T] = i + T;
      asm volatile("bar.arrive 1,64;" ::: "memory");
      asm volatile("bar.sync 2,64;" ::: "memory");
    } else if (T < 64) {
      asm volatile("bar.sync 1,64;" ::: "memory");
      a += s[T - 32];
      asm volatile("bar.arrive 2,64;" ::: "memory");
    }
  }
  if (T >= 96) return;
  int c = __syncthreads_count(T & 1);
  o[G] = a + 1000 * c;
}
K(early) {
  if (T >= 40 + B % 3 * 32) {
    if (T > 100) __nanosleep(500);
    return;
  }
  for (int i = 0; i < N; i++) {
    o[G] += __syncthreads_or(T == i);
    if (i == T / 32 + 2) return;
  }
}
K(cpa) {
  __shared__ int4 s[3][128];
  int a = 0;
  for (int i = 0; i < N + 2; i++) {
    if (i < N) __pipeline_memcpy_async(&s[i % 3][T], (int4*)f + i * 128 + T, 16);
    __pipeline_commit();
    __pipeline_wait_prior(2);
    __syncthreads();
    if (i >= 2) a += s[(i - 2) % 3][T ^ 1].x + 1;
    __syncthreads();
  }
  o[G] = a;
}
K(cpexit) {
  __shared__ int4 s[128];
  for (int i = 0; i < N * 8; i++) {
    __pipeline_memcpy_async(&s[T], (int4*)f + (i * 128 + G) * 3 % 60000, 16);
    __pipeline_commit();
  }
  if (N == 77) o[G] = s[T].x;
}
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__device__ __noinline__ int f1(int x) { return x + 1; }
__device__ __noinline__ int f2(int x) { return x * 2; }
__device__ int (*tab[3])(int) = {f1, f2, fib};
K(rec) { o[G] = tab[T % 3](T % 9); }
K(slp) {
  __nanosleep(1000 * (T / 32 + 1));
  __nanosleep(0);
  o[G] = 1;
}
K(slpbig) {
  __nanosleep(1000000);
  __nanosleep(4000000000u);
  o[G] = 1;
}
K(oob) { o[G + (1 << 28)] = 1; }
K(soob) {
  extern __shared__ int d[];
  d[T * 1000] = 1;
  o[G] = d[N];
}
K(mis) { *(int*)((char*)o + N + 1) = 1; }
K(trp) {
  if (G == 37) __trap();
}
K(asrt) { assert(G != 37); }
K(dead) {
  while (*(volatile int*)f == 0)
    ;
}
K(deadbar) {
  if (T < 32)
    asm volatile("bar.sync 1,64;");
  else
    asm volatile("bar.sync 2,128;");
  o[G] = 1;
}
K(deadcnt) {
  int n = 0;
  while (*(volatile int*)f == 0) n++;
  o[G] = n;
}
K(spincnt) {
  int n = 0;
  if (B == 0) {
    while (*(volatile int*)f == 0) n++;
    o[G] = n;
  } else if (B == gridDim.x - 1)
    *f = 1;
}
K(last) {
  __shared__ bool l;
  f[8 + B] = B;
  __threadfence();
  if (!T) l = atomicInc((unsigned*)f, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (l && T < gridDim.x) atomicAdd(o, f[8 + T]);
}
K(syncspin) {
  for (;;) {
    int v = T ? 0 : *(volatile int*)(f + B);
    if (__syncthreads_or(v || B == gridDim.x - 1)) break;
  }
  if (B && !T) *(volatile int*)(f + B - 1) = 1;
  o[G] = 1;
}
K(misc) {
  unsigned a;
  asm volatile("mov.u32 %0,%%smid;" : "=r"(a));
  asm volatile("prefetch.global.L2 [%0];" ::"l"(f));
  asm volatile("prefetch.global.L1 [%0];" ::"l"(f + 64));
  asm volatile("discard.global.L2 [%0],128;" ::"l"(f + 128));
  asm volatile("applypriority.global.L2::evict_normal [%0],128;" ::"l"(f + 256));
  asm volatile("pmevent 1;");
  asm volatile("griddepcontrol.wait;");
  asm volatile("griddepcontrol.launch_dependents;");
  __threadfence_system();
  atomicAdd((__half*)f + 1, __half(1));
  atomicAdd((double*)f + 8, 1.);
  o[G] = __match_any_sync(~0u, T / 4) + __dp4a((int)T, N, 1) + __vabsdiffu4(T, N) + __isShared(f) + __fns(T, 0, 1) +
         __sad(T, N, 1);
  if (!G) printf("hi %d\n", N);
}
K(mal) {
  int* p = (int*)malloc(16);
  *p = T;
  o[G] = *p;
  free(p);
}
