// Runs one tcgen05 instruction on given contents of shared memory and TMEM, and writes TMEM back.
// nvcc -cubin -gencode=arch=compute_100a,code=sm_100a tcgen05.cu
#include "tcgen05.h"

extern __shared__ __align__(1024) unsigned shared[];

#define OPERANDS                                                                                                  \
  ::"r"(in.d), "l"(in.a), "r"(unsigned(in.a)), "l"(in.b), "r"(in.sparsity), "r"(in.descriptor), "r"(in.a_scales), \
      "r"(in.b_scales), "l"(in.zero_columns), "r"(in.kept_lanes), "r"(in.accumulates), "n"(kGroup) : "memory"
#define CASE(number, text)                                                             \
  case number:                                                                         \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %10, 0; tcgen05." text ";}" OPERANDS); \
    break;
// Sparse and dense, and f16 and tf32, compile to the same SASS: the descriptor tells them apart.
#define MMA(form, opcode, rest) \
  CASE(form, opcode " [%0], %1, %3, [%4], %5, " rest) CASE(form + kInTmem, opcode " [%0], [%2], %3, [%4], %5, " rest)
#define KINDS(form, opcode, rest)             \
  MMA(form + kF16, opcode ".kind::f16", rest) \
  MMA(form + kF8f6f4, opcode ".kind::f8f6f4", rest) MMA(form + kI8, opcode ".kind::i8", rest)
#define SCALED(form, kind) MMA(form, "mma.sp.cta_group::%11.kind::" kind, "[%6], [%7], p")
#define COPY(index, shape) CASE(kCopy + index, "cp.cta_group::%11." shape " [%0], %1")

template <int kGroup>
__device__ void issue(const Instruction& in) {
  // clang-format off
  if constexpr (kGroup == 1) {
    switch (in.form) {
      KINDS(0, "mma.sp.cta_group::1", "{0, %9, 0, 0}, p")
      KINDS(kWeightStationary, "mma.ws.sp.cta_group::1", "p, %8")
    }
  } else {
    switch (in.form) { KINDS(0, "mma.sp.cta_group::2", "{0, 0, 0, 0, 0, %9, 0, 0}, p") }
  }
  switch (in.form) {
    SCALED(kMxf8f6f4, "mxf8f6f4.block_scale") SCALED(kMxf4, "mxf4.block_scale")
    SCALED(kNvf4, "mxf4nvf4.block_scale.block16")
    CASE(kQuarterD, "mma.cta_group::%11.kind::f16.collector::a::fill [%0], %1, %3, %5, p, 2")
    CASE(kShiftingA + kInTmem, "mma.cta_group::%11.kind::f16.ashift [%0], [%2], %3, %5, p")
    CASE(kShift, "shift.cta_group::%11.down [%0]")
    COPY(0, "128x256b") COPY(1, "4x256b") COPY(2, "128x128b") COPY(3, "64x128b.warpx2::02_13")
    COPY(4, "64x128b.warpx2::01_23") COPY(5, "32x128b.warpx4") COPY(6, "128x128b.b8x16.b4x16_p64")
    COPY(7, "128x128b.b8x16.b6x16_p32")
  }
  // clang-format on
}

__device__ void meet() {
  asm volatile(
      "tcgen05.fence::before_thread_sync; fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;"
      "tcgen05.fence::after_thread_sync;" ::
          : "memory");
}

// The whole of TMEM is allocated, so it starts at address 0.
template <int kGroup>
__device__ void run(const Instruction& in, const unsigned* image, unsigned* tmem) {
  const unsigned barrier = __cvta_generic_to_shared(shared + kSharedWords);
  const unsigned own_lanes = threadIdx.x / 32 * 32 << 16;
  tmem += (blockIdx.x * 128 + threadIdx.x) * 512;
  for (unsigned i = threadIdx.x; i < kSharedWords; i += 128) shared[i] = image[blockIdx.x * kSharedWords + i];
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
  meet();
  if (threadIdx.x < 32) {
    asm volatile(
        "tcgen05.alloc.cta_group::%1.sync.aligned.shared::cta.b32 [%0], 512;"
        "tcgen05.relinquish_alloc_permit.cta_group::%1.sync.aligned;" ::"r"(barrier + 8),
        "n"(kGroup)
        : "memory");
  }
  meet();
#pragma unroll 1
  for (unsigned column = 0; column < 512; ++column) {
    asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(own_lanes + column), "r"(tmem[column]));
  }
  asm volatile("tcgen05.wait::st.sync.aligned;");
  meet();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    issue<kGroup>(in);
    asm volatile(
        "tcgen05.commit.cta_group::%1.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %2;" ::"r"(
            barrier),
        "n"(kGroup), "h"(static_cast<unsigned short>(2 * kGroup - 1))
        : "memory");
  }
  asm volatile(
      "{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again;}"
      "tcgen05.fence::after_thread_sync;" ::"r"(barrier)
      : "memory");
#pragma unroll 1
  for (unsigned column = 0; column < 512; ++column) {
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
                 : "=r"(tmem[column])
                 : "r"(own_lanes + column));
  }
  meet();
  if (threadIdx.x < 32) asm volatile("tcgen05.dealloc.cta_group::%0.sync.aligned.b32 0, 512;" ::"n"(kGroup));
}

extern "C" __global__ void single(Instruction in, const unsigned* image, unsigned* tmem) { run<1>(in, image, tmem); }
extern "C" __global__ void __cluster_dims__(2) pair(Instruction in, const unsigned* image, unsigned* tmem) {
  run<2>(in, image, tmem);
}
