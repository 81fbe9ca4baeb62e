// cp.async past L1, from L2: `a` groups of kCopies, each warp's rows being `b` bytes wide and `c` apart.
#include "frame.cuh"

template <int kCopies, int kPending, int kLoads>
DEVICE void time_groups(u32* clocks, u8* data, int groups, int row_bytes, int pitch, int d) {
  const u32 byte = threadIdx.x * 16;
  const u8* from = data + byte / row_bytes * pitch + byte % row_bytes;
  u32 sum = 0;
  Stamps stamps;
  ROLLED for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    stamps.take(0);
    ROLLED for (int group = 0; group < groups; ++group) {
      UNROLL for (int i = 0; i < kCopies; ++i) copy16(smem + byte + i * 8192, from + group * 512 + i * 65536);
      copy_commit();
      UNROLL for (int i = 0; i < kLoads; ++i) {
        u32 fragment[4];
        load_matrices(fragment, smem + 65536 + byte + i * 512);
        sum += fragment[0];
      }
      if (kPending >= 0) copy_wait < kPending<0 ? 0 : kPending>();
    }
    stamps.take(1);
    copy_wait<0>();
  }
  keep(sum, data, d);
  stamps.store(clocks);
}

#define GROUPS(name, ...) \
  KERNEL(name, 512) { time_groups<__VA_ARGS__>(clocks, data, a, b, c, d); }
GROUPS(one, 1, 0, 0)
GROUPS(eight, 8, 0, 0)
GROUPS(unwaited, 8, -1, 0)
GROUPS(one_load, 8, -1, 1)
GROUPS(many_loads, 8, 3, 16)
GROUPS(only_loads, 0, 3, 16)
