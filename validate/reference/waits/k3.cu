#define K(n) extern "C" __global__ void n(int* o, int* f, int N)
#define T threadIdx.x
#define B blockIdx.x
#define G (B * blockDim.x + T)
K(sem) {
  int t = B % 4, k = B / 4;
  int a = 0;
  for (int i = 0; i < N; i++) a += f[4096 + i * 256 + T];
  int s = -1;
  while (__syncthreads_and(s != k)) {
    if (!T) asm volatile("ld.global.acquire.gpu.b32 %0,[%1];" : "=r"(s) : "l"(f + t));
  }
  __syncthreads();
  o[t * 64 + T] += a + 1;
  __syncthreads();
  if (!T) asm volatile("st.global.release.gpu.b32 [%0],%1;" ::"l"(f + t), "r"(k + 1));
}
K(sem2) {
  int t = B % 4, k = B / 4;
  int a = 0;
  for (int i = 0; i < N; i++) a += f[4096 + i * 256 + T];
  int s = -1;
  if (!T)
    while (s != k) {
      asm volatile("ld.global.acquire.gpu.b32 %0,[%1];" : "=r"(s) : "l"(f + t));
    }
  __syncthreads();
  o[t * 64 + T] += a + 1;
  __syncthreads();
  if (!T) asm volatile("st.global.release.gpu.b32 [%0],%1;" ::"l"(f + t), "r"(k + 1));
}
K(tmo) {
  if (!T) {
    atomicAdd(f, 1);
    int n = 0;
    while (*(volatile int*)f < gridDim.x)
      if (++n > 10000000) __trap();
  }
  __syncthreads();
  o[G] = 1;
}
K(notmo) {
  if (!T) {
    atomicAdd(f, 1);
    while (*(volatile int*)f < gridDim.x)
      ;
  }
  __syncthreads();
  o[G] = 1;
}
K(stmo) {
  __shared__ volatile int s;
  if (!T) s = 0;
  __syncthreads();
  if (T == 32) s = 1;
  if (!T) {
    int n = 0;
    while (!s)
      if (++n > 10000000) __trap();
  }
  o[G] = 1;
}
K(nolook) {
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
      o[b] = sum;
    }
  }
}
