// Operands that a kernel makes for itself, so that the GPU and the executor start from the same bits.
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;

extern __shared__ __align__(1024) u32 shared[];

__device__ inline u32 address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline u32 mix(u32 x) {
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

enum Role { kA, kB, kC, kSparsity, kLayout };

enum Flavour {
  kOrdinary,
  kSpread,
  kAnyExponent,
  kTiny,
  kSubnormalTimesLarge,
  kOverflow,
  kSpecial,
  kCancelling,
  kMostlyZero,
  kAllOnes,
  kUnderflow,
  kLargeAccumulator,
  kFlavours,
};

// Integers have no exponent bits. `result` is the bias of the accumulator's exponent.
struct Format {
  int bits, exponent_bits, result;
};

__device__ inline u32 draw(Role role, u32 index) { return mix(mix(blockIdx.y << 16 | blockIdx.x << 4 | role) + index); }

__device__ inline u32 element(Format format, Role role, int flavour, u32 random) {
  const int fraction_bits = format.bits - 1 - format.exponent_bits;
  const int top = (1 << format.exponent_bits) - 1;
  const int bias = top / 2;
  const int share = role == kC ? 1 : 2;  // a product has two factors
  const u32 dice = mix(random);
  u32 fraction = random & ((1U << fraction_bits) - 1);
  u32 sign = random >> 31;
  int centre = 0;
  int spread = 2;
  if (flavour == kSpread) spread = 12;
  if (flavour == kAnyExponent) spread = bias;
  if (flavour == kTiny) centre = role == kC && format.result > 15 && blockIdx.y % 2 ? -28 : -format.result / share - 1;
  if (flavour == kSubnormalTimesLarge) centre = role == kA ? -bias - 1 : role == kB ? bias - 2 : -8;
  if (flavour == kOverflow) centre = format.result / share - 1;
  if (flavour == kUnderflow) centre = -format.result / share - 4, spread = 6;
  if (flavour == kLargeAccumulator && role == kC) centre = 14, spread = 14;
  if (flavour == kCancelling) fraction = (dice & 256 ? 0 : (1U << fraction_bits) - 2) | (random & 1), spread = 0;
  if (flavour == kAllOnes) fraction = (1U << fraction_bits) - 1 - (dice >> 28 == 0), sign = 0, spread = 0;
  int exponent = min(max(bias + centre - spread + int((dice & 255) * (2 * spread + 1) >> 8), 0), top - 1);
  if (flavour == kSpecial && dice >> 26 == 0) exponent = top, fraction = dice & 768 ? 0 : fraction | 7;
  const bool zero = flavour == kMostlyZero ? dice >> 30 != 0 : flavour == kSpecial && dice >> 29 == 7;
  if (zero || (flavour == kUnderflow && role == kC)) exponent = fraction = 0;
  return sign << (format.bits - 1) | exponent << fraction_bits | fraction;
}

__device__ __noinline__ u32 word(Format format, Role role, int flavour, u32 index) {
  if (format.exponent_bits == 0) {
    const u32 random = draw(role, index);
    return role == kC && flavour % 2 ? 0x80000000 + (int(random) >> 14) : random;  // near where sums saturate
  }
  u32 packed = 0;
#pragma unroll 1
  for (int shift = 0; shift < 32; shift += format.bits) {
    packed |= element(format, role, flavour, draw(role, 32 * index + shift)) << shift;
  }
  return packed;
}

// Eight nibbles, each naming two of four places in order, or one of tf32's two.
__device__ __noinline__ u32 sparsity(bool tf32) {
  u32 nibbles = 0;
  for (int i = 0; i < 8; ++i) {
    const u32 random = draw(kSparsity, 8 * threadIdx.x + i) >> 8;
    nibbles |= (tf32 ? 0xe4 >> random % 2 * 4 & 15 : 0xedc984 >> random % 6 * 4 & 15) << 4 * i;
  }
  return nibbles;
}

constexpr u32 kMatrixBytes = 12288;
constexpr u32 kPlainTrials = 2 * kFlavours;

// Fills wgmma's A or B with 2 KiB of elements over and over, shuffled, and returns a descriptor with a random layout.
// Later trials start off the swizzle's pattern, with and without a base offset.
__device__ __noinline__ u64 matrix(Format format, Role role, int flavour, int groups) {
  u32* const words = shared + role * kMatrixBytes / 4;
  u32 own[4];
  for (int i = 0; i < 4; ++i) own[i] = word(format, role, flavour, 128 * i + threadIdx.x);
  for (u32 i = 0; i < kMatrixBytes / 512; ++i) words[128 * i + (threadIdx.x * (2 * i + 1) + 7 * i) % 128] = own[i % 4];
  const u32 random = draw(kLayout, role);
  const u64 mode = (blockIdx.x + blockIdx.x / kFlavours + blockIdx.y + role) % 4;
  const u32 width = mode == 0 ? 16 : 256 >> mode;
  const u32 unit = groups > 8 ? 128 : 8 * width;
  const u32 most = groups > 8 ? 2 : 1024 / unit;
  const u64 leading = unit * (1 + (random & 255) % most);
  const u64 stride = unit * (1 + (random >> 8 & 255) % most);
  const u32 shift = blockIdx.x < kPlainTrials ? 0 : random >> 16 & 7;
  const u64 base = blockIdx.x % 2 ? shift : 0;
  const u32 start = address(words) + 128 * shift + (width == 128 && blockIdx.x % 3 == 0 ? 64 : 0);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | mode << 62;
}
