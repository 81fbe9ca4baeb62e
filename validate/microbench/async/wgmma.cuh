// wgmma by itself and beside other work. cases.py writes a `Mma` for each form.
#pragma once

#include "frame.cuh"

constexpr int kOperandBytes = 49152;

enum Neighbour {
  kFfma,
  kFfmaReuse,
  kLds,
  kSts,
  kBulkLoad,
  kBulkStore,
  kMufu,
  kFmul,
  kLdsChase,
  kFmnmx,
  kNothing,
  kLdsWord
};

// 16 instructions a step, or 8 KiB.
DEVICE void neighbour(int kind, int steps, u8* data, Barrier& landed, u32& parity) {
  float x[16], y[16], z[16];
  UNROLL for (int i = 0; i < 16; ++i) x[i] = steps + i, y[i] = kind * i + lane_id(), z[i] = lane_id() - i;
  const u32 place = address(smem + kOperandBytes) + lane_id() * 16;
#define REPEAT(...) \
  ROLLED for (int step = 0; step < steps; ++step) UNROLL for (int i = 0; i < 16; ++i) asm volatile(__VA_ARGS__)
  if (kind == kFfma) REPEAT("fma.rn.f32 %0, %1, %2, %0;" : "+f"(x[i]) : "f"(y[i]), "f"(z[i]));
  if (kind == kFfmaReuse) REPEAT("fma.rn.f32 %0, %0, %1, %2;" : "+f"(x[i]) : "f"(y[1]), "f"(z[0]));
  if (kind == kFmul) REPEAT("mul.f32 %0, %0, 0f3f8ccccd;" : "+f"(x[i]));
  if (kind == kFmnmx) REPEAT("max.f32 %0, %0, %1;" : "+f"(x[i]) : "f"(y[i]));
  if (kind == kNothing) REPEAT("pmevent 0;");
  if (kind == kLdsWord) REPEAT("ld.volatile.shared.f32 %0, [%1];" : "=f"(x[i]) : "r"(place - lane_id() * 12));
  if (kind == kMufu) REPEAT("ex2.approx.ftz.f32 %0, %0;" : "+f"(x[i]));
  if (kind == kLds)
    REPEAT("ld.volatile.shared.v4.f32 {%0,%1,%2,%3}, [%4];"
           : "=f"(x[i % 4 * 4]), "=f"(x[i % 4 * 4 + 1]), "=f"(x[i % 4 * 4 + 2]), "=f"(x[i % 4 * 4 + 3])
           : "r"(place));
  if (kind == kSts)
    REPEAT("st.volatile.shared.v4.f32 [%4], {%0,%1,%2,%3};" ::"f"(x[0]), "f"(x[1]), "f"(x[2]), "f"(x[3]), "r"(place));
  if (kind == kLdsChase) {
    u32 offset = 0;
    REPEAT("ld.volatile.shared.u32 %0, [%0+2048];" : "+r"(offset));
    x[0] = offset;
  }
#undef REPEAT
  if (kind == kBulkLoad && elect_one()) {
    landed.expect(steps * 8192);
    ROLLED for (int step = 0; step < steps; ++step)
        bulk_load(smem + kOperandBytes, data + step % 8 * 8192, 8192, landed);
    landed.wait(parity);
  }
  if (kind == kBulkStore && elect_one()) {
    ROLLED for (int step = 0; step < steps; ++step) bulk_store(data + step % 8 * 8192, smem + kOperandBytes, 8192);
    store_commit();
    store_wait_read<0>();
  }
  parity ^= 1;
  UNROLL for (int i = 0; i < 16; ++i) keep(x[i], data, steps);
}

// `groups` groups of kCount, with kPending groups left in flight after each. Warps from `first_neighbour` on do other
// work. Stamps: start, end, and (kStamped) the issue of each wgmma of the last group.
template <class Mma, int kCount, int kPending, bool kStamped, bool kNeighbours>
DEVICE void time_wgmma(u32* clocks, u8* data, int groups, int first_neighbour, int kind, int steps) {
  auto& landed = shared_at<Barrier>(kOperandBytes + 8192);
  if (threadIdx.x == 0) landed.init(1);
  clear_shared(kOperandBytes + 8192);
  Stamps stamps;
  u32 parity = 0;
  const bool multiplies = warp_id() < first_neighbour;
  const u64 from_a = descriptor<128>(smem), from_b = descriptor<128>(smem + 16384);
  ROLLED for (int pass = 0; pass < 2; ++pass) {
    if (kNeighbours) named_sync(1, blockDim.x);
    if (!kNeighbours || multiplies) {
      typename Mma::Word sums[Mma::kRegisters] = {};
      const u32 fragment[4] = {u32(groups), u32(kind), u32(steps), u32(pass)};
      pin(sums);
      __syncthreads();
      stamps.take(0);
      ROLLED for (int group = 0; group < groups; ++group) {
        wgmma_fence();
        UNROLL for (int i = 0; i < kCount; ++i) {
          Mma::issue(sums, from_a, fragment, from_b);
          if (kStamped) stamps.take(2 + i);
        }
        wgmma_commit();
        wgmma_wait<kPending>();
      }
      wgmma_drain(sums);
      stamps.take(1);
      keep(sums[0], data, steps);
    } else {
      __syncthreads();
      stamps.take(0);
      neighbour(kind, steps, data, landed, parity);
      stamps.take(1);
    }
  }
  stamps.store(clocks);
}

// Warp 0 does `b` steps of kind `a`, and the others `d` of kind `c`.
KERNEL(two_neighbours, 384) {
  auto& landed = shared_at<Barrier>(kOperandBytes + 8192);
  if (threadIdx.x == 0) landed.init(1);
  clear_shared(kOperandBytes + 8192);
  Stamps stamps;
  u32 parity = 0;
  ROLLED for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    stamps.take(0);
    neighbour(threadIdx.x < 32 ? a : c, threadIdx.x < 32 ? b : d, data, landed, parity);
    stamps.take(1);
  }
  stamps.store(clocks);
}

// Bursts of wgmma with pauses between them, timed in cycles and in nanoseconds. Only `busy` blocks multiply.
template <class Mma>
DEVICE void time_clock(u32* clocks, u8* data, int rounds, int burst, int pause, int busy) {
  clear_shared(kOperandBytes);
  Stamps stamps;
  typename Mma::Word sums[Mma::kRegisters] = {};
  const u32 fragment[4] = {};
  stamps.take(0), stamps.take_ns(2), stamps.take_sm(4);
  ROLLED for (int round = 0; round < rounds; ++round) {
    ROLLED for (int i = 0; i < (blockIdx.x < busy ? burst : 0); ++i) {
      wgmma_fence();
      Mma::issue(sums, descriptor<128>(smem), fragment, descriptor<128>(smem + 16384));
      wgmma_commit();
      wgmma_wait<1>();
    }
    wgmma_drain(sums);
    delay(pause);
  }
  stamps.take(1), stamps.take_ns(3);
  keep(sums[0], data, busy);
  stamps.store(clocks);
}

// mma.sync on kChains accumulators, 16 a step.
template <class Mma, int kChains>
DEVICE void time_mma_sync(u32* clocks, u8* data, int steps, int d) {
  Stamps stamps;
  typename Mma::Word sums[kChains][4] = {};
  typename Mma::Input inputs[12];
  UNROLL for (int i = 0; i < 12; ++i) inputs[i] = d * (i + lane_id());
  ROLLED for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    stamps.take(0);
    ROLLED for (int step = 0; step < steps; ++step) UNROLL for (int i = 0; i < 16; ++i)
        Mma::issue(sums[i % kChains], inputs);
    stamps.take(1);
  }
  UNROLL for (auto& sum : sums) keep(sum[0], data, d);
  stamps.store(clocks);
}
