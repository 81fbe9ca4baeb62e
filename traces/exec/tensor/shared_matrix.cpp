#include "traces/exec/tensor/shared_matrix.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>

#include "traces/exec/tensor/fragments.h"

namespace smsim::exec {
namespace {

constexpr Word kAddressMask = 0x3ffff;

Word bytes_in(std::uint64_t descriptor, int first_bit) { return low_word(descriptor >> first_bit) << 4 & kAddressMask; }

[[noreturn, gnu::noinline]] void refuse_address(Word address, std::size_t size) {
  throw Fault(
      fmt::format("a matrix descriptor reaches shared address {:#x}: the block's memory ends at {:#x}", address, size));
}

}  // namespace

std::array<std::uint8_t, 16> widened(const std::byte* chunk, int bits) {
  std::array<std::uint8_t, 16> elements{};
  for (int half = 0; half < 2; ++half) {
    std::uint64_t packed = 0;
    std::memcpy(&packed, chunk + std::ptrdiff_t{half} * bits, sizeof packed);
    for (int i = 0; i < 8; ++i)
      elements[8 * half + i] = static_cast<std::uint8_t>(packed >> i * bits & ((1U << bits) - 1));
  }
  return elements;
}

SharedMatrix::SharedMatrix(std::span<const std::byte> shared, std::uint64_t descriptor, bool transposed)
    : shared_(shared),
      start_(bytes_in(descriptor, 0)),
      leading_(bytes_in(descriptor, 16)),
      stride_(bytes_in(descriptor, 32)),
      phase_((low_word(descriptor >> 49) & 7) << 7),
      transposed_(transposed) {}

SharedMatrix SharedMatrix::of_wgmma(std::span<const std::byte> shared, std::uint64_t descriptor, bool transposed) {
  SharedMatrix matrix(shared, descriptor, transposed);
  matrix.width_ = std::array<Word, 4>{16, 128, 64, 32}[descriptor >> 62];
  return matrix;
}

SharedMatrix SharedMatrix::of_tcgen05(std::span<const std::byte> shared, std::uint64_t descriptor, bool transposed) {
  SharedMatrix matrix(shared, descriptor, transposed);
  const std::uint64_t mode = descriptor >> 61;
  matrix.width_ = std::array<Word, 8>{16, 128, 128, 0, 64, 0, 32, 0}[mode];
  matrix.wide_atoms_ = mode == 1;
  if (matrix.width_ == 0) throw Fault(fmt::format("matrix descriptor {:#x} has no swizzle mode {}", descriptor, mode));
  if ((descriptor >> 52 & 1) != 0) {
    throw Fault(fmt::format("matrix descriptor {:#x} has an absolute leading address, which sm_100 lacks", descriptor));
  }
  return matrix;
}

const std::byte* SharedMatrix::at(Word offset) const {
  Word address = (start_ + offset) & kAddressMask;
  address ^= wide_atoms_ ? (address - phase_) >> 2 & 0x60 : (address - phase_) >> 3 & (width_ - kChunk);
  if (address >= shared_.size()) refuse_address(address, shared_.size());
  return shared_.data() + address;
}

// Eight rows lie together, `stride_` from the next eight. Without a swizzle each 16 bytes of them do.
const std::byte* SharedMatrix::chunk(Word row, Word byte) const {
  return at(row / 8 * stride_ + row % 8 * width_ + (byte & (width_ - 1)) +
            (byte >> std::countr_zero(width_)) * leading_);
}

// Each k is a row, and eight lie together. The two offsets swap their meanings when there is a swizzle.
const std::byte* SharedMatrix::transposed_at(Word byte, Word k) const {
  const Word group = wide_atoms_ ? 4 : 8;
  const Word along = width_ == kChunk ? stride_ : leading_;
  const Word down = width_ == kChunk ? leading_ : stride_;
  return at((byte >> std::countr_zero(width_)) * along + (byte & (width_ - 1)) + (k & (group - 1)) * width_ +
            (k >> std::countr_zero(group)) * down);
}

int SharedMatrix::gather(const SharedMatrix& matrix, int first, Word bytes, int element_bits, Codes& codes) {
  int depth = 0;
  if (!matrix.transposed_) {
    for (Word byte = 0; byte < bytes; byte += kChunk) {
      std::array<std::array<Word, kQuad>, kPanel> rows;
      for (int i = 0; i < kPanel; ++i) std::memcpy(&rows[i], matrix.chunk(first + i, byte), kChunk);
      for (int word = 0; word < kQuad; ++word) {
        Across<Word> words;
        for (int i = 0; i < kPanel; ++i) words[i] = rows[i][word];
        depth = unpack(words, element_bits, codes, depth);
      }
    }
    return depth;
  }
  const auto rows_of = [&]<class Code>(Code /*type*/) {
    constexpr Word kPiece = std::min<Word>(kPanel * sizeof(Code), kChunk);
    for (; depth < static_cast<int>(bytes / sizeof(Code)); ++depth) {
      Across<Code> row;
      for (Word byte = 0; byte < sizeof row; byte += kPiece) {
        std::memcpy(&row[byte / sizeof(Code)], matrix.transposed_at(first * sizeof(Code) + byte, depth), kPiece);
      }
      for (int i = 0; i < kPanel; ++i) codes[depth][i] = row[i];
    }
    return depth;
  };
  return element_bits == 8 ? rows_of(std::uint8_t{}) : element_bits == 16 ? rows_of(std::uint16_t{}) : rows_of(Word{});
}

std::array<Words, 2> SharedMatrix::raw(int first) const {
  std::array<std::array<std::byte, kChunk>, 2 * std::size_t{kPanel}> chunks;
  for (Word i = 0; i < chunks.size(); ++i) {
    std::memcpy(&chunks[i], transposed_ ? transposed_at(2 * first, i) : chunk(first + i % kPanel, i / kPanel * kChunk),
                kChunk);
  }
  return std::bit_cast<std::array<Words, 2>>(chunks);
}

int SharedMatrix::read(int first, Word bytes, int element_bits, Codes& codes) const {
  static const auto kGather = vectorized<gather>();
  return kGather(*this, first, bytes, element_bits, codes);
}

}  // namespace smsim::exec
