// mma.sync, and the instructions that move its 8x8 fragments.
//
// Lane 4 g + t holds, of each 8-row tile, row g and the t-th quarter of the columns. B is held transposed.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "traces/exec/ops/access.h"
#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

constexpr int kColumns = 8;
constexpr int kQuad = 4;

// Calls visit(row, k, bits) for each element of an operand with `tiles` 8-row tiles. A word holds kPerWord.
template <int kPerWord, class Visit>
void for_each_element(const Warp& warp, Row first, int tiles, int depth, Visit visit) {
  for (int reg = 0; reg < tiles * depth / (kQuad * kPerWord); ++reg) {
    const Words& words = warp[first + reg];
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int element = 0; element < kPerWord; ++element) {
        visit(reg % tiles * 8 + lane / kQuad, (reg / tiles * kQuad + lane % kQuad) * kPerWord + element,
              words[lane] >> 32 / kPerWord * element);
      }
    }
  }
}

// A 16x8 or 8x8 accumulator of words, row by row. Each pair of registers holds one tile.
template <int kTiles>
using Accumulator = std::array<Word, std::size_t{kTiles} * 2 * kLanes>;

template <int kTiles>
Accumulator<kTiles> read_accumulator(const Warp& warp, Row first) {
  Accumulator<kTiles> values;
  for (int tile = 0; tile < kTiles; ++tile) {
    for (int lane = 0; lane < kLanes; ++lane) {
      values[2 * (tile * kLanes + lane)] = warp[first + 2 * tile][lane];
      values[2 * (tile * kLanes + lane) + 1] = warp[first + 2 * tile + 1][lane];
    }
  }
  return values;
}

template <int kTiles>
void write_accumulator(Warp& warp, Row first, LaneMask lanes, const Accumulator<kTiles>& values) {
  for (int reg = 0; reg < 2 * kTiles; ++reg) {
    warp.write(first + reg, lanes, per_lane([&](int lane) { return values[2 * (reg / 2 * kLanes + lane) + reg % 2]; }));
  }
}

struct Tf32 {
  static float to(Word bits) { return as_float(bits & 0xffff'e000); }
};

// A number as the tensor core sees it: significand times 2^exponent, where a subnormal keeps its format's least
// exponent.
struct Parts {
  static constexpr std::int32_t kAbsent = -1000;  // the exponent of a zero, which aligns nothing

  static std::int32_t exponent(float value, std::int32_t least) {
    return value == 0 ? kAbsent : std::max(static_cast<std::int32_t>(as_word(value) >> 23 & 0xff) - 127, least);
  }
  static float significand(float value, std::int32_t exponent) {
    return value * power_of_two(1 - std::max(exponent, -126)) * 0.5F;
  }
  // Zero below the normal range.
  static float power_of_two(std::int32_t exponent) {
    return as_float(static_cast<Word>(std::max(exponent + 127, 0)) << 23);
  }
};

template <std::size_t kCount>
struct Split {
  Split(const std::array<float, kCount>& values, std::int32_t least) {
    for (std::size_t i = 0; i < kCount; ++i) {
      const bool finite = (as_word(values[i]) & kInfinity) != kInfinity;
      all_finite &= static_cast<Word>(finite);
      const float value = finite ? values[i] : 0;
      exponents[i] = Parts::exponent(value, least);
      significands[i] = Parts::significand(value, exponents[i]);
    }
  }

  std::array<float, kCount> significands;
  std::array<std::int32_t, kCount> exponents;
  Word all_finite = 1;
};

// Hopper: products are exact; they and the accumulator are aligned to the largest exponent, cut to 25 fraction bits and
// summed. The sums are exact in doubles.
template <int kDepth>
std::array<double, 128> multiply_aligned(const Split<std::size_t{16} * kDepth>& a,
                                         const Split<std::size_t{kDepth} * kColumns>& b, const Split<128>& c) {
  constexpr int kFraction = 25;
  std::array<double, 128> sums;
  for (int row = 0; row < 16; ++row) {
#pragma GCC unroll 1
    for (int column = 0; column < kColumns; ++column) {
      const int at = row * kColumns + column;
      std::int32_t top = std::max(c.exponents[at], -300);
#pragma GCC unroll 16
      for (int k = 0; k < kDepth; ++k)
        top = std::max(top, a.exponents[row * kDepth + k] + b.exponents[k * kColumns + column]);
      const auto aligned = [&](float significand, std::int32_t exponent) {
        return static_cast<std::int32_t>(significand * Parts::power_of_two(exponent + (kFraction - top)));
      };
      std::int32_t products = 0;
#pragma GCC unroll 16
      for (int k = 0; k < kDepth; ++k) {
        products += aligned(a.significands[row * kDepth + k] * b.significands[k * kColumns + column],
                            a.exponents[row * kDepth + k] + b.exponents[k * kColumns + column]);
      }
      const auto unit = std::bit_cast<double>(static_cast<std::uint64_t>(top - kFraction + 1023) << 52);
      sums[at] = (static_cast<double>(products) + aligned(c.significands[at], c.exponents[at])) * unit;
    }
  }
  return sums;
}

Word truncated(double sum) {
  const auto near = static_cast<float>(sum);
  const bool overshot = std::abs(double{near}) > std::abs(sum) && std::abs(sum) < 0x1p128;
  return as_word(near) - static_cast<Word>(overshot);
}

template <class Format, int kDepth, bool kHalfResult>
void multiply_floats(Warp& warp, const Op& op, LaneMask lanes) {
  constexpr int kPerWord = std::is_same_v<Format, Tf32> ? 1 : 2;
  constexpr std::int32_t kLeast = std::is_same_v<Format, Half> ? -14 : -126;
  std::array<float, std::size_t{16} * kDepth> a;
  std::array<float, std::size_t{kDepth} * kColumns> b;
  std::array<float, 128> c;
  std::array<Word, a.size()> a_bits;
  std::array<Word, b.size()> b_bits;
  for_each_element<kPerWord>(warp, op.in[0], 2, kDepth,
                             [&](int row, int k, Word bits) { a_bits[row * kDepth + k] = bits; });
  for_each_element<kPerWord>(warp, op.in[1], 1, kDepth,
                             [&](int column, int k, Word bits) { b_bits[k * kColumns + column] = bits; });
  std::ranges::transform(a_bits, a.begin(), [](Word bits) { return Format::to(bits); });
  std::ranges::transform(b_bits, b.begin(), [](Word bits) { return Format::to(bits); });
  if constexpr (kHalfResult) {
    for_each_element<2>(warp, op.in[2], 2, kColumns,
                        [&](int row, int column, Word bits) { c[row * kColumns + column] = Half::to(bits); });
  } else {
    c = std::bit_cast<decltype(c)>(read_accumulator<2>(warp, op.in[2]));
  }
  const Split a_parts(a, kLeast);
  const Split b_parts(b, kLeast);
  const Split c_parts(c, kHalfResult ? -14 : -126);
  std::array<double, 128> sums = multiply_aligned<kDepth>(a_parts, b_parts, c_parts);
  if ((a_parts.all_finite & b_parts.all_finite & c_parts.all_finite) == 0) {
    for (int at = 0; at < 128; ++at) {
      double sum = c[at];
      for (int k = 0; k < kDepth; ++k) sum += double{a[at / kColumns * kDepth + k]} * b[k * kColumns + at % kColumns];
      if (!std::isfinite(sum)) sums[at] = sum;
    }
  }
  Accumulator<2> d;
  std::ranges::transform(sums, d.begin(), [](double sum) {
    const Word bits = kHalfResult ? Half::from(narrowed_to_odd(sum)) : as_word(canonical(as_float(truncated(sum))));
    return bits == (kHalfResult ? 0x8000 : kSignBit) ? 0 : bits;  // no result is -0
  });
  if constexpr (!kHalfResult) return write_accumulator<2>(warp, op.out, lanes, d);
  for (int tile = 0; tile < 2; ++tile) {
    const Word* const pairs = &d[std::size_t{2} * kLanes * tile];
    warp.write(op.out + tile, lanes,
               per_lane([&](std::size_t lane) { return pairs[2 * lane] | pairs[2 * lane + 1] << 16; }));
  }
}

void fragments(Decoder& decoder, int a_rows, int b_rows, int c_rows) {
  decoder.output(c_rows);
  decoder.suffix({"ROW"});
  decoder.vector_input(a_rows);
  decoder.suffix({"COL"});
  decoder.vector_input(b_rows);
  decoder.vector_input(c_rows);
}

Handler hmma(Decoder& decoder) {
  const int depth = 4 << decoder.required_choice({"1684", "1688", "16816"});
  const bool half_result = decoder.required_choice({"F32", "F16"}) == 1;
  const auto format = half_result ? std::nullopt : decoder.choice({"BF16", "TF32"});
  const bool tf32 = format == 1;
  if (depth == (tf32 ? 16 : 4)) throw Unsupported("there is no such shape for this type");
  const int b_rows = depth / (tf32 ? 4 : 8);
  fragments(decoder, 2 * b_rows, b_rows, half_result ? 2 : 4);
  const bool deep = b_rows == 2;
  if (tf32) return deep ? vectorized<multiply_floats<Tf32, 8, false>>() : vectorized<multiply_floats<Tf32, 4, false>>();
  if (format)
    return deep ? vectorized<multiply_floats<Bfloat, 16, false>>() : vectorized<multiply_floats<Bfloat, 8, false>>();
  if (half_result)
    return deep ? vectorized<multiply_floats<Half, 16, true>>() : vectorized<multiply_floats<Half, 8, true>>();
  return deep ? vectorized<multiply_floats<Half, 16, false>>() : vectorized<multiply_floats<Half, 8, false>>();
}

struct Bytes {
  Word a_sign = 0;  // 0x80 for signed bytes
  Word b_sign = 0;
  bool saturates = false;
};

template <int kTiles, int kDepth>
void multiply_bytes(Warp& warp, const Op& op, LaneMask lanes) {
  const auto bytes = op.details<Bytes>();
  std::array<std::array<std::int16_t, kDepth>, std::size_t{8} * kTiles> a;
  std::array<std::array<std::int16_t, kDepth>, kColumns> b;
  const auto extended = [](Word bits, Word sign) { return static_cast<std::int16_t>(((bits & 0xff) ^ sign) - sign); };
  for_each_element<4>(warp, op.in[0], kTiles, kDepth,
                      [&](int row, int k, Word bits) { a[row][k] = extended(bits, bytes.a_sign); });
  for_each_element<4>(warp, op.in[1], 1, kDepth,
                      [&](int column, int k, Word bits) { b[column][k] = extended(bits, bytes.b_sign); });
  Accumulator<kTiles> d = read_accumulator<kTiles>(warp, op.in[2]);
  for (std::size_t at = 0; at < d.size(); ++at) {
    std::int32_t products = 0;
#pragma GCC unroll 1
    for (int k = 0; k < kDepth; ++k) products += a[at / kColumns][k] * b[at % kColumns][k];
    const std::int64_t sum = std::int64_t{static_cast<std::int32_t>(d[at])} + products;
    d[at] = static_cast<Word>(bytes.saturates ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum);
  }
  write_accumulator<kTiles>(warp, op.out, lanes, d);
}

Handler imma(Decoder& decoder) {
  const int shape = decoder.required_choice({"8816", "16816", "16832"});
  const Word a_sign = 0x80 * decoder.required_choice({"U8", "S8"});
  const Word b_sign = 0x80 * decoder.required_choice({"U8", "S8"});
  decoder.details(Bytes{a_sign, b_sign, decoder.flag("SAT")});
  fragments(decoder, 1 << shape, shape == 2 ? 2 : 1, shape == 0 ? 2 : 4);
  return std::array{vectorized<multiply_bytes<1, 16>>(), vectorized<multiply_bytes<2, 16>>(),
                    vectorized<multiply_bytes<2, 32>>()}[shape];
}

// Two 16-bit elements a lane: row lane / 4, columns 2 (lane % 4) and the next.
Words transposed(const Words& tile) {
  const auto elements = std::bit_cast<std::array<std::uint16_t, 64>>(tile);
  std::array<std::uint16_t, 64> result;
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) result[column * 8 + row] = elements[row * 8 + column];
  }
  return std::bit_cast<Words>(result);
}

void move_transposed(Warp& warp, const Op& op, LaneMask lanes) {
  warp.write(op.out, lanes, transposed(warp[op.in[0]]));
}

Handler movm(Decoder& decoder) {
  decoder.required_choice({"16"});
  decoder.required_choice({"MT88"});
  decoder.output();
  decoder.input();
  return vectorized<move_transposed>();
}

// Each of the first 8, 16 or 32 lanes gives the address of one 16-byte row.
struct Tiles {
  static constexpr int kRowBytes = 16;

  AddressOperand address;
  std::uint8_t count = 1;
  bool transposes = false;

  void find(Warp& warp, Intent intent, Located& located) const {
    locate(warp, Window::kShared, address, kRowBytes, kAllLanes >> (kLanes - 8 * count), intent, located);
  }
};

void load_tiles(Warp& warp, const Op& op, LaneMask lanes) {
  const auto tiles = op.details<Tiles>();
  Located located;
  tiles.find(warp, Intent::kRead, located);
  for (int i = 0; i < tiles.count; ++i) {
    Words tile;
    for (std::size_t row = 0; row < 8; ++row)
      std::memcpy(&tile[kQuad * row], located.bytes[8 * i + row], Tiles::kRowBytes);
    warp.write(op.out + i, lanes, tiles.transposes ? transposed(tile) : tile);
  }
}

void store_tiles(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  const auto tiles = op.details<Tiles>();
  Located located;
  tiles.find(warp, Intent::kWrite, located);
  for (int i = 0; i < tiles.count; ++i) {
    const Words tile = tiles.transposes ? transposed(warp[op.in[0] + i]) : warp[op.in[0] + i];
    for (std::size_t row = 0; row < 8; ++row)
      std::memcpy(located.bytes[8 * i + row], &tile[kQuad * row], Tiles::kRowBytes);
  }
  warp.changed_something();
}

template <bool kStores>
Handler tile_transfer(Decoder& decoder) {
  Tiles tiles;
  decoder.required_choice({"16"});
  tiles.transposes = decoder.required_choice({"M88", "MT88"}) == 1;
  tiles.count = static_cast<std::uint8_t>(1 << decoder.choice({"1", "2", "4"}).value_or(0));
  if (!kStores) decoder.output(tiles.count);
  tiles.address = decoder.address(false);
  if (kStores) decoder.vector_input(tiles.count);
  decoder.facts.acts = kStores;
  decoder.details(tiles);
  return kStores ? vectorized<store_tiles>() : vectorized<load_tiles>();
}

constexpr std::array kOpcodes{
    Opcode{"HMMA", hmma},
    Opcode{"IMMA", imma},
    Opcode{"LDSM", tile_transfer<false>},
    Opcode{"MOVM", movm},
    Opcode{"STSM", tile_transfer<true>},
};

}  // namespace

Family mma_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
