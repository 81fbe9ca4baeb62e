// nvcc -arch=sm_90a -cubin cooperation.cu
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>
#include <cub/agent/single_pass_scan_operators.cuh>
#include <cub/block/block_scan.cuh>

// A grid barrier, then a scan by decoupled look-back in which later tiles start first. out[i] becomes i + 1.
extern "C" __global__ void scan(int* out, void* storage, int threads) {
  using State = cub::ScanTileState<int>;
  using Prefix = cub::TilePrefixCallbackOp<int, cuda::std::plus<>, State>;
  using Scan = cub::BlockScan<int, 64>;
  __shared__ Prefix::TempStorage prefix_storage;
  __shared__ Scan::TempStorage scan_storage;
  State state;
  state.d_tile_descriptors = static_cast<State::TxnWord*>(storage);
  state.InitializeStatus(gridDim.x);
  cooperative_groups::this_grid().sync();
  const int tile = gridDim.x - 1 - blockIdx.x;
  int value = 1;
  if (tile == 0) {
    int total;
    Scan(scan_storage).InclusiveSum(value, value, total);
    if (threadIdx.x == 0) state.SetInclusive(0, total);
  } else {
    Prefix prefix(state, prefix_storage, {}, tile);
    Scan(scan_storage).InclusiveSum(value, value, prefix);
  }
  asm volatile("bar.sync 1, %0;" ::"r"(threads));
  out[tile * 64 + threadIdx.x] = value;
}

extern "C" __global__ void talk(int* out, int limit) {
  int* cell = static_cast<int*>(malloc(sizeof(int)));
  *cell = 10 * threadIdx.x;
  printf("%s %03d %5.2f %llx %c%%\n", "thread", *cell, 0.5F + threadIdx.x, 0x123456789ULL, 'a' + threadIdx.x);
  out[threadIdx.x] = *cell;
  free(cell);
  assert(threadIdx.x < limit);
}
