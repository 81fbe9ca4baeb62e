// tcgen05.mma. The one thread that issues it computes the whole product at once, for both blocks of a pair.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "traces/exec/async/units.h"
#include "traces/exec/floats.h"
#include "traces/exec/ops/families.h"
#include "traces/exec/tensor/fragments.h"
#include "traces/exec/tensor/shared_matrix.h"
#include "traces/exec/tensor/tcgen05_product.h"
#include "traces/exec/tensor/tmem.h"

namespace smsim::exec {
namespace {

using Kind = Tcgen05Form::Kind;
using Input = Tcgen05Product::Input;

// Op::in. The sparsity's address is followed by the instruction descriptor, and A's scales' address by B's. The mask
// has a bit for each lane that keeps its value, or describes the columns of a weight-stationary B that are zeros.
enum Slot : std::uint8_t { kA, kB, kD, kSparsity, kScales, kMask };

// A pattern of runs that repeats across B's columns, with a phase for each fold.
struct ZeroColumns {
  Word field(int first, int bits) const { return low_word(descriptor >> first) & ((1U << bits) - 1); }
  Word shift() const { return field(56, 6); }
  bool covers(Word fold, Word column) const {
    if (field(39, 1) == 0) return false;
    const Word skipped = field(40, 8) + 1;
    const Word used = field(48, 8) + 1;
    const Word phase = (column + field(8 * static_cast<int>(fold), 8)) % (skipped + used);
    return field(32 + static_cast<int>(fold), 1) != 0 ? phase < skipped : phase >= used;
  }

  std::uint64_t descriptor = 0;
};

class Multiplication {
 public:
  Multiplication(Warp& warp, const Op& op)
      : warp_(warp),
        op_(op),
        product_(op.details<Tcgen05Form>(), warp.scalar(op.in[kSparsity] + 1)),
        blocks_(blocks_of(warp, product_.pair)),
        accumulates_(warp.test(op.conditions[0]) != 0),
        zeros_{product_.weight_stationary ? wide_scalar(warp, op.in[kMask]) : 0} {}

  void run() {
    check_operands();
    const Word columns = product_.n / product_.folds();
    thread_local std::vector<Panel> a(Tmem::kLaneCount / kPanel);
    Panel b;
    for (Block& block : blocks_) {
      tmem_ = &block.attachments.get<Tmem>();
      for (Word fold = 0; fold < product_.folds(); ++fold) {
        for (Word row = 0; row < product_.rows(); row += kPanel) read_a(block, row, fold, a[row / kPanel]);
        for (Word column = 0; column < columns; column += kPanel) {
          read_b(fold, column, b);
          for (Word row = 0; row < product_.rows(); row += kPanel) {
            update(block, product_.lane_of(row, fold), column, a[row / kPanel], b);
          }
        }
      }
      if (product_.shifts_a) tmem_->shift_down(scalar(kA));
    }
  }

  notes::Mma note() const {
    return {.m = product_.m,
            .n = product_.n,
            .k = product_.depth(),
            .a = product_.a.element,
            .b = product_.b.element,
            .d = product_.arithmetic.accumulator,
            .sparse = product_.sparse,
            .a_bytes = product_.a_in_tmem ? 0 : product_.rows() * Tcgen05Product::kDepthBytes,
            .b_bytes = product_.n / static_cast<Word>(blocks_.size()) * product_.b_bytes(),
            .accumulates = accumulates_,
            .pair = product_.pair,
            .weight_stationary = product_.weight_stationary,
            .block_scaled = product_.scales != 0,
            .collector = product_.collector,
            .buffer = product_.buffer,
            .accumulator = scalar(kD),
            .a_swizzle = product_.a_in_tmem ? 0 : swizzle_of(kA),
            .b_swizzle = swizzle_of(kB)};
  }

 private:
  Word scalar(Slot slot, Word after = 0) const { return warp_.scalar(static_cast<Row>(op_.in[slot] + after)); }
  Word swizzle_of(Slot slot) const {
    return SharedMatrix::of_tcgen05({}, wide_scalar(warp_, op_.in[slot]), false).swizzle_bytes();
  }
  Word* words(Word address, Word lane, Word column, Word count) const {
    return tmem_->words(address + Tmem::address(lane, column), count);
  }

  void check_operands() const {
    for (const auto& [slot, input] : {std::pair(kA, product_.a), {kB, product_.b}}) {
      if (input.transposed && (wide_scalar(warp_, op_.in[slot]) >> 61 == 1) != (input.element == Element::kTf32))
        throw Fault("a transposed TF32 operand needs the swizzle of 32-byte atoms, and no other type takes it");
    }
    if (const Word most = product_.m == 32 ? 16 : 32; zeros_.shift() > most)
      throw Fault(fmt::format("B is shifted by {} columns, and the most is {}", zeros_.shift(), most));
    const Word lane = scalar(kD) >> 16;
    if (lane != 0 && (lane != 16 || product_.rows() * product_.folds() == Tmem::kLaneCount))
      throw Fault(fmt::format("the accumulator of this shape cannot start at lane {}", lane));
    if ((product_.a_in_tmem && scalar(kA) >> 16 != lane) || (product_.sparse && scalar(kSparsity) >> 16 != lane))
      throw Fault(fmt::format("A and its sparsity must start at the accumulator's lane of TMEM, which is {}", lane));
  }

  int read_shared(const Block& block, Slot slot, const Input& input, Word first, Word bytes, Codes& codes) const {
    const auto matrix = SharedMatrix::of_tcgen05(block.shared, wide_scalar(warp_, op_.in[slot]), input.transposed);
    const int packed = input.element == Element::kE2m1                                      ? 4
                       : input.element == Element::kE2m3 || input.element == Element::kE3m2 ? 6
                                                                                            : 0;
    if (input.transposed && first % kPanel != 0) throw Fault("smsim cannot shift a transposed B by part of 8 columns");
    if (product_.kind != Kind::kNarrowFloats || packed == 0) {
      return matrix.read(static_cast<int>(first), bytes, product_.element_bits(), codes);
    }
    for (Word i = 0; i < kPanel; ++i) {
      for (Word byte = 0; byte < bytes; byte += SharedMatrix::kChunk) {
        const auto elements = widened(matrix.chunk(first + i, byte), packed);
        for (Word k = 0; k < elements.size(); ++k) codes[byte + k][i] = elements[k];
      }
    }
    return static_cast<int>(bytes);
  }

  int read_tmem(Word lane, Codes& codes) const {
    constexpr Word kWords = Tcgen05Product::kDepthBytes / sizeof(Word);
    const bool padded = product_.kind == Kind::kNarrowFloats && product_.a.element == Element::kE2m1;
    int depth = 0;
    for (Word word = 0; word < kWords; ++word) {
      Across<Word> across;
      for (Word i = 0; i < kPanel; ++i)
        across[i] = *words(scalar(kA), lane + i, word, 1) >> (padded ? Tmem::kFourBitShift : 0);
      depth = unpack(across, product_.element_bits(), codes, depth);
    }
    return depth;
  }

  // Narrow elements have 64 bits in their own lane. Wider ones share two lanes 8 apart, as a quad's registers do.
  Across<std::uint64_t> read_sparsity(Word lane) const {
    Across<std::uint64_t> nibbles{};
    for (Word i = 0; i < kPanel; ++i) {
      if (product_.kind != Kind::kHalves) {
        std::memcpy(&nibbles[i], words(scalar(kSparsity), lane + i, 0, 2), sizeof nibbles[i]);
        continue;
      }
      for (Word part = 0; part < 2; ++part) {
        const Word word = *words(scalar(kSparsity), (lane & ~8U) + 8 * part + i, product_.selector, 1);
        nibbles[i] |= (word >> 2 * (lane & 8) & 0xffff) << 16 * part;
      }
    }
    return nibbles;
  }

  // Every quarter of the lanes has a copy of the factors, a lane for each of 32 rows and a column for each such group.
  void scale(Word address, const Input& input, Word quarter, Word first, Panel& panel) const {
    for (int i = 0; i < kPanel; ++i) {
      const Word word = *words(address, quarter * kLanes + (first + i) % kLanes, (first + i) / kLanes, 1);
      for (int block = 0; block < panel.depth / kScaleDepth; ++block) {
        const Word code = word >> 8 * (input.first_scale + block * kScaleDepth * product_.scales / panel.depth) & 0xff;
        const double power =
            code == 0xff ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1.0, static_cast<int>(code) - 127);
        panel.scale(block, i, product_.exponent_scales ? power : kE4m3.decode(code & 0x7f));
      }
    }
  }

  void read_a(const Block& block, Word row, Word fold, Panel& a) const {
    const Word lane = product_.lane_of(row, fold);
    const Input& input = product_.a;
    Codes codes;
    const int depth = product_.a_in_tmem ? read_tmem(lane, codes)
                                         : read_shared(block, kA, input, row, Tcgen05Product::kDepthBytes, codes);
    a.decode(input.element, codes, depth, input.negated);
    if (product_.sparse) a.spread(read_sparsity(lane), input.element, product_.kind == Kind::kPackedFours);
    if (product_.scales != 0) scale(scalar(kScales), input, lane / kLanes, row, a);
  }

  // Each block of a pair holds half of the columns.
  void read_b(Word fold, Word column, Panel& b) const {
    const Word whole = fold * product_.n / product_.folds() + column;
    const Word held = product_.n / static_cast<Word>(blocks_.size());
    Codes codes;
    const int depth =
        read_shared(blocks_[whole / held], kB, product_.b, whole % held + zeros_.shift(), product_.b_bytes(), codes);
    for (Word i = 0; i < kPanel; ++i) {
      for (int k = 0; k < depth && zeros_.covers(fold, column + i); ++k) codes[k][i] = 0;
    }
    b.decode(product_.b.element, codes, depth, product_.b.negated);
    if (product_.scales != 0) scale(scalar(kScales, 1), product_.b, product_.lane_of(0, fold) / kLanes, column, b);
  }

  Word scaled_down(Word bits) const {
    const bool half = product_.arithmetic.accumulator == Element::kF16;
    const float value = std::ldexp(half ? Half::to(bits) : as_float(bits), -product_.accumulator_shift);
    return half ? Half::from(value) : as_word(value);
  }

  void update(const Block& block, Word lane, Word column, const Panel& a, const Panel& b) const {
    // Checking the last row checks them all.
    Word* const first = words(scalar(kD), lane + kPanel - 1, column, kPanel) - std::size_t{kPanel - 1} * Tmem::kColumns;
    Tile d{};
    for (std::size_t i = 0; i < kPanel && accumulates_; ++i) {
      std::memcpy(&d[i], first + i * Tmem::kColumns, sizeof d[i]);
      for (std::size_t j = 0; j < kPanel && product_.accumulator_shift != 0; ++j) d[i][j] = scaled_down(d[i][j]);
    }
    multiply_add(product_.arithmetic, a, b, d);
    const Word bit = static_cast<Word>(&block - blocks_.data()) * Tmem::kLaneCount + (scalar(kD) >> 16) + lane;
    const Word kept = product_.weight_stationary ? 0 : scalar(kMask, bit / kLanes) >> bit % kLanes;
    for (std::size_t i = 0; i < kPanel; ++i) {
      if ((kept >> i & 1) == 0) std::memcpy(first + i * Tmem::kColumns, &d[i], sizeof d[i]);
    }
  }

  const Warp& warp_;
  const Op& op_;
  Tcgen05Product product_;
  std::span<Block> blocks_;
  bool accumulates_;
  ZeroColumns zeros_;
  Tmem* tmem_ = nullptr;  // of the block whose rows are being computed
};

void multiply(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  Multiplication multiplication(warp, op);
  multiplication.run();
  record(warp, multiplication.note());
}

// The collector holds what shared memory held, so reading that again gives the same product.
notes::Collector decode_collector(Decoder& decoder, std::string_view reuse, std::string_view keep) {
  using enum notes::Collector;
  const bool reuses = decoder.suffix({reuse}).has_value();
  const bool keeps = decoder.suffix({keep}).has_value();
  return reuses ? (keeps ? kUse : kLastUse) : keeps ? kFill : kDiscard;
}

void decode_matrices(Decoder& decoder, Tcgen05Form& form) {
  using sass::OperandKind;
  const auto rows = [&](const sass::Operand& operand, int count) {
    if (operand.value != 0) throw Unsupported("an operand has an offset");
    return decoder.read_rows(operand.uniform, true, count);
  };
  if (!form.weight_stationary) form.collector = decode_collector(decoder, "A_REUSE", "A_KEEP");
  const sass::Operand a = decoder.take(OperandKind::kDescriptor);
  form.a_in_tmem = a.name == "tmem";
  decoder.op.in[kA] = rows(a, form.a_in_tmem ? 1 : 2);
  if (form.weight_stationary) {
    form.collector = decode_collector(decoder, "B_REUSE", "B_KEEP");
    form.buffer = static_cast<std::uint8_t>(decoder.suffix({"BUFFER0", "BUFFER1", "BUFFER2", "BUFFER3"}).value_or(0));
  }
  decoder.op.in[kB] = rows(named_operand(decoder, "gdesc"), 2);
  decoder.op.in[kD] = rows(named_operand(decoder, "tmem"), 1);
  decoder.op.in[kSparsity] = rows(named_operand(decoder, "tmem"), 2);
  if (rows(named_operand(decoder, "idesc"), 1) != decoder.op.in[kSparsity] + 1)
    throw Unsupported("idesc is out of its pair");
  if (decoder.next_is(OperandKind::kDescriptor)) {
    decoder.op.in[kScales] = rows(named_operand(decoder, "tmem"), 2);
    form.scales = form.kind != Kind::kPackedFours ? 1 : decoder.choice({"4X", "BLOCK16"}) ? 4 : 2;
  }
}

template <Kind kKind>
Handler utcmma(Decoder& decoder) {
  Tcgen05Form form{.kind = kKind, .pair = decode_tcgen05(decoder), .weight_stationary = decoder.flag("WS")};
  decode_matrices(decoder, form);
  if (kKind == Kind::kPackedFours && form.scales == 0) throw Unsupported("it has no scale factors");
  form.shifts_a = form.a_in_tmem && decoder.flag("ASHIFT");
  if (decoder.next_is(sass::OperandKind::kUniformRegister)) {
    const int words = form.weight_stationary ? 2 : form.pair ? 8 : 4;
    decoder.op.in[kMask] = decoder.read_rows(decoder.take(sass::OperandKind::kUniformRegister).reg, true, words);
  }
  decoder.condition();
  if (kKind == Kind::kHalves && decoder.operands_left() != 0)
    form.accumulator_shift = static_cast<std::uint8_t>(decoder.integer());
  decoder.details(form);
  return vectorized<multiply>();
}

constexpr std::array kOpcodes{
    Opcode{"UTCHMMA", utcmma<Kind::kHalves>, Datapath::kUniform},
    Opcode{"UTCIMMA", utcmma<Kind::kBytes>, Datapath::kUniform},
    Opcode{"UTCOMMA", utcmma<Kind::kPackedFours>, Datapath::kUniform},
    Opcode{"UTCQMMA", utcmma<Kind::kNarrowFloats>, Datapath::kUniform},
};

}  // namespace

Family tcgen05_mma_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
