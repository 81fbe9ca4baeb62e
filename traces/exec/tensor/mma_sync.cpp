// mma.sync. Where a GPU lacks a form, ptxas builds it out of the others.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "traces/exec/floats.h"
#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"
#include "traces/exec/tensor/fragments.h"
#include "traces/exec/tensor/panel_cache.h"

namespace smsim::exec {
namespace {

struct Product {
  Arithmetic arithmetic;  // its input is A's
  Element b = Element::kF16;
  bool nibbles = false;          // elements are packed, two to a byte
  std::uint8_t scales = 0;       // factors along the depth
  bool exponent_scales = false;  // they are E8, or else UE4M3
  std::uint8_t panels = 2;       // of A
  std::uint8_t b_registers = 1;
  bool sparse = false;
  std::uint8_t selector = 0;
  bool negates_a = false;
  bool negates_b = false;

  int a_registers() const { return panels * b_registers / (sparse ? 2 : 1); }
};

// Places in Op::in. A sparse product's scales of A are in the register after its sparsity.
enum Input : std::uint8_t { kA, kB, kC, kSparsityOrScalesOfA, kScalesOfB, kScaleSelectors };

void read_operand(const Warp& warp, int first, int step, int count, Element element, bool nibbles, bool negate,
                  Panel& panel) {
  if (!nibbles && element != Element::kE2m1) return read_panel(warp, first, step, count, element, negate, panel);
  Codes codes;
  const int depth = read_codes(warp, first, step, count, nibbles ? 4 : 8, codes);
  const Word sign = element == Element::kS8 ? 8 : 0;
  const int shift = nibbles ? 0 : 2;  // in a byte of its own, E2M1 has the middle bits
  for (int k = 0; k < depth; ++k) {
    for (Word& code : codes[k]) code = ((code >> shift & 15) ^ sign) - sign;
  }
  panel.decode(element, codes, depth, negate);
}

// Each row's or column's factors are bytes, from `first_byte` on, of one lane of its quad.
void apply_scales(const Product& product, const Words& lanes, Word member, Word first_byte, Panel& panel) {
  const int blocks = panel.depth / kScaleDepth;
  for (int across = 0; across < kPanel; ++across) {
    for (int block = 0; block < blocks; ++block) {
      const Word code =
          lanes[kQuad * across + member] >> 8 * ((first_byte + block * product.scales / blocks) % 4) & 0xff;
      const double power = code == 0xff ? std::nan("") : std::ldexp(1.0, static_cast<int>(code) - 127);
      panel.scale(block, across, product.exponent_scales ? power : kE4m3.decode(code & 0x7f));
    }
  }
}

Tile read_sum(const Warp& warp, const Op& op, const Arithmetic& arithmetic, int half) {
  if (warp.test(op.conditions[0]) == 0) return {};
  return read_tile(warp, op.in[kC] + half * tile_registers(arithmetic.accumulator), arithmetic.accumulator);
}

void multiply(Warp& warp, const Op& op, LaneMask lanes) {
  const auto product = op.details<Product>();
  const Arithmetic& arithmetic = product.arithmetic;
  const int step = tile_registers(arithmetic.accumulator);
  const Word selectors = warp.scalar(op.in[kScaleSelectors]);
  Panel a;
  Panel b;
  std::array<Tile, 2> d;
  read_operand(warp, op.in[kB], 1, product.b_registers, product.b, product.nibbles, product.negates_b, b);
  if (product.scales != 0) apply_scales(product, warp[op.in[kScalesOfB]], selectors >> 5 & 3, selectors >> 3 & 3, b);
  for (int half = 0; half < product.panels; ++half) {
    read_operand(warp, op.in[kA] + half, product.panels, product.a_registers() / product.panels, arithmetic.input,
                 product.nibbles, product.negates_a, a);
    const Row extra = op.in[kSparsityOrScalesOfA];
    if (product.sparse) {
      a.spread(read_nibbles(warp[extra], product.selector, arithmetic.input, product.a_registers(), half),
               arithmetic.input, product.nibbles);
    }
    if (product.scales != 0) {
      apply_scales(product, warp[product.sparse ? extra + 1 : extra], (selectors >> 1 & 2) + half, selectors & 3, a);
    }
    d[half] = read_sum(warp, op, arithmetic, half);
    multiply_add(arithmetic, a, b, d[half]);
  }
  for (int half = 0; half < product.panels; ++half) {
    write_tile(warp, op.out + half * step, lanes, arithmetic.accumulator, d[half]);
  }
}

using FragmentCache = PanelCache<64>;

const Panel& cached_operand(FragmentCache& cache, const Warp& warp, int first, int step, int count, Element element,
                            bool negate) {
  const PanelSource source{{warp[static_cast<Row>(first)], warp[static_cast<Row>(first + (count - 1) * step)]},
                           panel_format(element, negate, count)};
  return cache.get(first, source, [&](Panel& panel) { read_panel(warp, first, step, count, element, negate, panel); });
}

// The usual forms, with no sparsity, scales or packing.
void multiply_dense(Warp& warp, const Op& op, LaneMask lanes) {
  static thread_local FragmentCache cached_a;
  static thread_local FragmentCache cached_b;
  const auto product = op.details<Product>();
  const Arithmetic& arithmetic = product.arithmetic;
  const int step = tile_registers(arithmetic.accumulator);
  const Panel& b = cached_operand(cached_b, warp, op.in[kB], 1, product.b_registers, product.b, product.negates_b);
  std::array<Tile, 2> d;
  for (int half = 0; half < product.panels; ++half) {
    const Panel& a = cached_operand(cached_a, warp, op.in[kA] + half, product.panels, product.b_registers,
                                    arithmetic.input, product.negates_a);
    d[half] = read_sum(warp, op, arithmetic, half);
    multiply_add(arithmetic, a, b, d[half]);
  }
  for (int half = 0; half < product.panels; ++half) {
    write_tile(warp, op.out + half * step, lanes, arithmetic.accumulator, d[half]);
  }
}

Product product_of(const Decoder& decoder, Element a, Element b, Element d) {
  return {Arithmetic::of(decoder.architecture(), a, d, false), b};
}

Handler lower(Decoder& decoder, int rows, int depth, Product product) {
  const Element d = product.arithmetic.accumulator;
  product.panels = static_cast<std::uint8_t>(rows / kPanel);
  product.b_registers = static_cast<std::uint8_t>(depth * (product.nibbles ? 4 : bits_of(product.b)) / 128);
  product.sparse = product.b != Element::kBit && decoder.flag("SP");
  const int deep = product.b_registers / (product.sparse ? 2 : 1);
  if (deep < 1 || deep > 2) throw Unsupported("there is no such shape for this type");
  const int accumulators = product.panels * tile_registers(d);
  decoder.output(accumulators);
  decoder.suffix({"ROW"});
  product.negates_a = d != Element::kS32 && decoder.take_negation();
  decoder.vector_input(product.a_registers());
  decoder.suffix({"COL"});
  product.negates_b = d != Element::kS32 && decoder.take_negation();
  decoder.vector_input(product.b_registers);
  decoder.vector_input(accumulators);
  decoder.condition_or({});  // where it is false, the sum starts from zero
  if (product.scales != 0) {
    decoder.vector_input(product.sparse ? 2 : 1);
    decoder.vector_input(1);
    decoder.vector_input(1);
  } else if (product.sparse) {
    decoder.vector_input(1);
  }
  if (product.sparse) product.selector = static_cast<std::uint8_t>(decoder.integer() & 3);
  decoder.details(product);
  const bool packed = product.nibbles || product.b == Element::kE2m1 || product.arithmetic.input == Element::kE2m1;
  return product.sparse || product.scales != 0 || packed ? vectorized<multiply>() : vectorized<multiply_dense>();
}

// Volta's and Turing's m8n8k4: four products, each in two quads that lie 16 lanes apart. A step is two registers of D.
struct QuadPairs {
  Arithmetic arithmetic;
  std::array<bool, 2> along_depth{};  // a lane holds a row of A, or a column of B
  std::uint8_t step = 0;
};

void multiply_quad_pairs(Warp& warp, const Op& op, LaneMask lanes) {
  const auto product = op.details<QuadPairs>();
  const bool halves = product.arithmetic.accumulator == Element::kF16;
  const auto half = [&](Input input, int lane, int i) {
    return warp[op.in[input] + i / 2][lane] >> i % 2 * 16 & 0xffff;
  };
  std::array<Words, 2> results{};
  for (int pair = 0; pair < 4; ++pair) {
    const auto lane_of = [&](int member) { return kQuad * pair + member % kQuad + member / kQuad * 16; };
    std::array<Panel, 2> panels;
    for (const Input input : {kA, kB}) {
      Codes codes;
      for (int at = 0; at < kQuad * kPanel; ++at) {
        const int k = at / kPanel;
        const int across = at % kPanel;
        codes[k][across] = product.along_depth[input]
                               ? half(input, lane_of(across), k)
                               : half(input, lane_of(across / kQuad * kQuad + k), across % kQuad);
      }
      panels[input].decode(Element::kF16, codes, kQuad);
    }
    Tile d{};
    const int count = halves ? 4 : 2;
    const auto for_each_element = [&](auto visit) {
      for (int at = 0; at < kPanel * count; ++at) {
        const int member = at / count;
        const int i = product.step * count + at % count;
        visit(lane_of(member), at % count, halves ? d[member][i] : d[(member & 5) + (i & 2)][(member & 2) + (i & 5)]);
      }
    };
    for_each_element([&](int lane, int i, Word& sum) { sum = halves ? half(kC, lane, i) : warp[op.in[kC] + i][lane]; });
    multiply_add(product.arithmetic, panels[kA], panels[kB], d);
    for_each_element(
        [&](int lane, int i, Word sum) { results[2 * i / count][lane] |= sum << (halves ? i % 2 * 16 : 0); });
  }
  for (int i = 0; i < 2; ++i) warp.write(op.out + i, lanes, results[i]);
}

Handler quad_pairs(Decoder& decoder) {
  const bool halves = decoder.required_choice({"F32", "F16"}) == 1;
  decoder.required_choice({halves ? "F16" : "F32"});
  QuadPairs product{
      Arithmetic::of(decoder.architecture(), Element::kF16, halves ? Element::kF16 : Element::kF32, false)};
  product.step = static_cast<std::uint8_t>(halves ? decoder.required_choice({"STEP0", "STEP1"})
                                                  : decoder.required_choice({"STEP0", "STEP1", "STEP2", "STEP3"}));
  decoder.output(2);
  for (const Input input : {kA, kB}) {
    product.along_depth[input] = decoder.suffix({"ROW", "COL"}) == input;
    decoder.vector_input(2);
  }
  decoder.vector_input(2);
  decoder.details(product);
  return multiply_quad_pairs;
}

Handler hmma(Decoder& decoder) {
  if (decoder.flag("884")) return quad_pairs(decoder);
  const int depth = 4 << decoder.required_choice({"1684", "1688", "16816", "16832"});
  const bool halves = decoder.required_choice({"F32", "F16"}) == 1;
  const auto format = halves ? std::nullopt : decoder.choice({"BF16", "TF32"});
  const Element input = !format ? Element::kF16 : *format == 0 ? Element::kBf16 : Element::kTf32;
  return lower(decoder, 16, depth, product_of(decoder, input, input, halves ? Element::kF16 : Element::kF32));
}

Handler imma(Decoder& decoder) {
  const int shape = decoder.required_choice({"8816", "8832", "16816", "16832", "16864", "168128"});
  const int a = decoder.required_choice({"U8", "S8", "U4", "S4"});
  const int b = a < 2 ? decoder.required_choice({"U8", "S8"}) : decoder.required_choice({"U4", "S4"});
  constexpr std::array kTypes{Element::kU8, Element::kS8};
  Product product = product_of(decoder, kTypes[a % 2], kTypes[b], Element::kS32);
  product.arithmetic.saturates = decoder.flag("SAT");
  product.nibbles = a >= 2;
  return shape < 2 ? lower(decoder, 8, 16 << shape, product) : lower(decoder, 16, 4 << shape, product);
}

Handler bmma(Decoder& decoder) {
  const int shape = decoder.required_choice({"88128", "168128", "168256"});
  Product product = product_of(decoder, Element::kBit, Element::kBit, Element::kS32);
  product.arithmetic.counts_unequal = decoder.required_choice({"AND", "XOR"}) == 1;
  decoder.required_choice({"POPC"});
  return lower(decoder, shape == 0 ? 8 : 16, shape == 2 ? 256 : 128, product);
}

// QMMA has a byte for each float of 8, 6 or 4 bits, and OMMA a nibble.
template <bool kNibbles>
Handler narrow_floats(Decoder& decoder) {
  const int depth = 16 << decoder.required_choice({"16816", "16832", "16864", "168128"});
  const Element d = decoder.required_choice({"F32", "F16"}) == 1 ? Element::kF16 : Element::kF32;
  const auto type = [&] {
    constexpr std::array kTypes{Element::kE2m1, Element::kE2m3, Element::kE3m2, Element::kE4m3, Element::kE5m2};
    return kTypes[kNibbles ? decoder.required_choice({"E2M1"})
                           : decoder.required_choice({"E2M1", "E2M3", "E3M2", "E4M3", "E5M2"})];
  };
  const Element a = type();
  Product product = product_of(decoder, a, type(), d);
  product.nibbles = kNibbles;
  if (decoder.flag("SF")) {
    product.exponent_scales = decoder.required_choice({"UE4M3", "E8"}) == 1;
    product.scales = !kNibbles ? 1 : decoder.flag("4X") ? 4 : 2;
  }
  return lower(decoder, 16, depth, product);
}

struct DoubleProduct {
  std::uint8_t panels = 1;
  std::uint8_t quads = 1;    // of depth
  std::uint8_t negated = 0;  // a bit for each of A, B and C
  std::uint8_t absolute = 0;
};

// A chain of ordinary fused multiply-adds.
void multiply_doubles(Warp& warp, const Op& op, LaneMask lanes) {
  const auto product = op.details<DoubleProduct>();
  const auto operand = [&](int which, int number) {
    const Row row = op.in[which] == kZeroRow ? kZeroRow : static_cast<Row>(op.in[which] + 2 * number);
    const Word keep = (product.absolute >> which & 1) != 0 ? ~kSignBit : ~Word{0};
    const Word flip = (product.negated >> which & 1) != 0 ? kSignBit : 0;
    return per_lane(
        [&](int lane) { return std::bit_cast<double>(join(warp[row][lane], (warp[row + 1][lane] & keep) ^ flip)); });
  };
  std::array<PerLane<double>, 4> d;
  for (int i = 0; i < 2 * product.panels; ++i) {
    d[i] = operand(2, i);
    for (int quad = 0; quad < product.quads; ++quad) {
      const PerLane<double> a = operand(0, quad * product.panels + i / 2);
      const PerLane<double> b = operand(1, quad);
      for (int k = 0; k < kQuad; ++k) {
        for (int row = 0; row < kPanel; ++row) {
#pragma GCC unroll 1
          for (int pair = 0; pair < kQuad; ++pair) {
            double& sum = d[i][kQuad * row + pair];
            sum = fused_double(a[kQuad * row + k], b[kQuad * (2 * pair + i % 2) + k], sum);
          }
        }
      }
    }
  }
  for (int i = 0; i < 2 * product.panels; ++i) warp.write(op.out + 2 * i, lanes, std::bit_cast<Addresses>(d[i]));
}

Handler dmma(Decoder& decoder) {
  const int shape = std::max(decoder.required_choice({"884", "8x8x4", "16x8x4", "16x8x8", "16x8x16"}), 1);
  DoubleProduct product;
  if (shape > 1) product = {2, static_cast<std::uint8_t>(1 << (shape - 2))};
  decoder.output(4 * product.panels);
  const std::array registers{2 * product.panels * product.quads, 2 * product.quads, 4 * product.panels};
  for (int which = 0; which < 3; ++which) {
    if (decoder.take_negation()) product.negated |= 1 << which;
    if (decoder.take_magnitude()) product.absolute |= 1 << which;
    decoder.vector_input(decoder.next_is_zero() ? 2 : registers[which]);
  }
  decoder.details(product);
  return with_rounding(decoder, decode_rounding(decoder), vectorized<multiply_doubles>());
}

constexpr std::array kOpcodes{
    Opcode{"BMMA", bmma},
    Opcode{"DMMA", dmma},
    Opcode{"HMMA", hmma},
    Opcode{"IMMA", imma},
    Opcode{"OMMA", narrow_floats<true>},
    Opcode{"QMMA", narrow_floats<false>},
};

}  // namespace

Family mma_sync_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
