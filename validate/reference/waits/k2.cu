#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_pipeline.h>
#include <cuda/atomic>
#include <cuda/barrier>
namespace cg = cooperative_groups;
#define K(n) extern "C" __global__ void n(int* o, int* f, int N)
#define T threadIdx.x
#define B blockIdx.x
#define G (B * blockDim.x + T)
__constant__ int cc[64];
K(xmix) {
  __shared__ int4 s[256];
  int l[16];
  for (int i = 0; i < 16; i++) l[i] = i * T;
  float c[4] = {};
  double d = T;
  int a = 0;
  for (int i = 0; i < N; i++) {
    __pipeline_memcpy_async(&s[T], (int4*)f + i * 128 + G * 9, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    int4 v = s[T * 8 % 128];
    a += v.x + v.y + v.z + v.w + l[(v.x + T) & 15] + cc[T & 3];
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%4,%5},{%0,%1,%2,%3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(v.x), "r"(v.y), "r"(v.z), "r"(a));
    d = d * d + __sinf(a);
    if (T & 1) a += atomicAdd(f + 200000 + T, 1);
    __syncthreads();
    atomicAdd(&s[200].x, a);
    a += __shfl_xor_sync(~0u, a, 1);
    ((int4*)o)[1024 + G * 5] = v;
  }
  if (!T) {
    __threadfence();
    if (B)
      while (!*(volatile int*)(o + 60000 + B - 1)) __nanosleep(20);
    *(volatile int*)(o + 60000 + B) = 1;
  }
  o[G] = a + c[0] + c[3] + d;
}
K(xbyte) {
  volatile char* p = (char*)f;
  if (T == 0) {
    if (B < gridDim.x - 1)
      while (!p[B + 1])
        ;
    p[B] = 1;
    o[B] = 1;
  }
}
K(xwide) {
  if (T == 0) {
    if (B == 0) {
      while (((volatile long long*)f)[0] >> 32 == 0)
        ;
      o[0] = 1;
    } else {
      __nanosleep(4000);
      __nanosleep(4000);
      ((volatile int*)f)[1] = 1;
    }
  }
}
K(xplain) {
  if (T == 0) {
    if (B == 0) {
      while (*(volatile int*)f == 0)
        ;
      o[0] = 1;
    } else {
      __nanosleep(4000);
      __nanosleep(4000);
      __threadfence();
      *f = 1;
    }
  }
}
K(xvol) {
  if (T == 0) {
    if (B == 0) {
      while (*(volatile int*)f == 0)
        ;
      long long t = clock64();
      while (--N) o[N] = ((volatile int*)f)[N * 64];
    } else {
      __nanosleep(8000);
      __nanosleep(8000);
      __threadfence();
      *(volatile int*)f = 1;
    }
  }
}
K(xpl2) {
  if (T == 0) {
    if (B == 0) {
      while (*(volatile int*)f == 0)
        ;
      long long t = clock64();
      while (--N) o[N] = ((volatile int*)f)[N * 64];
    } else {
      __nanosleep(8000);
      __nanosleep(8000);
      __threadfence();
      *f = 1;
    }
  }
}
extern "C" __global__ __cluster_dims__(2) void xdsm(int* o, int* f, int N) {
  __shared__ int fl;
  auto c = cg::this_cluster();
  fl = 0;
  c.sync();
  if (B & 1) {
    if (!T) *(volatile int*)c.map_shared_rank(&fl, 0) = 1;
  } else
    while (!*(volatile int*)&fl)
      ;
  o[G] = 1;
  c.sync();
}
K(xring) {
  __shared__ volatile int h, t, q[4];
  if (!T) h = t = 0;
  __syncthreads();
  int a = 0;
  for (int i = 0; i < 20; i++) {
    if (T == 0) {
      while (i - t >= 4)
        ;
      q[i & 3] = i;
      h = i + 1;
    } else if (T == N) {
      while (h <= i)
        ;
      a += q[i & 3];
      t = i + 1;
    }
  }
  o[G] = a;
}
K(xcub) {
  __shared__ cuda::barrier<cuda::thread_scope_block> b;
  if (!T) init(&b, blockDim.x);
  __syncthreads();
  for (int i = 0; i < N; i++) {
    if (T >= 40 && i == 2) {
      b.arrive_and_drop();
      return;
    }
    b.arrive_and_wait();
  }
  o[G] = 1;
}
K(xtile) {
  auto t = cg::tiled_partition<64>(cg::this_thread_block());
  int a = T;
  for (int i = 0; i < N; i++) {
    t.sync();
    a = cg::reduce(t, a & 255, cg::plus<int>());
  }
  o[G] = a;
}
K(xwait) {
  cuda::atomic_ref<int, cuda::thread_scope_device> a(*f);
  if (B == gridDim.x - 1) {
    if (!T) {
      a.store(1);
      a.notify_all();
    }
  } else
    a.wait(0);
  o[G] = 1;
}
K(xdivbar) {
  int a = 0;
  for (int i = 0; i < N; i++) {
    if (T & 1) {
      a += f[T];
      asm volatile("barrier.sync 0;" ::: "memory");
      a *= 3;
    } else {
      o[G + 256] = a;
      asm volatile("barrier.sync 0;" ::: "memory");
      a += 7;
    }
  }
  o[G] = a;
}
K(xcnt) {
  if (T >= 64) return;
  asm volatile("bar.sync 1,128;");
  o[G] = 1;
}
K(xclkbar) {
  __shared__ int s[64];
  int a = clock();
  if (T >= 32)
    for (int i = 0; i < N; i++) s[T] += ((volatile int*)f)[i * 64];
  __syncthreads();
  int b = clock();
  o[G] = b - a;
  if (N == 99) o[0] = s[T ^ 32];
}
K(xhash) {
  int k = G * 7 % 50 + 1;
  unsigned h = k % 64;
  for (;;) {
    int p = atomicCAS(f + h, 0, k);
    if (p == 0 || p == k) break;
    h = (h + 1) % 64;
  }
  o[G] = h;
}
K(xclkad) {
  int a = clock();
  int v = ((volatile int*)f)[0];
  o[64] = v;
  int b = clock();
  if (b - a > 100)
    o[0] = 1;
  else
    o[1] = __sinf(v);
  o[2] = b - a;
}
