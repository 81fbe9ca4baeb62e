// mma.sync. ptxas builds the 4-bit, FP8 and exclusive-or forms, and Volta's m8n8k4, out of these.
#include <algorithm>
#include <array>
#include <bit>

#include "traces/exec/floats.h"
#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"
#include "traces/exec/tensor/fragments.h"

namespace smsim::exec {
namespace {

struct Product {
  Arithmetic arithmetic;  // its input is A's
  Element b = Element::kF16;
  std::uint8_t panels = 2;  // of A
  std::uint8_t b_registers = 1;
  bool sparse = false;
  std::uint8_t selector = 0;
  bool negates_a = false;
  bool negates_b = false;

  int a_registers() const { return panels * b_registers / (sparse ? 2 : 1); }
};

void multiply(Warp& warp, const Op& op, LaneMask lanes) {
  const auto product = op.details<Product>();
  const Arithmetic& arithmetic = product.arithmetic;
  const int step = tile_registers(arithmetic.accumulator);
  Panel a;
  Panel b;
  std::array<Tile, 2> d;
  read_panel(warp, op.in[1], 1, product.b_registers, product.b, product.negates_b, b);
  for (int half = 0; half < product.panels; ++half) {
    read_panel(warp, op.in[0] + half, product.panels, product.a_registers() / product.panels, arithmetic.input,
               product.negates_a, a);
    if (product.sparse) {
      a.spread(read_nibbles(warp[op.in[3]], product.selector, arithmetic.input, product.a_registers(), half),
               arithmetic.input);
    }
    d[half] = read_tile(warp, op.in[2] + half * step, arithmetic.accumulator);
    multiply_add(arithmetic, a, b, d[half]);
  }
  for (int half = 0; half < product.panels; ++half) {
    write_tile(warp, op.out + half * step, lanes, arithmetic.accumulator, d[half]);
  }
}

Handler lower(Decoder& decoder, int rows, int depth, Element a, Element b, Element d) {
  Product product{Arithmetic::of(decoder.architecture(), a, d, false), b};
  product.arithmetic.saturates = d == Element::kS32 && a != Element::kBit && decoder.flag("SAT");
  product.panels = static_cast<std::uint8_t>(rows / kPanel);
  product.b_registers = static_cast<std::uint8_t>(depth * bits_of(b) / 128);
  product.sparse = a != Element::kBit && decoder.flag("SP");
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
  if (product.sparse) {
    decoder.vector_input(1);
    product.selector = static_cast<std::uint8_t>(decoder.integer() & 3);
  }
  decoder.details(product);
  return vectorized<multiply>();
}

Handler hmma(Decoder& decoder) {
  const int depth = 4 << decoder.required_choice({"1684", "1688", "16816", "16832"});
  const bool halves = decoder.required_choice({"F32", "F16"}) == 1;
  const auto format = halves ? std::nullopt : decoder.choice({"BF16", "TF32"});
  const Element input = !format ? Element::kF16 : *format == 0 ? Element::kBf16 : Element::kTf32;
  return lower(decoder, 16, depth, input, input, halves ? Element::kF16 : Element::kF32);
}

Handler imma(Decoder& decoder) {
  const int shape = decoder.required_choice({"8816", "16816", "16832", "16864"});
  const auto type = [&] { return decoder.required_choice({"U8", "S8"}) == 0 ? Element::kU8 : Element::kS8; };
  const Element a = type();
  return lower(decoder, shape == 0 ? 8 : 16, shape == 0 ? 16 : 8 << shape, a, type(), Element::kS32);
}

Handler bmma(Decoder& decoder) {
  const int shape = decoder.required_choice({"88128", "168128", "168256"});
  decoder.required_choice({"AND"});
  decoder.required_choice({"POPC"});
  return lower(decoder, shape == 0 ? 8 : 16, shape == 2 ? 256 : 128, Element::kBit, Element::kBit, Element::kS32);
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

constexpr std::array kOpcodes{Opcode{"BMMA", bmma}, Opcode{"DMMA", dmma}, Opcode{"HMMA", hmma}, Opcode{"IMMA", imma}};

}  // namespace

Family mma_sync_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
