#pragma once

#include "traces/exec/op.h"

namespace smsim::exec {

// Where a byte of shared memory really lies. A swizzle of 32, 64 or 128 bytes XORs address bits 4, 4-5 or 4-6 with
// those three places higher; one of 0 or 16 changes nothing.
constexpr Word swizzled(Word address, Word swizzle_bytes) {
  return swizzle_bytes == 0 ? address : address ^ (address >> 3 & (swizzle_bytes - 16));
}

}  // namespace smsim::exec
