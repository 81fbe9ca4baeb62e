// No Blackwell was at hand. Operands are laid out as PTX describes, and the results compared with plain sums.
#include "kernels/tcgen05.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <functional>
#include <random>

#include "support/module_launch.h"
#include "traces/exec/execution.h"
#include "traces/exec/floats.h"
#include "traces/format/async_notes.h"
#include "traces/launch/launch_file.h"

namespace smsim::testing {
namespace {

using exec::Word;
using ::testing::HasSubstr;

constexpr Word kSharedStart = 0x400;

Launch load(int blocks) {
  const Scratch scratch;
  return load_launch(module_launch(scratch,
                                   fmt::format(R"(kernel = "{}"
grid = [{}]
block = [128]
dynamic_smem = {}
args = [{{ struct = [] }}, {{ buffer = "image" }}, {{ buffer = "out" }}]
buffer = [{{ name = "image", type = "u32", count = {} }}, {{ name = "out", type = "u32", count = {} }}])",
                                               blocks == 1 ? "single" : "pair", blocks, 4 * kSharedWords + 16,
                                               blocks * kSharedWords, blocks * 128 * 512),
                                   "tcgen05"));
}

// The memories of one block or a pair. They start as noise.
class Bench {
 public:
  explicit Bench(int blocks)
      : blocks_(blocks), shared_(std::size_t{kSharedWords} * blocks), tmem_(std::size_t{128} * 512 * blocks) {
    std::ranges::generate(shared_, std::ref(random));
    std::ranges::generate(tmem_, std::ref(random));
  }

  Word& tmem(int block, int lane, int column) { return tmem_.at((block * 128 + lane) * 512 + column); }
  Word& shared(int block, Word address) { return shared_.at(block * kSharedWords + (address - kSharedStart) / 4); }
  const std::vector<Word>& all_tmem() const { return tmem_; }

  Launch launch() const {
    static const std::array kLaunches{load(1), load(2)};
    Launch made = kLaunches[blocks_ - 1];
    std::memcpy(made.parameters.data(), &instruction, sizeof instruction);
    for (Allocation& buffer : made.allocations) {
      if (buffer.name == "image") std::memcpy(buffer.bytes.data(), shared_.data(), buffer.bytes.size());
      if (buffer.name == "out") std::memcpy(buffer.bytes.data(), tmem_.data(), buffer.bytes.size());
    }
    return made;
  }

  Instruction instruction{};
  std::mt19937 random{5};  // NOLINT(cert-msc32-c,cert-msc51-cpp)

 private:
  int blocks_;
  std::vector<Word> shared_;
  std::vector<Word> tmem_;
};

// `word_at(n)` is the word that holds byte n.
void put_bits(auto word_at, int first, int count, Word value) {
  for (int i = 0; i < count; ++i) {
    Word& word = word_at((first + i) / 8);
    const int bit = (first + i) % 32;
    word = (word & ~(1U << bit)) | (value >> i & 1) << bit;
  }
}

struct Type {
  Word code;
  int bits;
  std::vector<std::pair<Word, double>> values;
};
const Type kHalf{0, 16, {{0x3c00, 1}, {0xc000, -2}, {0x3800, 0.5}, {0x4200, 3}}};
const Type kBfloat{1, 16, {{0x3f80, 1}, {0xc000, -2}, {0x3fc0, 1.5}}};
const Type kTf32{2, 32, {{0x3f801fff, 1}, {0xc0400000, -3}, {0x3f000000, 0.5}}};
const Type kE4m3{0, 8, {{0x38, 1}, {0xc4, -3}, {0x30, 0.5}}};
const Type kE5m2{1, 8, {{0x3c, 1}, {0xc2, -3}, {0x00, 0}}};
const Type kE2m3{3, 6, {{0x08, 1}, {0x3f, -7.5}, {0x02, 0.25}}};
const Type kE3m2{4, 6, {{0x0c, 1}, {0x3f, -28}, {0x02, 0.125}}};
const Type kE2m1{5, 4, {{0x1, 0.5}, {0x7, 6}, {0xb, -1.5}, {0x4, 2}}};
const Type kPackedE2m1{1, 4, kE2m1.values};
const Type kU8{0, 8, {{0xff, 255}, {0x03, 3}, {0x80, 128}}};
const Type kS8{1, 8, {{0xff, -1}, {0x7f, 127}, {0x80, -128}}};

struct Case {
  const char* name;
  unsigned form;
  const Type& a;
  const Type& b;
  int m, n;
  int blocks = 1;
  bool sparse = false;
  bool transposed = false;  // both operands
  Word width = 128;         // of the swizzle; 16 for none
  bool half_result = false;
  bool negated = false;
  bool overwrites = false;
  Word kept_lanes = 0;
};

// One MMA's operands, each element in its place.
class Product {
 public:
  static constexpr Word kA = 0x400, kB = 0x4400;
  static constexpr int kD = 32, kAColumn = 296, kSparsity = 308, kAScales = 320, kBScales = 328;

  explicit Product(const Case& c)
      : c_(c),
        bench_(c.blocks),
        kind_(c.form % kInTmem),
        scales_(kind_ == kMxf8f6f4 ? 1
                : kind_ == kMxf4   ? 2
                : kind_ == kNvf4   ? 4
                                   : 0),
        rows_(c.m / c.blocks),
        stored_bits_(scales_ > 1 ? 4 : std::max(c.a.bits, 8)),
        depth_((c.sparse ? 512 : 256) / stored_bits_),
        folds_((c.form & kWeightStationary) != 0 || (c.blocks == 2 && !c.sparse) ? 128 / rows_ : 1),
        a_(c.m, std::vector<double>(depth_)),
        b_(c.n, std::vector<double>(depth_)) {
    for (int row = 0; row < c.m; ++row) place_row(row);
    for (int column = 0; column < c.n; ++column) place_column(column);
    const Word shape = c.n / 8 << 17 | c.m / 16 << 24 | c.a.code << 7 | c.b.code << 10 | Word{c.sparse} << 2 |
                       Word{c.negated} << 14 | (c.transposed ? 3 << 15 : 0);
    const Word rest = scales_ != 0 ? first_scale() << 4 | first_scale() << 29 | Word{kind_ != kNvf4} << 23
                                   : (kind_ == kI8    ? 2
                                      : c.half_result ? 0
                                                      : 1)
                                             << 4 |
                                         selector();
    bench_.instruction = {(c.form & kInTmem) != 0 ? kAColumn : descriptor(kA),
                          descriptor(kB),
                          0,
                          c.form,
                          shape | rest,
                          kD,
                          kSparsity,
                          kAScales,
                          kBScales,
                          c.kept_lanes,
                          !c.overwrites};
  }

  // Gives each accumulator a value, and returns all that TMEM should hold afterwards.
  std::vector<Word> expectation() {
    Bench after = bench_;
    for (int row = 0; row < c_.m; ++row) {
      for (int column = 0; column < c_.n; ++column) {
        const int block = row / rows_;
        const int lane = lane_of(row, column / (c_.n / folds_));
        const int at = kD + column % (c_.n / folds_);
        const double before = 4 * static_cast<int>(bench_.random() % 9) - 16;
        double sum = c_.overwrites ? 0 : kind_ == kQuarterD ? before / 4 : before;
        for (int k = 0; k < depth_; ++k) sum += a_[row][k] * b_[column][k] * (c_.negated ? -1 : 1);
        const bool kept = block == c_.blocks - 1 && lane / 32 == 1 && (c_.kept_lanes >> lane % 32 & 1) != 0;
        bench_.tmem(block, lane, at) = result_bits(before);
        after.tmem(block, lane, at) = result_bits(kept ? before : sum);
      }
    }
    return after.all_tmem();
  }

  Bench& bench() { return bench_; }
  std::vector<std::vector<double>>& b() { return b_; }

 private:
  Word first_scale() const { return scales_ == 1 ? 3 : scales_ == 2 ? 2 : 0; }
  Word selector() const { return c_.sparse && stored_bits_ > 8 ? 1 : 0; }
  int lane_of(int row, int fold) const {
    row %= rows_;
    return rows_ * folds_ < 128 ? 32 * (row / 16) + row % 16 : rows_ * fold + row;
  }
  Word result_bits(double value) const {
    if (kind_ == kI8) return static_cast<Word>(static_cast<int>(value));
    return c_.half_result ? exec::Half::from(static_cast<float>(value))
                          : std::bit_cast<Word>(static_cast<float>(value));
  }

  // An atom is 8 rows of `width` bytes. Those of one group of rows or of K lie together.
  Word atom() const { return 8 * c_.width; }
  Word group() const { return c_.transposed ? atom() * depth_ / 8 : std::max(atom(), 512U); }
  std::uint64_t descriptor(Word start) const {
    const bool swapped = c_.transposed && c_.width > 16;
    const std::uint64_t mode = c_.width == 16 ? 0 : c_.width == 32 ? 6 : 256 / c_.width;
    return start >> 4 | (swapped ? group() : atom()) >> 4 << 16 | std::uint64_t{swapped ? atom() : group()} >> 4 << 32 |
           1ULL << 46 | mode << 61;
  }
  void put_shared(int block, Word start, int index, int k, const Type& type, Word code) {
    const int along = c_.transposed ? index : k;
    const int row = c_.transposed ? k : index;
    const int bit = stored_bits_ == 8 ? along / 16 * 128 + along % 16 * type.bits : along * type.bits;
    const auto word_at = [&](Word byte) -> Word& {
      const Word atoms =
          c_.transposed ? byte / c_.width * group() + row / 8 * atom() : byte / c_.width * atom() + row / 8 * group();
      const Word address = start + atoms + row % 8 * c_.width + byte % c_.width;
      return bench_.shared(block, address ^ (address / 128 % (c_.width / 16)) * 16);
    };
    put_bits(word_at, bit, type.bits, code);
  }
  void put_tmem(int block, int lane, int column, int bit, int bits, Word value) {
    put_bits([&](int byte) -> Word& { return bench_.tmem(block, lane, column + byte / 4); }, bit, bits, value);
  }
  const std::pair<Word, double>& draw(const Type& type) { return type.values[bench_.random() % type.values.size()]; }

  // Scales `values`, and puts the factors where each of `quarters` of the lanes looks for those of `index`.
  void place_scales(std::vector<double>& values, int first_block, int blocks, int column, int index, int first_quarter,
                    int quarters) {
    for (int i = 0; i < scales_; ++i) {
      const auto& [code, factor] =
          kind_ == kNvf4 ? std::pair<Word, double>{0x3c - 8 * (index % 2 ^ i % 2), index % 2 == i % 2 ? 1.5 : 0.75}
                         : std::pair<Word, double>{126 + (index + i) % 3, std::ldexp(1, (index + i) % 3 - 1)};
      for (int k = 0; k < depth_ / scales_; ++k) values[i * depth_ / scales_ + k] *= factor;
      for (int copy = 0; copy < blocks * quarters; ++copy) {
        put_tmem(first_block + copy / quarters, 32 * (first_quarter + copy % quarters) + index % 32,
                 column + index / 32, 8 * (static_cast<int>(first_scale()) + i), 8, code);
      }
    }
  }

  // Returns where along K each stored element of a sparse row belongs.
  std::vector<int> place_sparsity(int row) {
    const int unit = stored_bits_ == 4 ? 2 : 1;
    std::vector<int> places;
    for (int group = 0; static_cast<int>(places.size()) < depth_ / 2; ++group) {
      const int nibble = stored_bits_ == 32 ? 4 + 10 * static_cast<int>(bench_.random() % 2)
                                            : std::array{4, 8, 9, 12, 13, 14}[bench_.random() % 6];
      if (stored_bits_ == 32) places.push_back(2 * group + nibble / 14);
      for (int i = 0; i < 2 * unit && stored_bits_ < 32; ++i)
        places.push_back(unit * (4 * group + (i < unit ? nibble % 4 : nibble / 4)) + i % unit);
      for (int fold = 0; fold < folds_; ++fold) {
        const int lane = lane_of(row, fold);
        if (stored_bits_ <= 8) put_tmem(row / rows_, lane, kSparsity, 4 * group, 4, nibble);
        if (stored_bits_ > 8)
          put_tmem(row / rows_, lane / 16 * 16 + group / 4 * 8 + lane % 8, kSparsity + 1,
                   row / 8 % 2 * 16 + group % 4 * 4, 4, nibble);
      }
    }
    return places;
  }

  void place_row(int row) {
    const std::vector<int> places = c_.sparse ? place_sparsity(row) : std::vector<int>{};
    for (int k = 0; k < 256 / stored_bits_; ++k) {
      const auto& [code, value] = draw(c_.a);
      a_[row][c_.sparse ? places[k] : k] = value;
      put_shared(row / rows_, kA, row % rows_, k, c_.a, code);
      for (int fold = 0; fold < folds_; ++fold) {
        put_tmem(row / rows_, lane_of(row, fold), kAColumn, k * stored_bits_, stored_bits_,
                 stored_bits_ == 2 * c_.a.bits ? code << 2 : code);
      }
    }
    place_scales(a_[row], row / rows_, 1, kAScales, row % rows_, 0, 4);
  }

  void place_column(int column) {
    const int held = c_.n / c_.blocks;
    for (int k = 0; k < depth_; ++k) {
      const auto& [code, value] = draw(c_.b);
      b_[column][k] = value;
      put_shared(column / held, kB, column % held, k, c_.b, code);
    }
    const int folded = c_.n / folds_;
    place_scales(b_[column], 0, c_.blocks, kBScales, column % folded, column / folded * 4 / folds_, 4 / folds_);
  }

  Case c_;
  Bench bench_;
  unsigned kind_;
  int scales_, rows_, stored_bits_, depth_, folds_;
  std::vector<std::vector<double>> a_, b_;
};

void expect_tmem(const Bench& bench, const std::vector<Word>& expected) {
  const std::vector<Word> out = Execution(bench.launch()).out();
  const auto at = std::ranges::mismatch(out, expected).in1 - out.begin();
  ASSERT_EQ(at, out.size()) << fmt::format("lane {}, column {} is {:#x}, not {:#x}", at / 512, at % 512, out[at],
                                           expected[at]);
}

class Tcgen05Mma : public ::testing::TestWithParam<Case> {};

TEST_P(Tcgen05Mma, GivesThePlainSumsAndTouchesNothingElse) {
  Product product(GetParam());
  expect_tmem(product.bench(), product.expectation());
}

constexpr unsigned kWs = kWeightStationary;
INSTANTIATE_TEST_SUITE_P(
    , Tcgen05Mma,
    ::testing::ValuesIn(std::vector<Case>{
        {"f16", kF16, kHalf, kHalf, 128, 256},
        {.name = "f16_m64_halves",
         .form = kF16,
         .a = kHalf,
         .b = kHalf,
         .m = 64,
         .n = 24,
         .width = 32,
         .half_result = true},
        {.name = "f16_kept_lanes",
         .form = kF16,
         .a = kHalf,
         .b = kHalf,
         .m = 128,
         .n = 16,
         .width = 16,
         .kept_lanes = 0x80f00301},
        {.name = "f16_overwrites", .form = kF16 + kInTmem, .a = kHalf, .b = kHalf, .m = 64, .n = 8, .overwrites = true},
        {"f16_quarter_d", kQuarterD, kHalf, kHalf, 128, 32},
        {"f16_sparse", kF16, kHalf, kHalf, 128, 64, 1, true},
        {"bf16_transposed", kF16, kBfloat, kBfloat, 128, 128, 1, false, true, 64, false, true},
        {"bf16_transposed_unswizzled", kF16, kBfloat, kBfloat, 64, 40, 1, true, true, 16},
        {"tf32", kF16 + kInTmem, kTf32, kTf32, 128, 48},
        {"tf32_sparse", kF16, kTf32, kTf32, 64, 32, 1, true},
        {"fp8_transposed", kF8f6f4, kE4m3, kE5m2, 128, 64, 1, false, true, 32},
        {"fp6", kF8f6f4, kE2m3, kE3m2, 128, 32},
        {"fp4_in_tmem", kF8f6f4 + kInTmem, kE2m1, kE2m1, 128, 32},
        {"fp6_sparse_in_tmem", kF8f6f4 + kInTmem, kE3m2, kE4m3, 128, 32, 1, true},
        {"i8", kI8, kS8, kU8, 128, 64},
        {"i8_sparse", kI8 + kInTmem, kU8, kS8, 64, 16, 1, true},
        {"mxf8", kMxf8f6f4, kE4m3, kE2m1, 128, 256},
        {"mxf8_sparse", kMxf8f6f4 + kInTmem, kE5m2, kE2m3, 128, 64, 1, true},
        {"mxf4", kMxf4, kPackedE2m1, kPackedE2m1, 128, 128},
        {"mxf4_sparse", kMxf4, kPackedE2m1, kPackedE2m1, 128, 64, 1, true},
        {"nvf4_in_tmem", kNvf4 + kInTmem, kPackedE2m1, kPackedE2m1, 128, 72},
        {"ws_m32", kWs + kF16, kHalf, kHalf, 32, 128},
        {"ws_m64_sparse_in_tmem", kWs + kF16 + kInTmem, kBfloat, kBfloat, 64, 64, 1, true},
        {"ws_m128", kWs + kI8, kS8, kS8, 128, 64},
        {.name = "pair_m256",
         .form = kF16,
         .a = kHalf,
         .b = kHalf,
         .m = 256,
         .n = 96,
         .blocks = 2,
         .kept_lanes = 0x10001},
        {"pair_m128_in_tmem", kF8f6f4 + kInTmem, kE4m3, kE4m3, 128, 64, 2},
        {"pair_m128_sparse", kF16, kHalf, kHalf, 128, 32, 2, true},
        {"pair_m128_mxf8", kMxf8f6f4, kE4m3, kE4m3, 128, 128, 2},
        {"pair_m256_nvf4", kNvf4, kPackedE2m1, kPackedE2m1, 256, 256, 2},
    }),
    [](const auto& tested) { return tested.param.name; });

// The pattern and the shift are those of the PTX manual's last example.
TEST(Tcgen05, AWeightStationaryProductShiftsAndMasksTheColumnsOfB) {
  Product product({"", kWs + kF16, kHalf, kHalf, 32, 128});
  Instruction& instruction = product.bench().instruction;
  instruction.zero_columns = 0x0203'0283'0102'0100;
  const std::array<std::string, 4> masks{"1110000", "1100001", "0011100", "0001110"};
  auto& b = product.b();
  b.erase(b.begin(), b.begin() + 2);
  b.resize(128, std::vector<double>(16));
  for (int column = 0; column < 128; ++column) {
    if (masks[column / 32][column % 32 % 7] == '1') std::ranges::fill(b[column], 0);
  }
  for (Word word = 0; word < 256; ++word) product.bench().shared(0, Product::kB + 128 * 128 + 4 * word) = 0;
  expect_tmem(product.bench(), product.expectation());
}

std::vector<Word> shifted(std::vector<Word> tmem, int first_column) {
  for (std::size_t lane = 0; lane < tmem.size() / 512; ++lane) {
    if (lane % 32 != 31) std::copy_n(&tmem[512 * (lane + 1) + first_column], 8, &tmem[512 * lane + first_column]);
  }
  return tmem;
}

TEST(Tcgen05, AShiftMovesEachQuarterOfTheLanesByOneRow) {
  Bench bench(2);
  bench.instruction.form = kShift;
  bench.instruction.d = 40;
  expect_tmem(bench, shifted(bench.all_tmem(), 40));
  Product product({"", kShiftingA + kInTmem, kHalf, kHalf, 128, 16});
  expect_tmem(product.bench(), shifted(product.expectation(), Product::kAColumn));
}

TEST(Tcgen05, ACopyPutsEachRowOfSharedMemoryInItsLanes) {
  const std::array<std::array<int, 4>, 6> first_rows{
      {{0, 32, 64, 96}, {0, 1, 2, 3}, {0, 32, 64, 96}, {0, 32, 0, 32}, {0, 0, 32, 32}, {0, 0, 0, 0}}};
  for (int shape = 0; shape < 8; ++shape) {
    SCOPED_TRACE(shape);
    Bench bench(1 + shape % 2);
    bench.instruction.form = kCopy + shape;
    bench.instruction.d = 100;
    bench.instruction.a = kSharedStart >> 4 | 128 >> 4 << 16 | 256ULL >> 4 << 32;
    Bench after = bench;
    const int bits = shape < 6 ? 8 : 2 * shape - 8;
    for (int lane = 0; lane < 128 * (1 + shape % 2); lane += shape == 1 ? 32 : 1) {
      const int row = first_rows[shape < 6 ? shape : 0][lane / 32 % 4] + lane % 32;
      for (int k = 0; k < (shape < 2 ? 32 : 16); ++k) {
        const Word address = kSharedStart + row / 8 * 256 + row % 8 * 16 + k / 16 * 128 + k % 16 * bits / 32 * 4;
        const auto two = std::uint64_t{bench.shared(lane / 128, address + 4)} << 32 | bench.shared(lane / 128, address);
        const auto element = static_cast<Word>(two >> k * bits % 32) & ((1U << bits) - 1);
        put_bits([&](int byte) -> Word& { return after.tmem(0, lane, 100 + byte / 4); }, 8 * k, 8,
                 bits == 4 ? element << 2 : element);
      }
    }
    expect_tmem(bench, after.all_tmem());
  }
}

TEST(Tcgen05, TheNoteOfAPairGivesTheWholeShapeAndOneBlocksBytes) {
  Product product({"", kQuarterD, kBfloat, kBfloat, 256, 128, 2});
  const Execution execution(product.bench().launch());
  const auto note = notes::decode<notes::Mma>(execution.steps("UTCHMMA").at(0).notes()[0]);
  EXPECT_EQ(std::tuple(note.m, note.n, note.k, note.a_bytes, note.b_bytes), std::tuple(256, 128, 16, 4096, 2048));
  EXPECT_EQ(std::tuple(note.a, note.pair, note.collector),
            std::tuple(notes::Element::kBf16, true, notes::Collector::kFill));
  EXPECT_THAT(execution.steps("UTCATOMSWS"), ::testing::SizeIs(2)) << "one try, and the release";
}

TEST(Tcgen05, ABadDescriptorOrAddressIsAFaultThatSaysWhy) {
  const auto fault = [](auto spoil) {
    Product product({"", kF16, kHalf, kHalf, 128, 64});
    spoil(product.bench().instruction);
    return fault_of(product.bench().launch());
  };
  EXPECT_THAT(fault([](Instruction& in) { in.descriptor ^= 3 << 27; }), HasSubstr("M = 256 and N = 64, a shape that"));
  EXPECT_THAT(fault([](Instruction& in) { in.descriptor |= 7 << 7; }), HasSubstr("an input type that"));
  EXPECT_THAT(fault([](Instruction& in) { in.descriptor |= 3 << 4; }), HasSubstr("an accumulator type that"));
  EXPECT_THAT(fault([](Instruction& in) { in.b |= 1ULL << 61; }), HasSubstr("has no swizzle mode 3"));
  EXPECT_THAT(fault([](Instruction& in) { in.b |= 0x3000; }), HasSubstr("the block's memory ends at"));
  EXPECT_THAT(fault([](Instruction& in) { in.d = 480; }), HasSubstr("columns 512 to 519 of TMEM lie outside"));
}

TEST(Tcgen05, WhatThePtxManualsTablesLackIsAFault) {
  const auto fault = [](
                         const Case& c, const std::function<void(Instruction&)>& spoil = [](Instruction&) {}) {
    Product product(c);
    spoil(product.bench().instruction);
    return fault_of(product.bench().launch());
  };
  for (const Case& c : std::vector<Case>{{"i8", kI8, kS8, kS8, 64, 40},
                                         {"i8 pair", kI8, kS8, kS8, 128, 16, 2},
                                         {"transposed bytes", kF8f6f4, kE4m3, kE4m3, 64, 8, 1, false, true, 16},
                                         {"sparse scaled pair", kMxf8f6f4, kE4m3, kE4m3, 128, 16, 2, true},
                                         {"sparse ws", kWs + kF16, kHalf, kHalf, 32, 256, 1, true},
                                         {"shifted", kShiftingA + kInTmem, kHalf, kHalf, 64, 8}})
    EXPECT_THAT(fault(c), HasSubstr("a shape that this MMA lacks")) << c.name;
  const Case scaled{"", kMxf4, kPackedE2m1, kPackedE2m1, 128, 8};
  EXPECT_THAT(fault(scaled, [](Instruction& in) { in.descriptor ^= 3 << 4; }), HasSubstr("not aligned in their word"));
  EXPECT_THAT(fault(scaled, [](Instruction& in) { in.descriptor ^= 1 << 23; }), HasSubstr("need blocks of 16"));
  EXPECT_THAT(fault({"", kI8, kS8, kS8, 64, 8, 1, true}, [](Instruction& in) { in.descriptor |= 1; }),
              HasSubstr("a sparsity selector"));
  EXPECT_THAT(fault({"", kF16, kTf32, kTf32, 64, 8, 1, false, true}), HasSubstr("32-byte atoms"));
  EXPECT_THAT(fault({"", kF16, kHalf, kHalf, 64, 8, 1, false, true}, [](Instruction& in) { in.b ^= 3ULL << 61; }),
              HasSubstr("32-byte atoms"));
  EXPECT_THAT(fault({"", kWs + kF16, kHalf, kHalf, 32, 64}, [](Instruction& in) { in.zero_columns = 17ULL << 56; }),
              HasSubstr("the most is 16"));
  const Case half_of_the_lanes{"", kF16 + kInTmem, kHalf, kHalf, 64, 8};
  EXPECT_THAT(fault(half_of_the_lanes, [](Instruction& in) { in.d += 8 << 16; }), HasSubstr("cannot start at lane 8"));
  EXPECT_THAT(fault(half_of_the_lanes, [](Instruction& in) { in.d += 16 << 16; }), HasSubstr("the accumulator's lane"));
}

}  // namespace
}  // namespace smsim::testing
