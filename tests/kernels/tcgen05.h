// What tcgen05.cu and its test agree on.
#pragma once

inline constexpr unsigned kSharedWords = 12288;  // from shared address 0x400

enum Form : unsigned char {
  kF16,
  kF8f6f4,
  kI8,
  kMxf8f6f4,
  kMxf4,
  kNvf4,
  kQuarterD,
  kShiftingA,
  kInTmem = 8,  // added to any of those
  kWeightStationary = 16,
  kShift = 32,
  kCopy,
};

struct Instruction {
  unsigned long long a, b, zero_columns;
  unsigned form, descriptor, d, sparsity, a_scales, b_scales;
  unsigned kept_lanes;  // 32 to 63, of the last block
  unsigned accumulates;
};
