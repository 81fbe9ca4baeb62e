// An operand of wgmma or tcgen05.mma in shared memory, as its 64-bit descriptor lays it out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "traces/exec/tensor/panel_cache.h"

namespace smsim::exec {

// The 16 elements of 4, 6 or 8 bits at the start of a chunk of shared memory, each in the low bits of a byte.
std::array<std::uint8_t, 16> widened(const std::byte* chunk, int bits);

class SharedMatrix {
 public:
  static constexpr Word kChunk = 16;

  static SharedMatrix of_wgmma(std::span<const std::byte> shared, std::uint64_t descriptor, bool transposed);
  // Throws Fault if the descriptor is none of tcgen05's.
  static SharedMatrix of_tcgen05(std::span<const std::byte> shared, std::uint64_t descriptor, bool transposed);

  // The elements of 8 rows of A or columns of B from `first` on, `bytes` deep. Returns their depth. Throws Fault if
  // they lie outside shared memory.
  int read(int first, Word bytes, int element_bits, Codes& codes) const;
  // The 16 bytes of an untransposed row that start at `byte`.
  const std::byte* chunk(Word row, Word byte) const;
  Word swizzle_bytes() const { return width_; }
  // What read() would look at, for 32 bytes of each row, as it lies. A transposed matrix has 16-bit elements.
  std::array<Words, 2> raw(int first) const;
  // Where that begins, in units of 32 bytes.
  Word place_of(int first) const { return (start_ + first / kPanel * stride_) / (2 * kChunk); }

 private:
  SharedMatrix(std::span<const std::byte> shared, std::uint64_t descriptor, bool transposed);
  const std::byte* at(Word offset) const;
  const std::byte* transposed_at(Word byte, Word k) const;
  static int gather(const SharedMatrix& matrix, int first, Word bytes, int element_bits, Codes& codes);

  std::span<const std::byte> shared_;
  Word start_;
  Word leading_;
  Word stride_;
  Word phase_;               // of the swizzle's pattern, in bytes
  Word width_ = kChunk;      // of a swizzled row
  bool transposed_;          // M or N runs along a row, not K
  bool wide_atoms_ = false;  // the swizzle moves 32 bytes at a time
};

}  // namespace smsim::exec
